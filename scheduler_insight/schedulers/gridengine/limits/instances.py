"""Placement for schedulers where a request needs more than room on one node.

A seat is one queue on one node. Bars rule a seat out. A request that takes a seat draws on pools, which may belong to
the seat, its node, the cluster or a quota, and a parallel request spreads its units over many seats.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Facts

# Amounts of memory are fractions of a megabyte, and add up with rounding errors.
SLACK = 1e-6
# The kind of bar that stands for room which is booked. It offers the seconds until the booking starts.
BOOKED = "booked"


class Scope(IntEnum):
    SEAT = 1
    NODE = 2
    CLUSTER = 3


@dataclass(frozen=True, eq=False)
class Pool:
    key: str
    # The scheduler's name for the resource, and ours for what it is counted in.
    resource: str
    unit: str
    cap: float
    scope: Scope
    title: str
    setting: str = ""
    # What a wait for it is called. None where it is plain room.
    cause: Cause | None = None
    # Completes "<title> allows <cap> ...".
    purpose: str = ""
    facts: Facts = field(default_factory=dict)
    # Stands in for the numbers, where those would mean nothing to a reader.
    when_short: str = ""


class Draw(NamedTuple):
    pool: Pool
    amount: float
    per: Literal["unit", "node", "request"] = "unit"


@dataclass(frozen=True, eq=False)
class Bar:
    """`PLACEMENT` marks a seat that the request itself rules out, and `NO_NODE_FITS` a measured value."""

    cause: Cause
    # What kind of bar it is, for the policy to find its remedy by. Bars of one kind are told together.
    kind: str
    # A sentence without its full stop. `{seats}` stands for those that have the bar.
    text: str
    facts: Facts = field(default_factory=dict)
    setting: str = ""
    # Of several bars of one kind, the one that offers most is the nearest miss.
    offered: float = 0
    # It lifts once all of these have ended.
    holders: tuple[str, ...] = ()
    lifts_by_itself: bool = False


class Seat(Struct, frozen=True, eq=False):
    id: str
    node: str
    queue: str
    bars: tuple[Bar, ...]
    draws: tuple[Draw, ...]


@dataclass(frozen=True, eq=False)
class Seating:
    """All that decides where one request can go, whatever is in use."""

    # In the order that the scheduler tries them. Requests of many users may share the list.
    common: Sequence[Seat]
    # Bars on the request as a whole.
    gates: Sequence[Bar] = ()
    # The counts of units that it would take, from the least.
    sizes: Sequence[int] = (1,)
    # Each node takes exactly this many units, or all of them. None for any spread.
    per_node: int | Literal["all"] | None = "all"
    duration_s: float = math.inf
    facts: Facts = field(default_factory=dict)
    # By queue: the caps that this request draws on as well, in any of its seats.
    own: Mapping[str, tuple[Draw, ...]] = field(default_factory=dict)
    # Where this is for one part of the request only: a sentence that says which.
    part: str = ""

    @cached_property
    def seats(self) -> Sequence[Seat]:
        if not self.own:
            return self.common
        return [Seat(s.id, s.node, s.queue, s.bars, s.draws + self.own[s.queue]) for s in self.common]

    @property
    def units(self) -> int:
        return self.sizes[0]

    @property
    def least_on_a_node(self) -> int:
        return self.units if self.per_node == "all" else self.per_node or 1

    @cached_property
    def open_nodes(self) -> list[list[Seat]]:
        return by_node(seat for seat in self.seats if not seat.bars)


class Seated(NamedTuple):
    draws: Mapping[str, Resources]
    duration_s: float


class Stop(NamedTuple):
    """One thing in the way, with the seat where it is. A gate has no seat."""

    what: Bar | Draw
    seat: Seat | None = None


Room = Callable[[Pool], float]


def by_node(seats: Iterable[Seat]) -> list[list[Seat]]:
    nodes: dict[str, list[Seat]] = {}
    for seat in seats:
        nodes.setdefault(seat.node, []).append(seat)
    return list(nodes.values())


def fit(seating: Seating, nodes: Sequence[Sequence[Seat]], room: Room, units: int = 0) -> Seated | None:
    """What the request would draw from the first of these seats that can take it."""
    left = units = units or seating.units
    exactly = units if seating.per_node == "all" else seating.per_node
    taken: Mapping[Pool, float] = {}
    line = list(nodes)
    for index, seats in enumerate(line):
        got, drawn = take(seats, min(exactly or left, left), room, taken, leads=left == units)
        if got and exactly in (None, got):
            taken, left = drawn, left - got
            if not left:
                return Seated({pool.key: {pool.unit: amount} for pool, amount in taken.items()}, seating.duration_s)
        elif left == units != exactly and index < len(nodes):
            # A node that cannot lead the request may still follow another.
            line.append(seats)
    return None


def take(
    seats: Sequence[Seat], wanted: int, room: Room, before: Mapping[Pool, float], *, leads: bool = True
) -> tuple[int, Mapping[Pool, float]]:
    """How many units one node can take, and what the request has drawn by then."""
    got, drawn = 0, before
    for seat in seats:
        count = wanted - got
        due = seat.draws
        if got or not leads:
            due = tuple(draw for draw in due if draw.per == "unit" or (draw.per == "node" and not got))
        for pool, amount, per in due:
            if (free := room(pool) - drawn.get(pool, 0) + SLACK) < amount:
                count = 0
                break
            if per == "unit" and free < amount * count:
                count = int(free // amount)
        if count:
            got += count
            drawn = {**drawn, **{p: drawn.get(p, 0) + a * (count if per == "unit" else 1) for p, a, per in due}}
        if got == wanted:
            break
    return got, drawn
