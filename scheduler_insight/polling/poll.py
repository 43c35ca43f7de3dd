"""One poll from end to end. The command, the embedded loop, Celery and replay all come through here."""

import logging
import time
from collections.abc import Callable

import msgspec
from django.db import transaction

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

from .catalogues import catalogue_for
from .garbage import without_cycle_collection
from .outages import is_outage
from .sources import source_of

log = logging.getLogger(__name__)

Fence = Callable[[], bool]
# A transaction that is rolled back leaves these changed in memory.
SET_BY_A_POLL = ("latest_id", "read_at", "totals", "version", "flavour", "notices", "error")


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
    result = Poll(cluster=cluster, at=source.now(), ok=True)
    as_found = {name: getattr(cluster, name) for name in SET_BY_A_POLL}

    def may_write() -> bool:
        current = Cluster.objects.select_for_update().filter(pk=cluster.pk, latest=as_found["latest_id"])
        return current.exists() and fence()

    def note_cost() -> None:
        result.calls, result.duration_ms = msgspec.to_builtins(metered.calls), round(1000 * (time.monotonic() - began))

    try:
        before = latest_snapshot(cluster)
        snapshot = cluster.scheduler.collect(metered, before, cluster.stated)
        soundness.check(snapshot)
        catalogue, policy = catalogue_for(cluster), cluster.scheduler.policy(snapshot)
        verdicts = explain(snapshot, policy, catalogue, with_fixes=with_fixes)
        reading = read(snapshot, before, verdicts, policy.counted)
        result.at, result.endpoint, result.snapshot = snapshot.at, snapshot.endpoint, pack(snapshot)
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
        if is_outage(error):
            raise
        log.exception("The poll of %s failed", cluster.name)
        trouble = Trouble.INTERNAL
        message = f"Scheduler Insight itself failed ({type(error).__name__}); report it with its log and a recording."
    result = Poll(cluster=cluster, at=result.at, ok=False, trouble=trouble.value, error=message)
    note_cost()
    with transaction.atomic():
        if not may_write():
            return None
        record_failure(result)
    return result


def _take_over_imported(cluster: Cluster, snapshot: Snapshot, before: Snapshot | None, catalogue: Catalogue) -> None:
    if cluster.scheduler.accounting:
        arrived = {key_of(app) for app in snapshot.applications.values() if not (before and earlier(before, app))}
        charge_ended(cluster, store_whole(cluster, arrived, catalogue), ())
