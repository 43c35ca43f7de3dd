"""One poll from end to end. The command, the embedded loop, Celery and replay all come through here."""

import logging
import time

import msgspec
from django.db import transaction

from scheduler_insight.explain.verdicts import explain
from scheduler_insight.history.models import Cluster, Poll
from scheduler_insight.history.record import record, record_failure
from scheduler_insight.history.snapshots import latest_snapshot, pack
from scheduler_insight.ledger.reading import read
from scheduler_insight.ledger.record import record_ledger
from scheduler_insight.problems.record import record_problems
from scheduler_insight.sources.base import Source, SourceError, Trouble
from scheduler_insight.sources.metered import MeteredSource

from .catalogues import catalogue_for
from .sources import source_of

log = logging.getLogger(__name__)


def poll_now(cluster: Cluster) -> Poll | None:
    with source_of(cluster) as source:
        return poll(cluster, source)


def poll(cluster: Cluster, source: Source, *, with_fixes: bool = True) -> Poll | None:
    """Reads and explains first, then writes in one transaction.

    At most one poll builds on each snapshot: one that another has overtaken is dropped, and gives None.
    """
    began, metered = time.monotonic(), MeteredSource(source)
    result = Poll(cluster=cluster, at=source.now(), ok=True)

    def note_cost() -> None:
        result.calls, result.duration_ms = msgspec.to_builtins(metered.calls), round(1000 * (time.monotonic() - began))

    try:
        before = latest_snapshot(cluster)
        snapshot = cluster.scheduler.collect(metered, before, cluster.stated)
        catalogue, policy = catalogue_for(cluster), cluster.scheduler.policy(snapshot)
        verdicts = explain(snapshot, policy, catalogue, with_fixes=with_fixes)
        reading = read(snapshot, before, verdicts, policy.counted)
        result.at, result.endpoint, result.snapshot = snapshot.at, snapshot.endpoint, pack(snapshot)
        note_cost()
        with transaction.atomic():
            if not _still_current(cluster):
                return None
            record(result, snapshot, verdicts, catalogue)
            record_ledger(result, reading)
            record_problems(result, before, snapshot, verdicts)
        return result
    except SourceError as error:
        trouble, message = error.trouble, str(error)
    except Exception as error:
        log.exception("The poll of %s failed", cluster.name)
        trouble = Trouble.INTERNAL
        message = f"Scheduler Insight itself failed ({type(error).__name__}); report it with its log and a recording."
    result = Poll(cluster=cluster, at=result.at, ok=False, trouble=trouble.value, error=message)
    note_cost()
    with transaction.atomic():
        if not _still_current(cluster):
            return None
        record_failure(result)
    return result


def _still_current(cluster: Cluster) -> bool:
    return Cluster.objects.select_for_update().filter(pk=cluster.pk, latest=cluster.latest_id).exists()
