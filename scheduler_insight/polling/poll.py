"""One poll from end to end. The command, the embedded loop, Celery and replay all come through here."""

import logging
import time
from collections.abc import Callable

import msgspec
from django.db import transaction
from msgspec.structs import replace

from scheduler_insight.domain import soundness
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.history.models import Cluster, Poll
from scheduler_insight.history.record import record, record_failure
from scheduler_insight.history.record.imports import store_whole
from scheduler_insight.history.snapshots import latest_snapshot, pack
from scheduler_insight.ledger.preemptions import earlier
from scheduler_insight.ledger.reading import read
from scheduler_insight.ledger.record import record_ledger
from scheduler_insight.ledger.record.imports import charge_ended
from scheduler_insight.ledger.record.spans import key_of
from scheduler_insight.problems.record import record_problems
from scheduler_insight.sources.base import Source, SourceError, Trouble
from scheduler_insight.sources.metered import MeteredSource
from scheduler_insight.sources.secrets import SecretFreeSource

from . import clock_steps
from .catalogues import catalogue_for
from .garbage import without_cycle_collection
from .outages import is_outage, is_unwritable
from .sources import source_of

log = logging.getLogger(__name__)

Fence = Callable[[], bool]
# A transaction that is rolled back leaves these changed in memory.
SET_BY_A_POLL = ("latest_id", "read_at", "totals", "version", "flavour", "notices", "error")
NOT_STORED = "The database could not store the last poll; an admin should run: scheduler-insight doctor"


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
        before = latest_snapshot(cluster)
        snapshot = cluster.scheduler.collect(metered, before, cluster.stated)
        soundness.check(snapshot)
        catalogue, policy = catalogue_for(cluster), cluster.scheduler.policy(snapshot)
        verdicts = explain(snapshot, policy, catalogue, with_fixes=with_fixes)
        # The stored snapshot keeps the clock's own reading, as the next poll's collector compares it with the clock.
        result.endpoint, result.snapshot = snapshot.endpoint, pack(snapshot)
        result.at = clock_steps.date_of_poll(cluster, last, snapshot.at, before.at if before else None)
        notices = (*clock_steps.notices(cluster, snapshot.at, result.at), *snapshot.notices)
        snapshot = replace(snapshot, at=result.at, notices=notices)
        before = replace(before, at=cluster.read_at) if before and cluster.read_at else before
        reading = read(snapshot, before, verdicts, policy.counted)
        note_cost()
        with transaction.atomic():
            if not may_write():
                return None
            _take_over_imported(cluster, snapshot, before, catalogue)
            record(result, snapshot, verdicts, catalogue)
            record_ledger(result, reading)
            record_problems(result, before, snapshot, verdicts)
        return result
    except SourceError as error:
        trouble, message = error.trouble, str(error)
    except soundness.Unsound as error:
        trouble, message = (
            Trouble.UNREADABLE,
            f"The scheduler's reply {error}; report it with a recording.",
        )
    except Exception as error:
        for name, value in as_found.items():
            setattr(cluster, name, value)
        trouble, message = Trouble.INTERNAL, _own_failure(cluster, error)
    result = Poll(cluster=cluster, at=result.at, ok=False, trouble=trouble.value, error=message)
    note_cost()
    with transaction.atomic():
        if not may_write():
            return None
        record_failure(result)
    return result


def _own_failure(cluster: Cluster, error: Exception) -> str:
    """Raises an outage again. A full disk may still have room for the record of a failure."""
    if is_unwritable(error):
        return NOT_STORED
    if is_outage(error):
        raise error
    log.error("The poll of %s failed", cluster.name, exc_info=error)
    return f"Scheduler Insight itself failed ({type(error).__name__}); report it with its log and a recording."


def _take_over_imported(cluster: Cluster, snapshot: Snapshot, before: Snapshot | None, catalogue: Catalogue) -> None:
    if cluster.scheduler.accounting:
        arrived = {key_of(app) for app in snapshot.applications.values() if not (before and earlier(before, app))}
        charge_ended(cluster, store_whole(cluster, arrived, catalogue), ())
