"""Accounting records, and the applications of those that no poll saw."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from operator import attrgetter

import msgspec

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.history.models import Application, Cluster, DailyUse, ReceiptBundle
from scheduler_insight.history.usage import GROUPS, SUMS

from .applications import Change, stored_under, write_applications
from .rows import among, batches, save

History = Callable[[Sequence[seen.Receipt]], Iterable[seen.Application]]
# zlib's own window takes longer to set up than a bundle takes to compress.
WINDOW_BITS = -12


def record_receipts(
    cluster: Cluster, receipts: Sequence[seen.Receipt]
) -> tuple[list[seen.Receipt], dict[str, list[seen.Receipt]]]:
    """Gives those that were not there yet; and, for each id that has such, all its receipts in order."""
    keys: dict[str, int] = {}
    bundles: defaultdict[str, list[seen.Receipt]] = defaultdict(list)
    for rows in among(ReceiptBundle, cluster, "stem", {receipt.application[:-1] for receipt in receipts}):
        for stem, pk, records in rows.values_list("stem", "pk", "records"):
            keys[stem], bundles[stem] = pk, receipts_in(records)
    known = {(receipt.application, receipt.key) for bundle in bundles.values() for receipt in bundle}
    offered = {(receipt.application, receipt.key): receipt for receipt in receipts}
    new = [receipt for key, receipt in offered.items() if key not in known and not cluster.was_pruned(receipt.at)]

    by_id: dict[str, list[seen.Receipt]] = {}
    for receipt in new:
        by_id[receipt.application] = []
        bundles[receipt.application[:-1]].append(receipt)
    grown = {id_[:-1]: bundles[id_[:-1]] for id_ in by_id}
    for bundle in grown.values():
        bundle.sort(key=attrgetter("at"))
        for receipt in bundle:
            if receipt.application in by_id:
                by_id[receipt.application].append(receipt)
    packed = [
        {"cluster_id": cluster.pk, "stem": stem, "at": bundle[-1].at, "records": _packed(bundle)}
        for stem, bundle in grown.items()
    ]
    save(ReceiptBundle, packed, [keys.get(stem) for stem in grown])
    for group in GROUPS if new else ():
        _add_to_daily_use(cluster, group, new)
    return new, by_id


def receipts_in(records: bytes | memoryview) -> list[seen.Receipt]:
    return msgspec.msgpack.decode(zlib.decompress(records, WINDOW_BITS), type=list[seen.Receipt])


def rebuild_applications(
    cluster: Cluster, receipts: Mapping[str, Sequence[seen.Receipt]], history: History, catalogue: Catalogue
) -> tuple[dict[int, seen.Application], list[int]]:
    """From all the receipts of each id, so that the order in which files are imported makes no difference.

    One that is live is left to the polls. Gives those written by their keys, and which of them a poll had stored.
    """
    stored = stored_under(cluster, receipts)
    # A row that only records have made is made again; one that a poll saw knows more than they do.
    kept = {key: row for key, row in stored.items() if row.scheduler_state or cluster.was_pruned(row.since)}
    for batch in batches(row.pk for key, row in stored.items() if key not in kept):
        Application.objects.filter(pk__in=batch).delete()
    live = {id_ for (id_, _), row in kept.items() if row.state in LIVE_STATES}
    changes = []
    for app in (app for of_one_id in receipts.values() for app in history(of_one_id)):
        old = kept.get((app.id, app.incarnation))
        wanted = old.state == State.UNKNOWN if old else app.incarnation or app.id not in live
        if wanted and not cluster.was_pruned(app.ended):
            changes.append(Change(app, explain_ending(app, catalogue), old))
    keys = write_applications(cluster, changes, cluster.now.replace(microsecond=0), catalogue, {})
    written = {key: change.app for key, change in zip(keys, changes, strict=True)}
    return written, [change.old.pk for change in changes if change.old]


def _packed(bundle: list[seen.Receipt]) -> bytes:
    packer = zlib.compressobj(3, wbits=WINDOW_BITS, memLevel=4)
    return packer.compress(msgspec.msgpack.encode(bundle)) + packer.flush()


def _add_to_daily_use(cluster: Cluster, group: str, receipts: Sequence[seen.Receipt]) -> None:
    """A part of a parallel run adds its CPU time, which is its own, and no wall clock, which is its job's."""
    days: defaultdict[tuple[date, str], list[seen.Receipt]] = defaultdict(list)
    name_of = attrgetter(group)
    for receipt in receipts:
        days[receipt.at.date(), name_of(receipt)].append(receipt)
    stored = {
        (day, name): (pk, sums)
        for batch in batches({day for day, _ in days})
        for day, name, pk, *sums in cluster.daily_use.filter(by=group, day__in=batch).values_list(
            "day", "name", "pk", *SUMS
        )
    }
    rows, keys = [], []
    for (day, name), some in days.items():
        pk, (runs, wallclock_s, slot_s, cpu_s) = stored.get((day, name), (None, [0, 0, 0, 0]))
        for receipt in some:
            cpu_s += receipt.cpu_s
            if not receipt.part:
                runs += 1
                wallclock_s += receipt.wallclock_s
                slot_s += receipt.wallclock_s * receipt.slots
        sums = {"runs": runs, "wallclock_s": wallclock_s, "slot_s": slot_s, "cpu_s": cpu_s}
        rows.append({"cluster_id": cluster.pk, "by": group, "day": day, "name": name, **sums})
        keys.append(pk)
    save(DailyUse, rows, keys)
