"""Plays the scheduler's next run: jobs are tried in one strict order, and each starts if it has room."""

from bisect import insort
from collections.abc import Iterable
from functools import partial

from scheduler_insight.domain.snapshot import Application
from scheduler_insight.explain.budget import SearchBudget

from ..limits.cluster import SimulatedCell
from ..limits.policy import GridEnginePolicy
from .candidates import Candidates
from .reservations import allocate


def simulate(
    cluster: SimulatedCell,
    policy: GridEnginePolicy,
    budget: SearchBudget,
    contenders: Iterable[Application],
    until_started: str = "",
) -> None:
    """Changes the cluster in place."""
    rank = partial(policy.rank, cluster)
    waiting = sorted((app for app in contenders if cluster.pending.get(app.id)), key=rank)
    budget.spend(3 * len(waiting))
    # What was reserved for one job may be free once that has started.
    started = True
    while started:
        line, refused, started = [app for app in waiting if cluster.pending[app.id]], set(), False
        budget.spend(4 * len(line))
        while line:
            if cluster.has_started(until_started):
                return
            if (shape := cluster.shape(app := line.pop(0))) in refused:
                continue
            candidates = Candidates(cluster, policy, app, request := cluster.pending[app.id][0])
            budget.spend(20 + (0 if candidates.job_exclusions else len(candidates.requirements.instances)))
            if not (allocated := allocate(candidates)):
                refused.add(shape)
                continue
            cluster.start(app, request, allocated)
            started = True
            if cluster.pending[app.id]:
                insort(line, app, key=rank)
