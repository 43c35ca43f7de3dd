"""When history is read again."""

import time

from scheduler_insight.catalogue.models import Change
from scheduler_insight.catalogue.reclassify import advance, progress
from scheduler_insight.clusters.models import Cluster, Revision
from scheduler_insight.problems.reclassify import clusters_to_regroup, regroup_next

from .clock import shared_now
from .models import Lease
from .schedule import POLL

TURN_S = 1.5
# SQLite has one writer, and no queue for it: polls and pages get their turn in this pause.
PAUSE_S = 0.03


def behind() -> list[str]:
    """A poll that began before the last change may still store verdicts from the old catalogue, so it is waited for."""
    names = sorted({*(run.cluster for run in progress() if not run.finished), *clusters_to_regroup()})
    if names and (change := Change.objects.order_by("pk").last()):
        older = Lease.objects.filter(name__startswith=POLL, taken_at__lte=change.at, until__gt=shared_now())
        polling = Cluster.objects.filter(pk__in=[lease.name.removeprefix(POLL) for lease in older])
        return sorted(set(names) - set(polling.values_list("name", flat=True)))
    return names


def step(name: str) -> bool:
    """History first, and then the problems that were made of it. Says whether there is more to do."""
    if not (more := advance(name) or regroup_next(name)):
        Revision.advance()
    return more


def reclassify_awhile(name: str) -> None:
    """The next tick goes on from where this stops."""
    deadline = time.monotonic() + TURN_S
    while step(name) and time.monotonic() < deadline:
        time.sleep(PAUSE_S)
