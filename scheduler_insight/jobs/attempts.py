"""Reading allocation attempts."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from scheduler_insight.clusters.models import Name, Node, Queue
from scheduler_insight.clusters.queries import last_snapshot
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.storage.intervals import moment

from .filters import within
from .masking import Own
from .models import AllocationAttempt, AttemptReason
from .view import JobView

COLUMNS = (
    *("pk", "reason", "text", "count", "first", "last"),
    *("job__scheduler_id", "job__name", "job__incarnation", "queue__path", "node__scheduler_id"),
)
RAW_DEFLATE = -15


@dataclass
class AttemptView:
    application: str | None
    application_name: str
    incarnation: str
    queue: str | None
    node: str | None
    level: str
    outcome: str
    reason: str
    text: str
    count: int
    first_at: datetime
    last_at: datetime
    # In the past, more than `count` may have been seen.
    at_least: bool = False


def packed_text(text: str, sample: str) -> bytes:
    """Empty where it is its reason's sample."""
    if text == sample:
        return b""
    packer = zlib.compressobj(wbits=RAW_DEFLATE, zdict=sample.encode())
    return packer.compress(text.encode()) + packer.flush()


def unpacked_text(stored: bytes | memoryview, sample: str) -> str:
    return zlib.decompressobj(RAW_DEFLATE, sample.encode()).decompress(stored).decode() if stored else sample


def attempts_of(state: ClusterState, subject: JobView | Queue | Node, own: Own = None) -> QuerySet[AllocationAttempt]:
    cluster = state.cluster
    if isinstance(subject, JobView):
        return _begun(state, Q(job=subject.key))
    at_it = Q(node=subject.pk)
    if isinstance(subject, Queue):
        at_it = Q(queue__in=cluster.queues.filter(within("path", subject.path, cluster)))
    if own is not None:
        # Those at the level of a queue or a node belong to no job.
        at_it &= Q(job=None) | Q(job__user__in=cluster.names.filter(of=Name.Of.USER, text__in=own))
    return _begun(state, at_it)


def _begun(state: ClusterState, condition: Q) -> QuerySet[AllocationAttempt]:
    return AllocationAttempt.objects.filter(condition, Q(first__lte=state.at.timestamp()) if state.at else Q())


def attempt_views(state: ClusterState, rows: Iterable[dict[str, Any]]) -> list[AttemptView]:
    """From the `COLUMNS` of each.

    Of a row that went on after the moment, only its first attempt and those of the last kept poll are known.
    """
    listed = list(rows)
    reasons = AttemptReason.objects.in_bulk({row["reason"] for row in listed})
    views = [
        AttemptView(
            application=row["job__scheduler_id"],
            application_name=row["job__name"] or "",
            incarnation=row["job__incarnation"] or "",
            queue=row["queue__path"],
            node=row["node__scheduler_id"],
            level=why.level,
            outcome=why.outcome,
            reason=why.reason,
            text=unpacked_text(row["text"], why.sample),
            count=row["count"],
            first_at=moment(row["first"]),
            last_at=moment(row["last"]),
        )
        for row in listed
        if (why := reasons[row["reason"]])
    ]
    if later := [view for view in views if view.last_at > state.upto]:
        snapshot = last_snapshot(state)
        kept = sorted(snapshot.attempts if snapshot else (), key=lambda attempt: attempt.at)
        newest = {(a.application, a.node, str(a.level), a.outcome, a.reason): a for a in kept}
        for view in later:
            view.last_at, view.text, view.count, view.at_least = view.first_at, view.reason, 1, True
            if seen := newest.get((view.application or "", view.node or "", view.level, view.outcome, view.reason)):
                view.last_at, view.text = max(seen.at, view.first_at), seen.text
                view.count += seen.at > view.first_at
    return views
