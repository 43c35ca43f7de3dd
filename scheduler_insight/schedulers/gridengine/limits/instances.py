"""Queue instances, and whether a request fits them.

An exclusion rules an instance out. A job that takes slots there consumes from pools, which may belong to the instance,
its host, the cluster or a quota. A parallel job spreads its slots over many instances.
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
# The kind of exclusion that stands for room which is booked. It offers the seconds until the booking starts.
BOOKED = "booked"


class Scope(IntEnum):
    INSTANCE = 1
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


class Consumption(NamedTuple):
    pool: Pool
    amount: float
    per: Literal["unit", "node", "request"] = "unit"


@dataclass(frozen=True, eq=False)
class Exclusion:
    """`PLACEMENT` marks a queue instance that the request itself rules out, and `NO_NODE_FITS` a measured value."""

    cause: Cause
    # What kind of exclusion it is, for the policy to find its remedy by. Exclusions of one kind are told together.
    kind: str
    # A sentence without its full stop. `{instances}` stands for those that have the exclusion.
    text: str
    facts: Facts = field(default_factory=dict)
    setting: str = ""
    # Of several exclusions of one kind, the one that offers most is the nearest miss.
    offered: float = 0
    # It lifts once all of these have ended.
    holders: tuple[str, ...] = ()
    lifts_by_itself: bool = False


class QueueInstance(Struct, frozen=True, eq=False):
    id: str
    node: str
    queue: str
    exclusions: tuple[Exclusion, ...]
    consumptions: tuple[Consumption, ...]


@dataclass(frozen=True, eq=False)
class Requirements:
    """All that decides where one request can go, whatever is in use."""

    # In the order that the scheduler tries them. Requests of many users may share the list.
    common: Sequence[QueueInstance]
    # Exclusions of the whole job.
    job_exclusions: Sequence[Exclusion] = ()
    # The counts of units that it would take, from the least.
    sizes: Sequence[int] = (1,)
    # Each node takes exactly this many units, or all of them. None for any spread.
    per_node: int | Literal["all"] | None = "all"
    duration_s: float = math.inf
    facts: Facts = field(default_factory=dict)
    # By queue: the caps that this request consumes from as well, in any of its queue instances.
    own: Mapping[str, tuple[Consumption, ...]] = field(default_factory=dict)
    # Where this is for one part of the request only: a sentence that says which.
    part: str = ""

    @cached_property
    def instances(self) -> Sequence[QueueInstance]:
        if not self.own:
            return self.common
        return [
            QueueInstance(one.id, one.node, one.queue, one.exclusions, one.consumptions + self.own[one.queue])
            for one in self.common
        ]

    @property
    def units(self) -> int:
        return self.sizes[0]

    @property
    def least_on_a_node(self) -> int:
        return self.units if self.per_node == "all" else self.per_node or 1

    @cached_property
    def open_nodes(self) -> list[list[QueueInstance]]:
        return by_node(instance for instance in self.instances if not instance.exclusions)


class Allocation(NamedTuple):
    consumptions: Mapping[str, Resources]
    duration_s: float


class Obstacle(NamedTuple):
    """One thing in the way, with the queue instance where it is. The job's own exclusions have none."""

    what: Exclusion | Consumption
    instance: QueueInstance | None = None


Room = Callable[[Pool], float]


def by_node(instances: Iterable[QueueInstance]) -> list[list[QueueInstance]]:
    nodes: dict[str, list[QueueInstance]] = {}
    for instance in instances:
        nodes.setdefault(instance.node, []).append(instance)
    return list(nodes.values())


def fit(
    requirements: Requirements, nodes: Sequence[Sequence[QueueInstance]], room: Room, units: int = 0
) -> Allocation | None:
    """What the request would consume from the first of these queue instances that can take it."""
    left = units = units or requirements.units
    exactly = units if requirements.per_node == "all" else requirements.per_node
    taken: Mapping[Pool, float] = {}
    line = list(nodes)
    for index, instances in enumerate(line):
        got, consumed = take(instances, min(exactly or left, left), room, taken, leads=left == units)
        if got and exactly in (None, got):
            taken, left = consumed, left - got
            if not left:
                return Allocation(
                    {pool.key: {pool.unit: amount} for pool, amount in taken.items()}, requirements.duration_s
                )
        elif left == units != exactly and index < len(nodes):
            # A node that cannot lead the request may still follow another.
            line.append(instances)
    return None


def take(
    instances: Sequence[QueueInstance], wanted: int, room: Room, before: Mapping[Pool, float], *, leads: bool = True
) -> tuple[int, Mapping[Pool, float]]:
    """How many units one node can take, and what the request has consumed by then."""
    got, consumed = 0, before
    for instance in instances:
        count = wanted - got
        due = instance.consumptions
        if got or not leads:
            due = tuple(
                consumption
                for consumption in due
                if consumption.per == "unit" or (consumption.per == "node" and not got)
            )
        for pool, amount, per in due:
            if (free := room(pool) - consumed.get(pool, 0) + SLACK) < amount:
                count = 0
                break
            if per == "unit" and free < amount * count:
                count = int(free // amount)
        if count:
            got += count
            consumed = {
                **consumed,
                **{p: consumed.get(p, 0) + a * (count if per == "unit" else 1) for p, a, per in due},
            }
        if got == wanted:
            break
    return got, consumed
