"""Room that the scheduler keeps for later. A request may use it only if it ends before the booking starts."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import JOBS, Resources

from ..limits.cluster import SimulatedCell
from ..limits.instances import Allocation, Pool, Room, fit
from ..limits.policy import GridEnginePolicy
from .candidates import Candidates


class Booked(NamedTuple):
    """Its times are in seconds from the snapshot."""

    starts: float
    ends: float
    consumptions: Mapping[str, Resources]
    title: str
    application: str = ""


def allocate(candidates: Candidates) -> Allocation | None:
    """What the request would be given now: the most units that there is room for."""
    requirements = candidates.requirements
    if candidates.job_exclusions or not fit(requirements, requirements.open_nodes, candidates.free):
        return None
    room = room_from(candidates, 0, ahead_of(candidates))
    return next(
        filter(
            None, (fit(requirements, requirements.open_nodes, room, units) for units in reversed(requirements.sizes))
        ),
        None,
    )


def ahead_of(candidates: Candidates) -> list[Booked]:
    cluster, policy = candidates.cluster, candidates.policy
    rank = policy.rank(cluster, candidates.app)
    return [
        booked
        for booked in _bookings(cluster, policy)
        if not booked.application or policy.rank(cluster, cluster.applications[booked.application]) < rank
    ]


def room_from(candidates: Candidates, start: float, bookings: Sequence[Booked]) -> Room:
    """The least that is free of each pool for as long as the request would run."""
    if not (start or bookings):
        return candidates.free
    moments = {start, *(b.starts for b in bookings if start < b.starts < start + candidates.requirements.duration_s)}
    states = [
        (_released(candidates.cluster, at), [b.consumptions for b in bookings if b.starts <= at < b.ends])
        for at in moments
    ]

    def room(pool: Pool) -> float:
        def amount(consumptions: Mapping[str, Resources]) -> float:
            return consumptions.get(pool.key, {}).get(pool.unit, 0)

        if pool.unit == JOBS:
            return candidates.free(pool)
        return candidates.free(pool) + min(amount(released) - sum(map(amount, booked)) for released, booked in states)

    return room


def _bookings(cluster: SimulatedCell, policy: GridEnginePolicy) -> list[Booked]:
    if (key := ("bookings", len(cluster.allocated))) not in cluster.memo:
        bookings = [
            Booked(_seconds(cluster, b.starts), _seconds(cluster, b.ends), b.consumptions, b.title)
            for b in cluster.snapshot.bookings
        ]
        for app in policy.bookers(cluster):
            bookings += filter(
                None, [_earliest(Candidates(cluster, policy, app, cluster.pending[app.id][0]), bookings)]
            )
        cluster.memo[key] = bookings
    found: list[Booked] = cluster.memo[key]
    return found


def _earliest(candidates: Candidates, before: Sequence[Booked]) -> Booked | None:
    """Nothing is booked behind work that has no end."""
    requirements, app = candidates.requirements, candidates.app

    def allocated(at: float) -> Allocation | None:
        return fit(requirements, requirements.open_nodes, room_from(candidates, at, before))

    if candidates.job_exclusions:
        return None
    moments = sorted({0, *(end for end, _ in _tenures(candidates.cluster)), *(b.ends for b in before)} - {math.inf})
    # A job can fit, then run into a later booking, then fit again. Room only grows while it meets no further booking.
    for _, group in groupby(moments, lambda at: sum(b.starts < at + requirements.duration_s for b in before)):
        starts = list(group)
        if allocated(starts[-1]):
            at = starts[bisect_left(starts, True, hi=len(starts) - 1, key=lambda at: allocated(at) is not None)]
            if found := allocated(at):
                return Booked(
                    at, at + requirements.duration_s, found.consumptions, f"{app.name or app.id} ({app.user})", app.id
                )
    return None


def _tenures(cluster: SimulatedCell) -> list[tuple[float, Mapping[str, Resources]]]:
    ended = {app.id for id_ in cluster.changes.end for app in cluster.named(id_)}
    running = (app for app in cluster.applications.values() if app.consumptions and app.id not in ended)
    # One that is overdue still holds its room now.
    listed = [(max(_seconds(cluster, app.due), 1), app.consumptions) for app in running]
    return [*listed, *((allocated.duration_s, allocated.consumptions) for allocated in cluster.allocated)]


def _released(cluster: SimulatedCell, at: float) -> Mapping[str, Resources]:
    if (key := ("released", at, len(cluster.allocated))) not in cluster.memo:
        released: dict[str, Resources] = {}
        for end, consumptions in _tenures(cluster) if at else ():
            for pool, amount in consumptions.items() if end <= at else ():
                released[pool] = resources.add(released.get(pool, {}), amount)
        cluster.memo[key] = released
    found: Mapping[str, Resources] = cluster.memo[key]
    return found


def _seconds(cluster: SimulatedCell, moment: datetime | None) -> float:
    return (moment - cluster.snapshot.at).total_seconds() if moment else math.inf
