"""Deletes old detail and keeps the totals. Each batch is a transaction of its own, so it may stop at any point."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from scheduler_insight.alerts import retention as alerts
from scheduler_insight.domain.causes import LIVE_STATES
from scheduler_insight.history import retention as history
from scheduler_insight.history.imported import jobs_in
from scheduler_insight.history.imported_filters import imported
from scheduler_insight.history.models import Application, Cluster, Receipt
from scheduler_insight.history.models.receipts import STANDS_FOR_A_JOB
from scheduler_insight.history.snapshots import latest_snapshot
from scheduler_insight.ledger import rollup
from scheduler_insight.ledger.imported import charges_of
from scheduler_insight.ledger.models import Charge
from scheduler_insight.problems import retention as problems

from .models import Pruning
from .reclassify import PAUSE_S

# A poll waits for at most one batch.
BATCH = 500
TURN_S = 10
IMPORT_ABANDONED_AFTER = timedelta(days=7)
CATCHING_UP_FOR = timedelta(days=1)


class NotNow(Exception):
    """Its message is one sentence with the cause and the next step."""


def horizon(cluster: Cluster, days: int) -> datetime:
    """On a whole hour, and never past the last good poll."""
    wanted = timezone.now() - timedelta(days=days)
    return min(wanted, cluster.read_at or wanted).astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def ended_before(cluster: Cluster, before: datetime) -> QuerySet[Application]:
    return cluster.applications.filter(since__lt=before).exclude(state__in=LIVE_STATES)


def count_ended_before(cluster: Cluster, before: datetime) -> int:
    return ended_before(cluster, before).count() + imported(cluster, Q(since__lt=before)).count()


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
    yield from _applications(cluster, before)
    yield from _imported(cluster, before)
    yield from _receipts(cluster, before)
    yield from _standings(cluster, before, progress)
    for rows in (
        *history.expired(cluster, before),
        *problems.expired(cluster, before),
        *alerts.expired(cluster, before),
        cluster.discrepancies.filter(ended_at__lt=before),
        cluster.imports.filter(finished=True, changed_at__lt=before),
    ):
        yield from _in_batches(cluster, rows, lambda some: some.only("pk").delete())
    bare = history.with_expired_snapshots(cluster, before)
    yield from _in_batches(cluster, bare, lambda some: some.update(snapshot=None, snapshot_expires_at=None))
    Pruning.objects.filter(pk=progress.pk).update(finished_until=before)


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


def _applications(cluster: Cluster, before: datetime) -> Iterator[int]:
    """One that the scheduler still lists stays, as the next poll takes its row for granted."""
    old = ended_before(cluster, before).order_by("since", "pk").values_list("pk", "scheduler_id", "since", "ended_at")
    listed: dict[int | None, set[str]] = {}
    staying = 0
    while old[staying:].exists():
        with _batch(cluster):
            if cluster.latest_id not in listed:
                snapshot = latest_snapshot(cluster)
                listed = {cluster.latest_id: set(snapshot.applications if snapshot else ())}
            rows = list(old[staying : staying + BATCH])
            going = {
                pk: min(since, ended or since) for pk, id_, since, ended in rows if id_ not in listed[cluster.latest_id]
            }
            _note_pruned(cluster, going.values())
            charges = list(Charge.objects.filter(application__in=going)[: 4 * BATCH])
            rollup.roll_up_charges(cluster, charges)
            if all_rolled_up := len(charges) < 4 * BATCH:
                Application.objects.filter(pk__in=going).only("pk").delete()
                staying += len(rows) - len(going)
        if going:
            yield len(going) if all_rolled_up else 0


def _imported(cluster: Cluster, before: datetime) -> Iterator[int]:
    old = imported(cluster, Q(since__lt=before))
    while old.exists():
        with _batch(cluster):
            jobs = jobs_in(cluster, old.order_by("at")[: 4 * BATCH])
            _note_pruned(cluster, (job.ended for job in jobs))
            rollup.roll_up_charges(cluster, charges_of(jobs))
            Receipt.objects.filter(pk__any_of=[job.receipt for job in jobs]).delete()
        yield len(jobs)


def _receipts(cluster: Cluster, before: datetime) -> Iterator[int]:
    """Those of a job that is kept stay, since an import makes it again from all of them."""

    def forget(some: QuerySet[Any]) -> None:
        _note_pruned(cluster, (datetime.fromtimestamp(at, UTC) for at in some.values_list("at", flat=True)))
        some.delete()

    kept = Application.objects.filter(cluster=cluster, scheduler_id=OuterRef("scheduler_id"))
    old = cluster.receipts.filter(~STANDS_FOR_A_JOB, ~Exists(kept), at__lt=before.timestamp())
    return _in_batches(cluster, old, forget)


def _note_pruned(cluster: Cluster, endings: Iterable[datetime]) -> None:
    if oldest := min(endings, default=None):
        Cluster.objects.filter(pk=cluster.pk).update(pruned_from=min(oldest, cluster.pruned_from or oldest))


def _standings(cluster: Cluster, before: datetime, progress: Pruning) -> Iterator[int]:
    while (hour := rollup.next_hour_of_standings(cluster, progress.merged_until)) and hour < before.timestamp():
        for tenant in rollup.tenants_to_merge(cluster, hour):
            with _batch(cluster):
                rollup.merge_standings(cluster, hour, tenant)
        progress.merged_until = hour + rollup.HOUR
        Pruning.objects.filter(pk=progress.pk).update(merged_until=progress.merged_until)
        yield 0
