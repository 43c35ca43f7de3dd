"""Narrows the seats for one request: asked for, allowed, large enough, in service, under its caps, free now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import COMMON_RESOURCES, SLOTS
from scheduler_insight.domain.verdict import FunnelStep

from ..limits.instances import BOOKED, SLACK, Bar, Draw, Pool, Room, Scope, Seat, Stop
from .candidates import LASTING_BARS, Hall, only
from .reservations import ahead_of, room_from

# In the order that the scheduler tests them.
CAPS = (Cause.APP_COUNT_LIMIT, Cause.USER_LIMIT, Cause.QUEUE_LIMIT, Cause.PLACEMENT)


@dataclass(frozen=True, eq=False)
class Hindrance:
    """Like stops, and the seats that would serve but for them."""

    cause: Cause
    hall: Hall
    stops: Sequence[Stop] = ()
    seats: Sequence[Seat] = ()
    # False where it only narrows the choice, and something else decides.
    decisive: bool = True

    @cached_property
    def bars(self) -> list[Bar]:
        return [stop.what for stop in self.stops if isinstance(stop.what, Bar)]

    @cached_property
    def draws(self) -> list[Draw]:
        return [stop.what for stop in self.stops if isinstance(stop.what, Draw)]

    @cached_property
    def shared_draws(self) -> list[Draw]:
        """Those on a cap, or on what the whole cluster shares."""
        return [draw for draw in self.draws if draw.pool.cause or draw.pool.scope == Scope.CLUSTER]

    @cached_property
    def samples(self) -> list[Seat]:
        """One seat of each queue."""
        return list({seat.queue: seat for seat in self.seats or [s.seat for s in self.stops if s.seat]}.values())


def hindrances(hall: Hall) -> list[Hindrance]:
    """What waiting cannot cure comes first."""
    gates = [Hindrance(gate.cause, hall, [Stop(gate)]) for gate in hall.gates]
    hopeless = [found for found in gates if found.cause != Cause.HELD]
    held = [found for found in gates if found.cause == Cause.HELD and not found.bars[0].lifts_by_itself]
    waiting = [found for found in gates if found.bars[0].lifts_by_itself]
    if hopeless:
        return [*hopeless, *held, *waiting]
    never, unavailable, contention = hall.remembered(_among_seats)
    return [*never, *held, *unavailable, *waiting, *contention]


def _among_seats(hall: Hall) -> tuple[list[Hindrance], list[Hindrance], list[Hindrance]]:
    allowed = hall.without(Cause.PLACEMENT, *LASTING_BARS)
    if not hall.fits(allowed, hall.cap):
        return _never(hall, allowed), [], []
    up = hall.without(Cause.PLACEMENT, Cause.NODE_UNAVAILABLE, *LASTING_BARS)
    down = _bars(hall.roomy(allowed, hall.cap), Cause.NODE_UNAVAILABLE) if len(up) < len(allowed) else []
    if not hall.fits(up, hall.cap):
        return [], [Hindrance(Cause.NODE_UNAVAILABLE, hall, down, up)], _contention(hall, allowed)
    found = _contention(hall, up)
    if found and down and hall.fits(allowed, hall.free):
        found.append(Hindrance(Cause.NODE_UNAVAILABLE, hall, down, up, decisive=False))
    return [], [], found


def booked(hall: Hall) -> Hindrance | None:
    """For a request that nothing else stops."""
    if not (bookings := ahead_of(hall)):
        return None
    seats = [seat for seat in hall.seating.seats if not seat.bars]
    if hall.fits(seats, room := room_from(hall, 0, bookings)):
        return None
    short = {stop.what.pool.key for stop in hall.short(seats, room) if isinstance(stop.what, Draw)}
    stops = [
        Stop(Bar(Cause.OUTRANKED, BOOKED, b.title, offered=b.starts, holders=(b.application,) * bool(b.application)))
        for b in sorted(bookings, key=lambda b: b.starts)
        if b.starts < hall.seating.duration_s and not short.isdisjoint(b.draws)
    ]
    return Hindrance(Cause.OUTRANKED, hall, stops, seats) if stops else None


def funnel(hall: Hall) -> tuple[FunnelStep, ...]:
    up = hall.without(Cause.NODE_UNAVAILABLE)
    allowed = hall.without(Cause.NODE_UNAVAILABLE, Cause.PLACEMENT, *LASTING_BARS)
    plain = [seat for seat in allowed if not seat.bars]
    steps = {
        "in service in its queues": up,
        "allowed": allowed,
        "large enough": hall.roomy(allowed, only(hall.cap, _is_room)),
        "free now": hall.roomy(plain, only(hall.free, _is_room)),
    }
    counts = (FunnelStep(step, len({seat.node for seat in seats})) for step, seats in steps.items())
    return FunnelStep("all", len(hall.board.nodes)), *counts


def _is_room(pool: Pool) -> bool:
    return pool.cause is None


def _bars(seats: Sequence[Seat], *causes: Cause) -> list[Stop]:
    return [Stop(bar, seat) for seat in seats for bar in seat.bars if bar.cause in causes]


def _never(hall: Hall, allowed: list[Seat]) -> list[Hindrance]:
    asked = hall.without(Cause.PLACEMENT)
    but_for_access = hall.without(Cause.PLACEMENT, Cause.NEVER_FITS)
    if hall.fits(but_for_access, hall.cap):
        closed = _bars(hall.roomy(but_for_access, hall.cap), Cause.ACCESS_DENIED)
        return [Hindrance(Cause.ACCESS_DENIED, hall, closed)]
    kinds: dict[str, list[Stop]] = {}
    for stop in _bars(hall.roomy(asked, hall.cap) or asked, *LASTING_BARS):
        assert isinstance(stop.what, Bar)
        kinds.setdefault(stop.what.kind, []).append(stop)
    # The kind that rules out most seats says most.
    by_reach = sorted(kinds.values(), key=lambda stops: -len({stop.seat for stop in stops}))
    barred = [Hindrance(bar.cause, hall, stops) for stops in by_reach if isinstance(bar := stops[0].what, Bar)]
    if hall.fits(asked, hall.cap):
        return [*barred, *_too_small(hall, allowed, decisive=False)]
    return [*_too_small(hall, allowed or asked), *(() if allowed else barred)]


def _too_small(hall: Hall, seats: list[Seat], *, decisive: bool = True) -> Iterator[Hindrance]:
    for stops, near in _lacking(hall, seats, hall.cap):
        yield Hindrance(Cause.NEVER_FITS, hall, stops, near, decisive)


def _lacking(hall: Hall, seats: list[Seat], room: Room) -> list[tuple[list[Stop], list[Seat]]]:
    """For each kind of pool that is in the way: its stops, and the seats that have enough of all else, if any do."""
    kinds: dict[tuple[str, str], list[Stop]] = {}
    if hall.fits(seats, room):
        return []
    for stop in hall.short(seats, room) or hall.too_few_nodes(seats):
        assert isinstance(stop.what, Draw)
        kinds.setdefault(_kind(stop.what.pool), []).append(stop)

    def alone(kind: tuple[str, str]) -> bool:
        return not hall.fits(seats, only(room, lambda pool: _kind(pool) == kind))

    def near(kind: tuple[str, str]) -> list[Seat]:
        return hall.roomy(seats, only(room, lambda pool: _kind(pool) != kind))

    caps = [kind for kind in kinds if kind[0]]
    chosen = list(filter(alone, kinds)) or caps or list(filter(near, kinds)) or list(kinds)
    return [(kinds[kind], near(kind) or seats) for kind in chosen]


def _kind(pool: Pool) -> tuple[str, str]:
    return pool.title if pool.cause else "", pool.resource


def _contention(hall: Hall, seats: list[Seat]) -> list[Hindrance]:
    seats = hall.roomy(seats, hall.cap)
    measured = _bars(seats, Cause.NO_NODE_FITS)
    calm = [seat for seat in seats if not (seat.bars and any(b.cause == Cause.NO_NODE_FITS for b in seat.bars))]
    if hall.fits(calm, hall.free):
        return []
    found = [] if hall.fits(calm, hall.cap) else [Hindrance(Cause.NO_NODE_FITS, hall, measured)]
    seats, room = seats if found else calm, only(hall.free, _is_room)
    if hall.fits(seats, hall.free):
        return found
    # Where there is room, it is the caps on those seats that matter.
    has_room = hall.fits(seats, room)
    under_caps = only(hall.free, lambda pool: not _is_room(pool))
    capped = hall.roomy(seats, room) if has_room else seats
    full = hall.roomy(seats, under_caps) if has_room else seats
    lacking = [
        *((stops, capped) for stops, _ in _lacking(hall, capped, under_caps)),
        *((stops, full) for stops, _ in _lacking(hall, full, room)),
    ] or [(stops, seats) for stops, _ in _lacking(hall, seats, hall.free)]
    every = [Hindrance(Cause.AWAITING_RESOURCES, hall, *pair) for pair in lacking]
    caps = [replace(each, cause=cause) for each in every if (cause := each.draws[0].pool.cause)]
    lacks = [_no_room(each) for each in every if _is_room(each.draws[0].pool)]
    return [*sorted(caps, key=lambda each: CAPS.index(each.cause)), *sorted(lacks, key=_scarcity), *found]


def _no_room(found: Hindrance) -> Hindrance:
    hall, draws, seats = found.hall, found.draws, found.seats
    pool = draws[0].pool
    elsewhere = [s for s in hall.seating.seats if not s.bars or all(bar.cause == Cause.PLACEMENT for bar in s.bars)]
    if any(seat.bars for seat in elsewhere) and pool.unit in COMMON_RESOURCES:
        room = only(hall.free, _is_room)
        if hall.fits(elsewhere, room) and not hall.fits([seat for seat in elsewhere if not seat.bars], room):
            return replace(found, cause=Cause.PLACEMENT)
    in_sum = hall.supply(seats, pool.resource, hall.free).in_sum + SLACK >= hall.need(draws[0])
    cause = Cause.NO_NODE_FITS if in_sum or pool.unit not in COMMON_RESOURCES else Cause.CLUSTER_FULL
    return replace(found, cause=cause)


def _scarcity(found: Hindrance) -> tuple[bool, ...]:
    """What the whole cluster shares is tested first. A special resource says more than a lack of slots."""
    pools = [draw.pool for draw in found.draws]
    return (
        all(pool.scope != Scope.CLUSTER for pool in pools),
        pools[0].unit in COMMON_RESOURCES,
        found.cause != Cause.CLUSTER_FULL,
        pools[0].unit != SLOTS,
    )
