"""Deletes old detail and keeps the totals. Each batch is a transaction of its own, so it may stop at any point."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from scheduler_insight.alerts import retention as alerts
from scheduler_insight.clusters import retention as clusters
from scheduler_insight.clusters.models import Cluster, Revision
from scheduler_insight.clusters.series import Series
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.jobs import store
from scheduler_insight.jobs.models import ENDED, AllocationAttempt, Job
from scheduler_insight.problems import retention as problems
from scheduler_insight.shares import retention as shares
from scheduler_insight.shares.entries import CHARGES, PREEMPTIONS, STANDINGS
from scheduler_insight.shares.record.charges import charges_of
from scheduler_insight.shares.record.spans import append
from scheduler_insight.storage.intervals import moment

from .models import Pruning
from .reclassify import PAUSE_S

# A poll waits for at most one batch.
BATCH = 500
SUBJECTS_AT_ONCE = 50
TURN_S = 10
IMPORT_ABANDONED_AFTER = timedelta(days=7)
CATCHING_UP_FOR = timedelta(days=1)


class NotNow(Exception):
    """Its message is one sentence with the cause and the next step."""


def horizon(cluster: Cluster, days: int) -> datetime:
    """On a whole hour, and never past the last good poll."""
    wanted = timezone.now() - timedelta(days=days)
    return min(wanted, cluster.read_at or wanted).astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def ended_before(cluster: Cluster, before: datetime) -> QuerySet[Job]:
    return cluster.jobs.filter(ENDED, since__lt=before.timestamp())


def prune_awhile(may_go_on: Callable[[], bool]) -> bool:
    """Says whether there is more to do. Recordings are left alone."""
    deadline = time.monotonic() + TURN_S
    finished = dict(Pruning.objects.values_list("cluster", "finished_until"))
    for cluster in Cluster.objects.filter(recording=False) if settings.KEEP_DAYS else ():
        before = horizon(cluster, settings.KEEP_DAYS)
        if (until := finished.get(cluster.pk)) and until >= before:
            continue
        try:
            for _ in prune(cluster, before):
                if time.monotonic() > deadline or not may_go_on():
                    return True
        except NotNow:
            continue
    return False


def prune(cluster: Cluster, before: datetime) -> Iterator[int]:
    """After each batch, gives how many applications it deleted. Raises `NotNow`."""
    if cluster.polls.filter(gap_since__lt=before, at__gt=max(before, timezone.now() - CATCHING_UP_FOR)).exists():
        raise NotNow(f"{cluster} may still be catching up on a gap that reaches back that far; try again in a day.")
    with _batch(cluster):
        Cluster.objects.filter(pk=cluster.pk).update(kept_since=max(before, cluster.kept_since or before))
        progress, _ = Pruning.objects.get_or_create(cluster=cluster)
    yield from _jobs(cluster, before)
    yield from _loose_records(cluster, before)
    yield from _merged(cluster, CHARGES, before, shares.merged_charges)
    yield from _merged(cluster, STANDINGS, before, shares.merged_standings)
    with _batch(cluster):
        PREEMPTIONS.rewrite(cluster, 0, before.timestamp(), lambda one: one if one.at >= before else None)
    for rows in (
        AllocationAttempt.objects.filter(job=None, reason__cluster=cluster, last__lt=before.timestamp()),
        *clusters.expired(cluster, before),
        *problems.expired(cluster, before),
        *alerts.expired(cluster, before),
        cluster.excerpts.filter(used_at__lt=before),
        cluster.shortages.filter(end__lt=before.timestamp()),
        cluster.discrepancies.filter(ended_at__lt=before),
        cluster.imports.filter(finished=True, changed_at__lt=before),
    ):
        yield from _in_batches(cluster, rows, lambda some: some.only("pk").delete())
    bare = clusters.with_expired_snapshots(cluster, before)
    yield from _in_batches(cluster, bare, lambda some: some.update(snapshot=None, snapshot_expires_at=None))
    Pruning.objects.filter(pk=progress.pk).update(finished_until=before)
    Revision.advance()


@contextmanager
def _batch(cluster: Cluster) -> Iterator[None]:
    """Under the lock that polls and imports take."""
    with transaction.atomic():
        current = Cluster.objects.select_for_update().filter(pk=cluster.pk)
        if not (values := current.values("latest_id", "pruned_from", "kept_since").first()):
            raise NotNow(f"{cluster} has been removed.")
        for name, value in values.items():
            setattr(cluster, name, value)
        # The rest of its file would fall into the pruned time, and be passed over.
        if cluster.imports.filter(finished=False, changed_at__gt=timezone.now() - IMPORT_ABANDONED_AFTER).exists():
            raise NotNow(f"An import into {cluster} is unfinished; finish it, or end it with --cancel.")
        yield
    time.sleep(PAUSE_S)


def _in_batches(cluster: Cluster, rows: QuerySet[Any], change: Callable[[QuerySet[Any]], object]) -> Iterator[int]:
    while keys := list(rows.order_by().values_list("pk", flat=True)[:BATCH]):
        with _batch(cluster):
            change(rows.model._default_manager.filter(pk__in=keys))
        yield 0


def _jobs(cluster: Cluster, before: datetime) -> Iterator[int]:
    """One that the scheduler still lists stays, as the next poll takes it for stored."""
    old = ended_before(cluster, before).order_by("since", "pk")
    listed: dict[int | None, set[str]] = {}
    staying = 0
    while old[staying:].exists():
        with _batch(cluster):
            if cluster.latest_id not in listed:
                snapshot = latest_snapshot(cluster)
                listed = {cluster.latest_id: set(snapshot.applications if snapshot else ())}
            jobs = store.load(cluster, old[staying : staying + BATCH])
            going = [job for job in jobs if job.detail.app.id not in listed[cluster.latest_id]]
            ends = (end for job in going for end in (moment(job.detail.since), job.detail.app.ended) if end)
            _note_pruned(cluster, (*ends, *(record.at for job in going for record in job.records)))
            # The row of an imported job is its charge.
            charges = [one for job in going if job.rebuilder for one in charges_of(job.key, job.detail.app)]
            append(CHARGES, cluster, shares.merged_charges(charges))
            store.delete(cluster, going)
            staying += len(jobs) - len(going)
        if going:
            yield len(going)


def _loose_records(cluster: Cluster, before: datetime) -> Iterator[int]:
    def forget(some: QuerySet[Any]) -> None:
        _note_pruned(cluster, map(moment, some.values_list("at", flat=True)))
        some.delete()

    return _in_batches(cluster, cluster.loose_records.filter(at__lt=before.timestamp()), forget)


def _merged(cluster: Cluster, series: Series[Any], before: datetime, merge: Callable[[Any], Any]) -> Iterator[int]:
    while True:
        with _batch(cluster):
            merged = sum(
                takewhile(bool, (series.merge_old(cluster, before.timestamp(), merge) for _ in range(SUBJECTS_AT_ONCE)))
            )
        if not merged:
            return
        yield 0


def _note_pruned(cluster: Cluster, endings: Iterable[datetime]) -> None:
    if oldest := min(endings, default=None):
        Cluster.objects.filter(pk=cluster.pk).update(pruned_from=min(oldest, cluster.pruned_from or oldest))
