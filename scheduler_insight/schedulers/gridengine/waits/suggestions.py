"""For the search for a fix: what to try next for a request that has no seat, the most promising first."""

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.explain.plans import Adjustment

from ..limits.instances import Bar, Draw, Scope, Seat, Stop, by_node
from .candidates import LASTING_BARS, Hall
from .obstacles import booked
from .reservations import ahead_of, room_from

MOST_NODES = 8


def adjustments(hall: Hall) -> list[Adjustment]:
    """A queue that is closed to the request is not opened to it while others would serve."""
    seats, policy = _nearest(hall, list(hall.seating.seats)), hall.policy
    allowed = set(hall.without(Cause.PLACEMENT, *LASTING_BARS))
    fitting = hall.fits([seat for seat in seats if seat in allowed], hall.cap)
    near = [seat for seat in seats if seat in allowed] if fitting else seats
    found = policy.remedies(hall.board, hall.app, [*map(Stop, hall.gates), *_stops(hall, near), *_booked(hall)])
    others = [Stop(bar, seat) for seat in seats if fitting and seat not in allowed for bar in seat.bars]
    titles = {remedy.title for remedy in found}
    return [
        *found,
        *(r for r in policy.remedies(hall.board, hall.app, others) if r.of_request and r.title not in titles),
    ]


def holders(hall: Hall) -> list[str]:
    found = [id_ for gate in hall.gates for id_ in gate.holders]
    seats = [seat for seat in hall.seating.seats if not seat.bars]
    found += [id_ for stop in _booked(hall) if isinstance(stop.what, Bar) for id_ in stop.what.holders]
    room = room_from(hall, 0, ahead_of(hall)) if hall.fits(seats, hall.free) else hall.free
    if hall.fits(seats, room) or not hall.fits(seats, hall.cap):
        return found
    nodes = by_node(_nearest(hall, hall.roomy(seats, hall.cap)))
    # A request that spreads is helped by an ending anywhere.
    for group in nodes[:MOST_NODES] if hall.seating.per_node else [[seat for node in nodes for seat in node]]:
        relief: dict[str, float] = {}
        for stop in hall.short(group, room):
            draw = stop.what
            assert isinstance(draw, Draw)
            for id_, held in hall.board.holders(Account(draw.pool.key)).items():
                relief[id_] = relief.get(id_, 0) + min(held.get(draw.pool.unit, 0) / hall.need(draw), 1)
        found += sorted(relief, key=lambda id_: (-relief[id_], len(id_), id_))
    return list(dict.fromkeys(found))


def _stops(hall: Hall, seats: list[Seat]) -> list[Stop]:
    if hall.fits([seat for seat in seats if not seat.bars], hall.free):
        return []
    best = {seat for node in by_node(seats)[:MOST_NODES] for seat in node}
    stops = [
        stop
        for seat in seats
        for stop in (*(Stop(bar, seat) for bar in seat.bars), *hall.short([seat] * (seat in best), hall.free))
    ]
    return [*stops, *(hall.too_few_nodes(seats[:1]) if isinstance(hall.seating.per_node, int) else ())]


def _booked(hall: Hall) -> list[Stop]:
    found = booked(hall) if hall.fits([seat for seat in hall.seating.seats if not seat.bars], hall.free) else None
    return list(found.stops) if found else []


def _nearest(hall: Hall, seats: list[Seat]) -> list[Seat]:
    def distance(seat: Seat) -> tuple[float, ...]:
        local = [draw for draw in seat.draws if draw.pool.scope != Scope.CLUSTER or draw.pool.cause]
        missing = [1 - hall.free(draw.pool) / hall.need_on_a_node(draw) for draw in local]
        lasting = sum(bar.cause in (Cause.PLACEMENT, *LASTING_BARS) for bar in seat.bars)
        too_small = sum(hall.cap(draw.pool) < hall.need_on_a_node(draw) for draw in local)
        absent = sum(not hall.cap(draw.pool) for draw in local)
        return absent, lasting + too_small, len(seat.bars) + sum(part for part in missing if part > 0)

    return sorted(seats, key=distance)
