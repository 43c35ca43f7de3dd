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
from ..limits.instances import Pool, Room, Seated, fit
from ..limits.policy import GridEnginePolicy
from .candidates import Hall


class Booked(NamedTuple):
    """Its times are in seconds from the snapshot."""

    starts: float
    ends: float
    draws: Mapping[str, Resources]
    title: str
    application: str = ""


def seat(hall: Hall) -> Seated | None:
    """What the request would be given now: the most units that there is room for."""
    seating = hall.seating
    if hall.gates or not fit(seating, seating.open_nodes, hall.free):
        return None
    room = room_from(hall, 0, ahead_of(hall))
    return next(
        filter(None, (fit(seating, seating.open_nodes, room, units) for units in reversed(seating.sizes))), None
    )


def ahead_of(hall: Hall) -> list[Booked]:
    board, policy = hall.board, hall.policy
    rank = policy.rank(board, hall.app)
    return [
        booked
        for booked in _bookings(board, policy)
        if not booked.application or policy.rank(board, board.applications[booked.application]) < rank
    ]


def room_from(hall: Hall, start: float, bookings: Sequence[Booked]) -> Room:
    """The least that is free of each pool for as long as the request would run."""
    if not (start or bookings):
        return hall.free
    moments = {start, *(b.starts for b in bookings if start < b.starts < start + hall.seating.duration_s)}
    states = [(_released(hall.board, at), [b.draws for b in bookings if b.starts <= at < b.ends]) for at in moments]

    def room(pool: Pool) -> float:
        def amount(draws: Mapping[str, Resources]) -> float:
            return draws.get(pool.key, {}).get(pool.unit, 0)

        if pool.unit == JOBS:
            return hall.free(pool)
        return hall.free(pool) + min(amount(released) - sum(map(amount, booked)) for released, booked in states)

    return room


def _bookings(board: SimulatedCell, policy: GridEnginePolicy) -> list[Booked]:
    if (key := ("bookings", len(board.seated))) not in board.memo:
        bookings = [
            Booked(_seconds(board, b.starts), _seconds(board, b.ends), b.draws, b.title)
            for b in board.snapshot.bookings
        ]
        for app in policy.bookers(board):
            bookings += filter(None, [_earliest(Hall(board, policy, app, board.pending[app.id][0]), bookings)])
        board.memo[key] = bookings
    found: list[Booked] = board.memo[key]
    return found


def _earliest(hall: Hall, before: Sequence[Booked]) -> Booked | None:
    """Nothing is booked behind work that has no end."""
    seating, app = hall.seating, hall.app

    def seated(at: float) -> Seated | None:
        return fit(seating, seating.open_nodes, room_from(hall, at, before))

    if hall.gates:
        return None
    moments = sorted({0, *(end for end, _ in _tenures(hall.board)), *(b.ends for b in before)} - {math.inf})
    # A job can fit, then run into a later booking, then fit again. Room only grows while it meets no further booking.
    for _, group in groupby(moments, lambda at: sum(b.starts < at + seating.duration_s for b in before)):
        starts = list(group)
        if seated(starts[-1]):
            at = starts[bisect_left(starts, True, hi=len(starts) - 1, key=lambda at: seated(at) is not None)]
            if found := seated(at):
                return Booked(at, at + seating.duration_s, found.draws, f"{app.name or app.id} ({app.user})", app.id)
    return None


def _tenures(board: SimulatedCell) -> list[tuple[float, Mapping[str, Resources]]]:
    ended = {app.id for id_ in board.changes.end for app in board.named(id_)}
    running = (app for app in board.applications.values() if app.draws and app.id not in ended)
    # One that is overdue still holds its room now.
    listed = [(max(_seconds(board, app.due), 1), app.draws) for app in running]
    return [*listed, *((seated.duration_s, seated.draws) for seated in board.seated)]


def _released(board: SimulatedCell, at: float) -> Mapping[str, Resources]:
    if (key := ("released", at, len(board.seated))) not in board.memo:
        released: dict[str, Resources] = {}
        for end, draws in _tenures(board) if at else ():
            for pool, amount in draws.items() if end <= at else ():
                released[pool] = resources.add(released.get(pool, {}), amount)
        board.memo[key] = released
    found: Mapping[str, Resources] = board.memo[key]
    return found


def _seconds(board: SimulatedCell, moment: datetime | None) -> float:
    return (moment - board.snapshot.at).total_seconds() if moment else math.inf
