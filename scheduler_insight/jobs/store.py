"""Loads, saves and deletes whole jobs. Writers hold the transaction and the cluster's lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from django.db.models import QuerySet
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster, Name
from scheduler_insight.clusters.models.names import stored_names
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.storage import rows
from scheduler_insight.storage.compression import compress, decompress

from . import blocks
from .blocks import Line, Place
from .classifications import Rebuilder
from .codes import CODES
from .details import OLDER_SPANS, OLDER_USAGE, Detail
from .models import AllocationAttempt, Classification, EarlierRun, Job, LiveJob
from .records import IN_THE_ROW, record_of

# The first poll of a large cluster would otherwise need a third more memory.
SAVED_AT_ONCE = 5000
# A job's id and incarnation.
Identity = tuple[str, str]
NAMED = {"user": Name.Of.USER, "queue": Name.Of.QUEUE, "project": Name.Of.PROJECT, "node": Name.Of.NODE}
NOT_FROM_A_RECORD = dict.fromkeys(("started", "wallclock_s", "size_id", "classification_id", "scale"))
_LOADED = ("pk", "block", "line", "classification", *IN_THE_ROW)
_decode_detail = msgspec.json.Decoder(Detail).decode


@dataclass
class StoredJob:
    key: int
    # None while it is live.
    place: Place | None
    line: bytes
    # Set where the job is just an accounting record, of which `row` has a part.
    rebuilder: Rebuilder | None
    row: tuple[Any, ...]

    @cached_property
    def detail(self) -> Detail:
        return self.rebuilder.detail_of(self.records[0]) if self.rebuilder else _decode_detail(self.line)

    @property
    def records(self) -> tuple[AccountingRecord, ...]:
        return (record_of(self.row, self.line),) if self.rebuilder else self.detail.records

    @property
    def identity(self) -> Identity:
        return self.detail.app.id, self.detail.app.incarnation


def load(cluster: Cluster, jobs: QuerySet[Job]) -> list[StoredJob]:
    """In their order. One that a poll moves meanwhile is read again."""
    found = _load(cluster, jobs)
    if not (moved := [job.key for job in found if not job.line]):
        return found
    again = {job.key: job for job in _load(cluster, Job.objects.filter(pk__any_of=moved))}
    return [job for job in (again.get(job.key, job) for job in found) if job.line]


def with_keys(cluster: Cluster, keys: Sequence[int]) -> list[StoredJob]:
    """In the order of the keys."""
    found = {job.key: job for job in load(cluster, Job.objects.filter(pk__any_of=keys))}
    return [found[key] for key in keys if key in found]


def with_ids(cluster: Cluster, ids: Iterable[str]) -> list[StoredJob]:
    """Every incarnation."""
    return sorted(load(cluster, rows.among(Job, cluster, "scheduler_id", ids)), key=lambda job: job.key)


def _load(cluster: Cluster, jobs: QuerySet[Job]) -> list[StoredJob]:
    listed = [
        (key, Place(block, line) if block else None, classification, tuple(row))
        for key, block, line, classification, *row in jobs.values_list(*_LOADED)
    ]
    ended = blocks.read(place for _, place, _, _ in listed if place)
    lines, rebuilders = {}, {}
    if live := [key for key, place, _, _ in listed if not place]:
        stored = LiveJob.objects.filter(pk__any_of=live).values_list("pk", "detail")
        lines = {key: decompress(detail) for key, detail in stored}
    if classified := {key for _, _, key, _ in listed if key}:
        rebuilders = {one.pk: Rebuilder(cluster, one) for one in Classification.objects.filter(pk__any_of=classified)}
    return [
        StoredJob(
            key, place, ended.get(place, b"") if place else lines.get(key, b""), rebuilders.get(classification), row
        )
        for key, place, classification, row in listed
    ]


def save(cluster: Cluster, jobs: Sequence[tuple[StoredJob | None, Detail]]) -> list[int]:
    """Each detail comes with the stored job that it replaces. Gives their keys."""
    starts = range(0, len(jobs), SAVED_AT_ONCE)
    return [key for start in starts for key in _save(cluster, jobs[start : start + SAVED_AT_ONCE])]


def _save(cluster: Cluster, jobs: Sequence[tuple[StoredJob | None, Detail]]) -> list[int]:
    columns = _columns(cluster, [detail for _, detail in jobs])
    ended = [
        (old, replace(detail, key=old.key) if old and detail.watched else detail, row)
        for (old, detail), row in zip(jobs, columns, strict=True)
        if not detail.app.live
    ]
    changed = {old.place: Line(b"") for old, detail in jobs if old and old.place and detail.app.live}
    blocks.change(changed | {old.place: _line(detail) for old, detail, _ in ended if old and old.place})
    added = iter(blocks.append(cluster, [_line(detail) for old, detail, _ in ended if not (old and old.place)]))
    for old, _, row in ended:
        row["block_id"], row["line"] = (old and old.place) or next(added)
    keys = rows.save(Job, columns, [old.key if old else None for old, _ in jobs])

    saved = [(key, old, detail) for key, (old, detail) in zip(keys, jobs, strict=True)]
    LiveJob.objects.filter(pk__any_of=[key for key, old, _ in saved if old and not old.place]).delete()
    live = [(key, cluster.pk, compress(_line(replace(d, key=key)).text)) for key, _, d in saved if d.app.live]
    rows.append(LiveJob, ("id", "cluster_id", "detail"), live)
    _index_earlier_runs(cluster, saved)
    return keys


def delete(cluster: Cluster, jobs: Sequence[StoredJob]) -> None:
    """Of ended jobs, with their allocation attempts."""
    blocks.change({job.place: Line(b"") for job in jobs if job.place})
    keys = [job.key for job in jobs]
    spilled = [str(job.key) for job in jobs if not job.rebuilder and job.detail.spilled_since]
    for series in (OLDER_SPANS, OLDER_USAGE):
        series.blocks_of(cluster, spilled).delete()
    for model in (AllocationAttempt, EarlierRun):
        model._default_manager.filter(job__id__any_of=keys).delete()
    Job.objects.filter(pk__any_of=keys).delete()


def name_keys(cluster: Cluster, texts: Sequence[tuple[str, str, str, str]]) -> list[dict[str, int]]:
    """For each of the `NAMED` columns, the keys of its texts."""
    return [stored_names(cluster, of, {row[place] for row in texts}) for place, of in enumerate(NAMED.values())]


def _line(detail: Detail) -> Line:
    return Line(msgspec.json.encode(detail), detail.watched)


def _columns(cluster: Cluster, details: Sequence[Detail]) -> list[dict[str, Any]]:
    apps = [detail.app for detail in details]
    texts = [(app.user, app.queue, app.project, app.runs[-1].node if app.runs else "") for app in apps]
    names = name_keys(cluster, texts)
    return [
        {
            "cluster_id": cluster.pk,
            "since": detail.since,
            "submitted": app.submitted.timestamp() if app.submitted else None,
            **NOT_FROM_A_RECORD,
            **{f"{column}_id": keys[text] for column, keys, text in zip(NAMED, names, own, strict=True)},
            "block_id": None,
            "line": None,
            "state": CODES[app.state],
            "cause": CODES[detail.verdict["cause"] if detail.verdict else detail.spans[-1].cause],
            "scheduler_id": app.id,
            "incarnation": app.incarnation,
            "array": app.array,
            "name": app.name,
        }
        for detail, app, own in zip(details, apps, texts, strict=True)
    ]


def _index_earlier_runs(cluster: Cluster, saved: Sequence[tuple[int, StoredJob | None, Detail]]) -> None:
    EarlierRun.objects.filter(job__id__any_of=[key for key, old, _ in saved if old and old.detail.app.runs]).delete()
    runs = [
        (key, run, run.ended.timestamp() if run.ended else detail.changed)
        for key, _, detail in saved
        for run in (detail.app.runs if detail.app.live else detail.app.runs[:-1])
        if run.node and run.state != State.RUNNING
    ]
    nodes = stored_names(cluster, Name.Of.NODE, (run.node for _, run, _ in runs))
    rows.append(
        EarlierRun,
        ("job_id", "node_id", "ended", "succeeded"),
        [(key, nodes[run.node], ended, run.state == State.SUCCEEDED) for key, run, ended in runs],
    )
