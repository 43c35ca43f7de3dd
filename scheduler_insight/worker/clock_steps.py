"""Keeps a cluster's history in order when the host's clock steps back.

If the clock was ahead for a few polls, and so they lie wholly in the future, they are moved back to just before now.
A longer history is never rewritten, as it may be the new time that is wrong: polls are then dated after the last one.
"""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Max, Min, Model, QuerySet
from msgspec.structs import replace

from scheduler_insight.clusters import models as clusters
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.series import Series
from scheduler_insight.clusters.snapshots import pack, unpack
from scheduler_insight.clusters.times import spoken
from scheduler_insight.clusters.usage import USAGE
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.wording import duration
from scheduler_insight.jobs import store
from scheduler_insight.jobs.details import OLDER_SPANS, OLDER_USAGE, Detail
from scheduler_insight.jobs.live import store_listing, stored_listing
from scheduler_insight.jobs.models import ENDED
from scheduler_insight.problems import models as problems
from scheduler_insight.shares import entries
from scheduler_insight.shares import models as ledger
from scheduler_insight.storage.rows import batches

from .clock import MAX_SKEW

# A smaller step is over within two minutes, with nothing rewritten.
MIN_MOVED_STEP = timedelta(minutes=1)
MAX_MOVED_HISTORY = timedelta(days=1)
NOTICE_LASTS = timedelta(hours=1)
TICK = timedelta(milliseconds=1)

# The model, its path to the cluster, and the columns that hold this host's times. The scheduler's own times stay.
TIMES: list[tuple[type[Model], str, tuple[str, ...]]] = [
    (Cluster, "pk", ("read_at",)),
    (clusters.Poll, "cluster", ("at", "gap_since", "snapshot_expires_at")),
    (clusters.SettingsVersion, "cluster", ("at",)),
    *((clusters.StateSpan, f"{of}__cluster", ("started_at", "ended_at")) for of in ("queue", "node")),
    (ledger.Book, "cluster", ("first", "last", "read", "unbroken_since")),
    (ledger.Discrepancy, "cluster", ("started_at", "ended_at")),
    (problems.TrackerState, "cluster", ("first_at", "unbroken_since", "at")),
    (problems.NodeOutcomes, "cluster", ("at",)),
    (problems.Problem, "cluster", ("started_at", "opened_at", "closed_at", "last_failure_at")),
    (problems.ProblemState, "problem__cluster", ("at", "expires_at", "back_since", "started_at")),
    (problems.Acknowledgement, "problem__cluster", ("at", "withdrawn_at")),
    (problems.Failure, "cluster", ("seen_at", "reread_at", "replaced_at")),
    (problems.Change, "cluster", ("since", "at")),
]
SERIES: list[Series[Any]] = [
    *USAGE.values(),
    OLDER_SPANS,
    OLDER_USAGE,
    entries.CAPACITIES,
    entries.STANDINGS,
    entries.CHARGES,
    entries.PREEMPTIONS,
]
# JSON with times in seconds since 1970.
NOTES: list[tuple[type[Model], tuple[str, ...]]] = [
    (ledger.Book, ("suspicions",)),
    (problems.TrackerState, ("clocks", "sightings", "peers")),
    (problems.NodeOutcomes, ("votes",)),
]


@dataclass(frozen=True)
class Correction:
    """The times from `first` to `last` are too late by `step`."""

    first: datetime
    last: datetime
    step: timedelta

    def of_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.of_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.of_json(item) for item in value]
        late = isinstance(value, float) and self.first.timestamp() <= value <= self.last.timestamp()
        return value - self.step.total_seconds() if late else value

    def of_time(self, at: datetime) -> datetime:
        return at - self.step if at >= self.first else at

    def of_seconds(self, at: float) -> float:
        return at - self.step.total_seconds() if at >= self.first.timestamp() else at

    def of_entry(self, entry: Any) -> Any:
        """A start that the scheduler dated stays where it is, and its end must not come before it."""
        moved = replace(entry, start=self.of_seconds(entry.start))
        return moved if entry.end is None else replace(moved, end=max(self.of_seconds(entry.end), moved.start))


def last_polled(cluster: Cluster) -> datetime | None:
    """Failed polls count. Ask before reading the clock, or a poll stored in between would look like a step."""
    last: datetime | None = cluster.polls.aggregate(at=Max("at"))["at"]
    return last


def correction_for(cluster: Cluster, last: datetime | None, now: datetime) -> Correction | None:
    """None unless the polls in the future are few enough, and fit between the poll before them and now."""
    if not last or last - now < MIN_MOVED_STEP:
        return None
    first = cluster.polls.filter(at__gt=now).aggregate(at=Min("at"))["at"]
    earlier = cluster.polls.filter(at__lte=now).aggregate(at=Max("at"))["at"]
    if not first or last - first > MAX_MOVED_HISTORY:
        return None
    pause = timedelta(seconds=cluster.interval_s)
    if earlier:
        pause = min(pause, (now - earlier - (last - first)) / 2)
    if pause < 10 * TICK:
        return None
    # A charge may start a tick before its poll.
    return Correction(first - 2 * TICK, last + MIN_MOVED_STEP, last - now + pause)


