"""Accounting records, each stored once."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.resources import Resources
from scheduler_insight.history.intervals import scale_of
from scheduler_insight.history.models import Cluster, Receipt, Shape, Word

from .daily_use import add_to_daily_use
from .rows import Row, among, append, digest_of, insert

# A record's application and key.
Identity = tuple[str, str]
COLUMNS = (
    *("cluster_id", "at", "submitted", "started", "wallclock_s", "cpu_s", "peak_memory_mb", "failed", "exit_code"),
    *("user_id", "queue_id", "node_id", "shape_id", "ruling_id", "scale", "dated", "part", "succeeded", "key"),
    *("scheduler_id", "array", "name", "deleted_by"),
)


class Entry(NamedTuple):
    """A record, and what more its row needs if it stands for its job."""

    receipt: seen.Receipt
    ruling: int | None = None
    succeeded: bool = False
    array: str = ""
    size: Resources | None = None


def record_receipts(cluster: Cluster, receipts: Sequence[seen.Receipt]) -> int:
    """For a poll, which stores their jobs whole. Gives how many were new."""
    if new := unseen(cluster, receipts, known_of(cluster, receipts)):
        write_receipts(cluster, [Entry(receipt) for receipt in new])
        add_to_daily_use(cluster, new)
    return len(new)


def known_of(cluster: Cluster, receipts: Sequence[seen.Receipt]) -> set[Identity]:
    """All that are stored under the same ids."""
    rows = among(Receipt, cluster, "scheduler_id", {receipt.application for receipt in receipts})
    return set(rows.values_list("scheduler_id", "key"))


def unseen(cluster: Cluster, receipts: Sequence[seen.Receipt], known: Collection[Identity]) -> list[seen.Receipt]:
    offered = {(receipt.application, receipt.key): receipt for receipt in receipts}
    return [one for identity, one in offered.items() if identity not in known and not cluster.was_pruned(one.at)]


def write_receipts(cluster: Cluster, entries: Sequence[Entry]) -> None:
    """Within one call, the records that have a size and ask for the same have the same size."""
    receipts, cluster_id = [entry.receipt for entry in entries], cluster.pk
    words = _words(cluster, {text for one in receipts for text in (one.user, one.queue, one.node)})
    shapes = _shapes(cluster, {(one.project, one.request, one.slots, not size): size for one, _, _, _, size in entries})
    rows = []
    for one, ruling, succeeded, array, size in entries:
        at, submitted = one.at.timestamp(), one.submitted and one.submitted.timestamp()
        started = one.started and one.started.timestamp()
        scale = scale_of(at - (started or submitted or at)) if size and one.wallclock_s > 0 else 0
        rows.append(
            (
                cluster_id, at, submitted, started, one.wallclock_s, one.cpu_s, one.peak_memory_mb, one.failed,
                one.exit_code, words[one.user], words[one.queue], words[one.node],
                shapes[one.project, one.request, one.slots, not size], ruling, scale, one.ended is not None, one.part,
                succeeded, one.key, one.application, array, one.name, one.deleted_by,
            )
        )  # fmt: skip
    append(Receipt, COLUMNS, rows)


def _words(cluster: Cluster, texts: set[str]) -> dict[str, int]:
    keys = dict(among(Word, cluster, "text", texts).values_list("text", "pk"))
    new = sorted(texts - keys.keys())
    return keys | dict(zip(new, insert(Word, [{"cluster_id": cluster.pk, "text": text} for text in new]), strict=True))


Asked = tuple[str, str, int, bool]


def _shapes(cluster: Cluster, sizes: Mapping[Asked, Resources | None]) -> dict[Asked, int]:
    digests = {digest_of((asked, size or {})): asked for asked, size in sizes.items()}
    keys = dict(among(Shape, cluster, "digest", digests).values_list("digest", "pk"))
    new: list[Row] = [
        {
            "cluster_id": cluster.pk,
            "digest": digest,
            **dict(zip(("project", "request", "slots"), asked, strict=False)),
            "size": sizes[asked] or {},
        }
        for digest, asked in digests.items()
        if digest not in keys
    ]
    keys |= {row["digest"]: pk for row, pk in zip(new, insert(Shape, new), strict=True)}
    return {asked: keys[digest] for digest, asked in digests.items()}
