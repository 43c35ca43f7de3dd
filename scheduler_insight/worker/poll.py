"""One poll from end to end. The command, the embedded loop, Celery and replay all come through here."""

import logging
import time
from collections.abc import Callable
from datetime import datetime

import msgspec
from django.db import transaction
from msgspec.structs import replace

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters import disk
from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.clusters.record import record_failure, record_places, record_poll
from scheduler_insight.clusters.snapshots import latest_snapshot, pack, tier_of
from scheduler_insight.domain import soundness
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.jobs.record.attempts import record_attempts
from scheduler_insight.jobs.record.forecasts import Forecasting
from scheduler_insight.jobs.record.logs import request_logs, with_running_errors
from scheduler_insight.jobs.record.polls import record_jobs
from scheduler_insight.jobs.record.waste import note_shortages
from scheduler_insight.problems.record import record_problems
from scheduler_insight.shares.reading import read
from scheduler_insight.shares.record import record_ledger
from scheduler_insight.sources.base import ErrorKind, Source, SourceError
from scheduler_insight.sources.metered import MeteredSource
from scheduler_insight.sources.secrets import SecretFreeSource
from scheduler_insight.storage.outages import is_outage, is_unwritable
from scheduler_insight.trends.record.polls import record_trends

from . import clock_steps
from .garbage import without_cycle_collection
from .models import Import
from .sources import source_of

log = logging.getLogger(__name__)

Fence = Callable[[], bool]
# A transaction that is rolled back leaves these changed in memory.
SET_BY_A_POLL = ("latest_id", "read_at", "totals", "version", "flavour", "notices", "error")
NOT_STORED = "The database has no room, or cannot be written, so polls have stopped; run: scheduler-insight doctor"


def poll_now(cluster: Cluster, *, fence: Fence = lambda: True) -> Poll | None:
    with source_of(cluster) as source:
        return poll(cluster, source, fence=fence)


@without_cycle_collection()
def poll(cluster: Cluster, source: Source, *, with_fixes: bool = True, fence: Fence = lambda: True) -> Poll | None:
    """Reads and explains first, then writes in one transaction.

    At most one poll builds on each snapshot: one that another has overtaken is dropped, and gives None.
    So is one for which `fence`, asked within the transaction, says no.
    """
    began, metered = time.monotonic(), MeteredSource(SecretFreeSource(source))
    last, now, builds_on = clock_steps.last_polled(cluster), source.now(), cluster.latest_id

    def may_write() -> bool:
        current = Cluster.objects.select_for_update().filter(pk=cluster.pk, latest=builds_on)
        return current.exists() and fence()

    if correction := clock_steps.correction_for(cluster, last, now):
        with transaction.atomic():
            if not may_write() or clock_steps.last_polled(cluster) != last:
                return None
            clock_steps.move_back(cluster, correction, now)
        last = clock_steps.last_polled(cluster)
    result = Poll(cluster=cluster, at=clock_steps.date_of_poll(cluster, last, now, None), ok=True)
    as_found = {name: getattr(cluster, name) for name in SET_BY_A_POLL}

    def note_cost() -> None:
        result.calls, result.duration_ms = msgspec.to_builtins(metered.calls), round(1000 * (time.monotonic() - began))

    try:
        if not cluster.recording:
            disk.require_room()
            disk.take_sample(now, imported_since=_imported_since)
        before = latest_snapshot(cluster)
        snapshot = cluster.scheduler.collector.collect(metered, before, cluster.stated)
        soundness.check(snapshot)
        before = before and _sharing_jobs(before, snapshot)
        snapshot = with_running_errors(cluster, snapshot)
        catalogue, model = catalogue_for(cluster), cluster.scheduler.wait_model(snapshot)
        verdicts = explain(model, catalogue, with_fixes=with_fixes)
        first_of_its_hour = tier_of(snapshot.at, cluster.read_at) == Poll.Tier.HOUR
        # The stored snapshot keeps the clock's own reading, as the next poll's collector compares it with the clock.
        result.endpoint, result.snapshot = snapshot.endpoint, pack(snapshot, kept_for_good=first_of_its_hour)
        result.at = clock_steps.date_of_poll(cluster, last, snapshot.at, before.at if before else None)
        notices = (*clock_steps.notices(cluster, snapshot.at, result.at), *snapshot.notices)
        snapshot = replace(snapshot, at=result.at, notices=notices)
        before = replace(before, at=cluster.read_at) if before and cluster.read_at else before
        reading = read(snapshot, before, verdicts, model.counted)
        forecasting = Forecasting(cluster, before, snapshot, verdicts)
        note_cost()
        with transaction.atomic():
            if not may_write():
                return None
            places = record_places(cluster, snapshot)
            note_shortages(cluster, before, snapshot, verdicts)
            jobs = record_jobs(cluster, before, snapshot, verdicts, catalogue, forecasting)
            result.changes = places + jobs.changes + record_attempts(cluster, snapshot, jobs.keys)
            request_logs(cluster, jobs, snapshot.at)
            record_poll(result, snapshot, verdicts)
            forecasting.save(result.pk)
            record_ledger(result, reading, jobs)
            record_problems(result, before, snapshot, verdicts, catalogue)
            record_trends(result, before, snapshot, verdicts, jobs)
        return result
    except SourceError as error:
        trouble, message = error.trouble, str(error)
    except disk.NoRoom:
        trouble, message = ErrorKind.INTERNAL, NOT_STORED
    except soundness.Unsound as error:
        trouble, message = (
            ErrorKind.UNREADABLE,
            f"The scheduler's reply {error}; report it with a recording.",
        )
    except Exception as error:
        for name, value in as_found.items():
            setattr(cluster, name, value)
        trouble, message = ErrorKind.INTERNAL, _own_failure(cluster, error)
    result = Poll(cluster=cluster, at=result.at, ok=False, trouble=trouble.value, error=message)
    note_cost()
    with transaction.atomic():
        if not may_write():
            return None
        record_failure(result)
    return result


def _sharing_jobs(before: Snapshot, snapshot: Snapshot) -> Snapshot:
    """Most jobs are as they were, and to keep them twice takes a third of a poll's memory."""
    new = snapshot.applications
    kept = {id_: same if (same := new.get(id_)) == old else old for id_, old in before.applications.items()}
    return replace(before, applications=kept)


def explain_again(cluster: Cluster) -> None:
    """With what has been read of running jobs since the last poll. A replay has no next poll to leave that to."""
    if not (stored := latest_snapshot(cluster)) or not cluster.read_at:
        return
    before = replace(stored, at=cluster.read_at, records=())
    if (snapshot := with_running_errors(cluster, before)) != before:
        catalogue = catalogue_for(cluster)
        verdicts = explain(cluster.scheduler.wait_model(snapshot), catalogue)
        forecasting = Forecasting(cluster, before, snapshot, verdicts)
        with transaction.atomic():
            record_jobs(cluster, before, snapshot, verdicts, catalogue, forecasting)
            cluster.polls.filter(pk__in=[cluster.latest_id]).update(
                snapshot=pack(replace(stored, applications=snapshot.applications))
            )


def _imported_since(moment: datetime) -> bool:
    return Import.objects.filter(changed_at__gte=moment).exists()


def _own_failure(cluster: Cluster, error: Exception) -> str:
    """Raises an outage again. A full disk may still have room for the record of a failure."""
    if is_unwritable(error):
        return NOT_STORED
    if is_outage(error):
        raise error
    log.error("The poll of %s failed", cluster.name, exc_info=error)
    return f"Scheduler Insight itself failed ({type(error).__name__}); report it with its log and a recording."