def move_back(cluster: Cluster, correction: Correction, now: datetime) -> None:
    """The caller holds the transaction and the cluster's lock."""
    with_snapshots = cluster.polls.filter(at__gte=correction.first, snapshot__isnull=False)
    for pk in list(with_snapshots.values_list("pk", flat=True)):
        poll = cluster.polls.filter(pk=pk)
        stored = bytes(poll.values_list("snapshot", flat=True).get() or b"")
        poll.update(snapshot=pack(_moved(unpack(stored), correction)))
    for model, path, columns in TIMES:
        for column in columns:
            in_seconds = model._meta.get_field(column).get_internal_type() == "FloatField"
            first = correction.first.timestamp() if in_seconds else correction.first
            step = correction.step.total_seconds() if in_seconds else correction.step
            _rows(model, path, cluster).filter(**{f"{column}__gte": first}).update(**{column: F(column) - step})
    cluster.problems.filter(closed_at__lt=F("started_at")).update(closed_at=F("started_at"))
    for series in SERIES:
        series.rewrite(cluster, correction.first.timestamp(), math.inf, correction.of_entry)
    # Sums cannot be moved, and would be added to again when their time comes.
    cluster.trend_buckets.filter(start__gt=now.timestamp()).delete()
    _move_open_spans(cluster, correction)
    _move_jobs(cluster, correction)
    for model, columns in NOTES:
        for notes in list(_rows(model, "cluster", cluster).values("pk", *columns)):
            model._default_manager.filter(pk=notes.pop("pk")).update(**correction.of_json(notes))
    Cluster.objects.filter(pk=cluster.pk).update(clock_stepped_at=now, clock_step_s=correction.step.total_seconds())
    cluster.refresh_from_db(fields=("read_at", "clock_stepped_at", "clock_step_s"))


def date_of_poll(cluster: Cluster, last: datetime | None, now: datetime, previous: datetime | None) -> datetime:
    """`now`, unless that is before the last poll. `previous` is what the host's clock read at the last good one.

    History then goes on at half speed until the clock has caught up, so that waits still grow and shares are charged.
    """
    if not last or now >= last:
        return now
    at_half_speed = cluster.read_at + (now - previous) / 2 if cluster.read_at and previous else last
    return max(at_half_speed, last + TICK)


def notices(cluster: Cluster, now: datetime, dated: datetime | None) -> list[str]:
    if dated and dated - now > MAX_SKEW:
        behind = duration((dated - now).total_seconds())
        return [
            f"This host's clock has stepped back, and is {behind} behind the polls already stored. Polls go on and "
            "stay in order, but the times shown are ahead until it has caught up. Check that NTP sets the clock."
        ]
    if cluster.clock_stepped_at and abs(now - cluster.clock_stepped_at) < NOTICE_LASTS:
        return [
            f"This host's clock stepped back by about {duration(cluster.clock_step_s)} at "
            f"{spoken(cluster.clock_stepped_at)}. The polls that it had dated in the future were moved back as far."
        ]
    return []


def _move_open_spans(cluster: Cluster, correction: Correction) -> None:
    if book := ledger.Book.objects.filter(cluster=cluster).first():
        standings, charges = book.open_standings, book.open_charges
        lists: list[list[Any]] = [standings.capacities, standings.standings, *(job.spans for job in charges)]
        for spans in lists:
            spans[:] = map(correction.of_entry, spans)
        book.open_standings, book.open_charges = standings, charges
        book.save()


def _move_jobs(cluster: Cluster, correction: Correction) -> None:
    first, listing = correction.first.timestamp(), stored_listing(cluster.pk)
    for job in listing.jobs:
        job.since = correction.of_seconds(job.since)
    store_listing(cluster, listing)
    late = cluster.jobs.filter(ENDED, since__gte=first, classification=None).values_list("pk", flat=True)
    for keys in batches([*late, *cluster.live_jobs.values_list("pk", flat=True)]):
        jobs = store.with_keys(cluster, keys)
        store.save(cluster, [(job, _moved_detail(job.detail, correction)) for job in jobs])


def _moved_detail(detail: Detail, correction: Correction) -> Detail:
    return replace(
        detail,
        changed=correction.of_seconds(detail.changed),
        spans=tuple(map(correction.of_entry, detail.spans)),
        usage=tuple(map(correction.of_entry, detail.usage)),
    )


def _rows(model: type[Model], path: str, cluster: Cluster) -> QuerySet[Any]:
    return model._default_manager.filter(**{path: cluster.pk})


def _moved(snapshot: Snapshot, correction: Correction) -> Snapshot:
    answers = {part: replace(answer, at=correction.of_time(answer.at)) for part, answer in snapshot.answers.items()}
    return replace(snapshot, at=correction.of_time(snapshot.at), answers=answers)
