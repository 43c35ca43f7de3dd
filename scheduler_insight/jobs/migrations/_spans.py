"""The ledger's spans, the use of queues and nodes, problems' pictures and snapshots, in their new forms."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import zstandard
from django.db import transaction
from django.db.models import Max

from . import _writing
from ._writing import ENTRIES_IN_A_BLOCK, Row, Writer, encode, grouped

BATCH = 20_000
CAPACITY = ("start", "end", "partition", "total")
STANDING = (
    *("id", "start", "end", "partition", "by", "tenant", "subtree", "parent", "weight", "held", "asked", "entitled"),
    *("guaranteed", "borrowed", "denied", "taken", "dominant_resource", "dominant_share", "entitled_share"),
    *("weighted_share", "published_share"),
)
CHARGE = ("application_id", "start", "end", "partition", "queue", "user", "project", "held", "asked", "used")
PARTY = ("id", "name", "user", "queue")


def capacities(writer: Writer) -> None:
    _ended_spans(writer, "Capacity", _writing.CAPACITIES, CAPACITY, ("partition",), ())


def standings(writer: Writer) -> None:
    """Their keys become their numbers, and so do those of preemptions."""
    keys = [
        writer.ours(f"ledger.{model}").aggregate(last=Max("pk"))["last"] or 0 for model in ("Standing", "Preemption")
    ]
    writer.ours("ledger.Book").filter(numbered__lt=max(keys)).update(numbered=max(keys))
    subject, summed = ("partition", "by", "tenant", "subtree"), ("asked", "borrowed", "denied")
    _ended_spans(writer, "Standing", _writing.STANDINGS, STANDING, subject, summed)


def charges(writer: Writer) -> None:
    _ended_spans(writer, "Charge", _writing.CHARGES, CHARGE, ("partition", "queue", "user", "project"), ("used",))


def _entry(row: Row, columns: Sequence[str]) -> list[Any]:
    return [(row[column] or 0) if column == "application_id" else row[column] for column in columns]


def _ended_spans(
    writer: Writer, model: str, series: int, columns: Sequence[str], subject: Sequence[str], summed: Sequence[str]
) -> None:
    ended = writer.ours(f"ledger.{model}").filter(end__isnull=False)
    for batch in writer.batches(f"{model.lower()} spans", ended, BATCH, *columns):
        by_subject, blocks = defaultdict(list), []
        for row in batch:
            by_subject[encode([row[column] for column in subject]).decode()].append(row)
        for name, rows in by_subject.items():
            for some in _in_blocks(rows):
                first, last = min(row["start"] for row in some), max(row["end"] for row in some)
                block = writer.series_block(series, name, [_entry(row, columns) for row in some], first, last)
                blocks.append(block | {"sums": {measure: _seconds(some, measure) for measure in summed}})
        writer.add("history.SeriesBlock", blocks)


def _in_blocks(rows: list[Any]) -> list[list[Any]]:
    return [rows[start : start + ENTRIES_IN_A_BLOCK] for start in range(0, len(rows), ENTRIES_IN_A_BLOCK)]


def _seconds(rows: list[Row], measure: str) -> dict[str, float]:
    sums: defaultdict[str, float] = defaultdict(float)
    for row in rows:
        for name, amount in row[measure].items():
            sums[name] += amount * max(row["end"] - row["start"], 0)
    return dict(sums)


def preemptions(writer: Writer) -> None:
    victim = [f"victim__{column}" for column in ("scheduler_id", "name", "user", "queue")]
    lost = ("victim__project", "containers", "released", "lost_seconds", "lost_basis")
    columns = ("id", "at", *victim, *lost, "beneficiaries", "beneficiary_basis")
    for batch in writer.batches("preemptions", writer.ours("ledger.Preemption"), BATCH, *columns):
        entries = [
            [
                *(row["id"], row["at"].timestamp(), [row[column] for column in victim]),
                *(row[column] for column in lost),
                [[job[name] for name in PARTY] for job in row["beneficiaries"]],
                row["beneficiary_basis"],
            ]
            for row in batch
        ]
        spans = ((some, [entry[1] for entry in some]) for some in _in_blocks(entries))
        blocks = [writer.series_block(_writing.PREEMPTIONS, "", some, min(at), max(at)) for some, at in spans]
        writer.add("history.SeriesBlock", blocks)


@transaction.atomic
def open_spans(writer: Writer) -> None:
    """Only those are left, and they are as many as there are live jobs."""
    tables = [writer.ours(f"ledger.{model}").order_by("pk") for model in ("Capacity", "Standing", "Charge")]
    if not any(rows.exists() for rows in tables):
        return
    held = {"capacities": list(tables[0].values_list(*CAPACITY)), "standings": list(tables[1].values_list(*STANDING))}
    whose = ("application__scheduler_id", "application__incarnation", "settled")
    by_job = grouped(tables[2].values(*CHARGE, *whose), "application_id").values()
    charged = [[*(rows[0][column] for column in whose), [_entry(row, CHARGE) for row in rows]] for rows in by_job]
    book = {"standings": _writing.packed([encode(held)]), "charges": _writing.packed([encode(charged)])}
    writer.ours("ledger.Book").update(**book)
    for rows in tables:
        rows.delete()


def place_usage(writer: Writer) -> None:
    for model, key, series in (("Queue", "path", _writing.QUEUE_USAGE), ("Node", "scheduler_id", _writing.NODE_USAGE)):
        places = list(writer.ours(f"history.{model}").values_list("pk", key))
        with writer.progress(f"use of each {model.lower()}", len(places)) as bar:
            for pk, name in places:
                rows = writer.rows("history.Usage").filter(**{model.lower(): pk}).order_by("at", "pk")
                while _some_usage(writer, rows, series, name):
                    pass
                bar.update()


@transaction.atomic
def _some_usage(writer: Writer, rows: Any, series: int, name: str) -> bool:
    """A block lasts until the next one starts, and the last stays open."""
    batch = list(rows.values_list("pk", "at", "amounts")[: BATCH + 1])
    following = batch.pop() if len(batch) > BATCH else None
    parts = _in_blocks([[at.timestamp(), amounts] for _, at, amounts in batch])
    ends = [*(part[0][0] for part in parts[1:]), following[1].timestamp() if following else None]
    blocks = [
        writer.series_block(series, name, part, part[0][0], end or part[-1][0]) | ({} if end else {"scale": 0})
        for part, end in zip(parts, ends, strict=False)
    ]
    writer.add("history.SeriesBlock", blocks)
    writer.rows("history.Usage").filter(pk__any_of=[pk for pk, _, _ in batch]).delete()
    return following is not None


def pictures(writer: Writer) -> None:
    rows = writer.rows("problems.Reading").filter(problem__cluster=writer.cluster.pk, packed=None)
    _rewrite(writer, "problems", rows, "details", 500, lambda details: {"packed": details, "details": {}})


def snapshots(writer: Writer) -> None:
    def repacked(stored: Any) -> Row:
        is_old = bytes(stored[:1]) == b"1"
        return {"snapshot": b"2" + zstandard.compress(zlib.decompress(stored[1:]))} if is_old else {}

    _rewrite(writer, "snapshots", writer.ours("history.Poll").filter(snapshot__isnull=False), "snapshot", 4, repacked)


def _rewrite(writer: Writer, what: str, rows: Any, column: str, size: int, change: Callable[[Any], Row]) -> None:
    keys, table = list(rows.values_list("pk", flat=True)), rows.model._base_manager
    with writer.progress(what, len(keys)) as bar:
        for start in range(0, len(keys), size):
            with transaction.atomic():
                for pk, value in list(table.filter(pk__in=keys[start : start + size]).values_list("pk", column)):
                    if values := change(value):
                        table.filter(pk=pk).update(**values)
                    bar.update()
