"""One request's seats on one board, with what is free at each."""

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, TypeVar

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import SLOTS
from scheduler_insight.domain.snapshot import Application, Request

from ..limits.cluster import SimulatedCell
from ..limits.instances import SLACK, Bar, Draw, Pool, Room, Scope, Seat, Stop, by_node, fit, take
from ..limits.policy import GridEnginePolicy

T = TypeVar("T")

LASTING_BARS = (Cause.NEVER_FITS, Cause.ACCESS_DENIED)


class Supply(NamedTuple):
    """Of one resource, on some seats."""

    in_sum: float
    most_on_a_node: float
    nodes_with_some: int


class Hall:
    def __init__(self, board: SimulatedCell, policy: GridEnginePolicy, app: Application, request: Request) -> None:
        self.board = board
        self.policy = policy
        self.app = app
        self.seating = policy.seating(board, app, request)
        self._caps = policy.caps(board)

    @property
    def gates(self) -> list[Bar]:
        ended = set(self.board.changes.end)
        return [gate for gate in self.seating.gates if not gate.holders or not ended.issuperset(gate.holders)]

    def remembered(self, work: Callable[["Hall"], T]) -> T:
        """For work that heeds neither gates nor time. Requests with the same seats and binding caps share it."""
        seating = self.seating
        # A cap with room for the whole request cannot be in its way.
        binding = {
            (pool, amount, per)
            for pool, amount, per in {draw for draws in seating.own.values() for draw in draws}
            if min(self.cap(pool), self.free(pool)) < amount * seating.units
        }
        own = {q: tuple(filter(binding.__contains__, draws)) for q, draws in seating.own.items()} if binding else {}
        if (
            key := (work, id(seating.common), seating.units, seating.per_node, *own.items())
        ) not in self.board.use_memo:
            hall = copy(self)
            hall.seating = replace(seating, own=own)
            # Holding on to the seats keeps their id from being used again.
            self.board.use_memo[key] = work(hall), seating.common
        result: T = self.board.use_memo[key][0]
        return result

    def cap(self, pool: Pool) -> float:
        return self._caps.get(pool.setting, pool.cap)

    def used(self, pool: Pool) -> float:
        return self.board.used(Account(pool.key)).get(pool.unit, 0)

    def free(self, pool: Pool) -> float:
        free: float | None = self.board.use_memo.get(pool)
        if free is None:
            free = self.board.use_memo[pool] = self.cap(pool) - self.used(pool)
        return free

    def without(self, *causes: Cause) -> list[Seat]:
        """The seats that have no bar of these causes."""
        return [
            seat for seat in self.seating.seats if not (seat.bars and any(bar.cause in causes for bar in seat.bars))
        ]

    def fits(self, seats: Iterable[Seat], room: Room) -> bool:
        return fit(self.seating, by_node(seats), room) is not None

    def roomy(self, seats: Iterable[Seat], room: Room) -> list[Seat]:
        """Those on nodes that have room for the least that the request puts on one."""
        least, alone = self.seating.least_on_a_node, self.seating.per_node == "all"

        def takes_one(seat: Seat) -> bool:
            for pool, amount, per in seat.draws:
                if (alone or per != "request") and room(pool) + SLACK < amount:
                    return False
            return True

        usable = list(filter(takes_one, seats))
        if least == 1:
            return usable
        return [
            seat for node in by_node(usable) if take(node, least, room, {}, leads=alone)[0] == least for seat in node
        ]

    def need(self, draw: Draw) -> float:
        """Of the whole request."""
        nodes = self.seating.units // self.seating.least_on_a_node if self.seating.per_node else 1
        return draw.amount * {"unit": self.seating.units, "node": nodes, "request": 1}[draw.per]

    def need_on_a_node(self, draw: Draw) -> float:
        return draw.amount * (self.seating.least_on_a_node if draw.per == "unit" else 1)

    def short(self, seats: Iterable[Seat], room: Room) -> list[Stop]:
        """Each pool that cannot give all that the request might take from it."""
        spread = self.seating.per_node is None
        found: dict[Pool, Stop] = {}
        for seat in seats:
            for draw in seat.draws:
                if (pool := draw.pool) not in found:
                    whole = spread or pool.scope == Scope.CLUSTER
                    if room(pool) + SLACK < (self.need(draw) if whole else self.need_on_a_node(draw)):
                        found[pool] = Stop(draw, seat)
        return list(found.values())

    def too_few_nodes(self, seats: Iterable[Seat]) -> list[Stop]:
        """Where no pool is short by itself, the units are."""
        return [Stop(d, seat) for seat in seats for d in seat.draws if d.pool.unit == SLOTS and not d.pool.cause]

    def supply(self, seats: Sequence[Seat], resource: str, room: Room) -> Supply:
        """`room` is `cap` or `free`. The answer is the same for all who ask about these seats."""
        if (key := (room.__name__, resource, *[seat.id for seat in seats])) not in self.board.use_memo:
            self.board.use_memo[key] = self._supply(seats, resource, room)
        found: Supply = self.board.use_memo[key]
        return found

    def _supply(self, seats: Sequence[Seat], resource: str, room: Room) -> Supply:
        def least(seat: Seat, scope: Scope) -> float:
            found = math.inf
            for pool, _, _ in seat.draws:
                if pool.scope == scope and pool.resource == resource and pool.cause is None:
                    found = min(found, room(pool))
            return max(found, 0)

        shared = least(seats[0], Scope.CLUSTER) if seats else 0
        nodes = [
            min(sum(least(seat, Scope.SEAT) for seat in node), least(node[0], Scope.NODE), shared)
            for node in by_node(seats)
        ]
        return Supply(min(sum(nodes), shared), max(nodes, default=0), sum(amount > SLACK for amount in nodes))


def only(room: Room, counts: Callable[[Pool], bool]) -> Room:
    """As if every other pool had no end."""
    return lambda pool: room(pool) if counts(pool) else math.inf
