"""The queue instances that one request could use, with what is free at each."""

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
from ..limits.instances import (
    SLACK,
    Consumption,
    Exclusion,
    Obstacle,
    Pool,
    QueueInstance,
    Room,
    Scope,
    by_node,
    fit,
    take,
)
from ..limits.policy import GridEnginePolicy

T = TypeVar("T")

LASTING_EXCLUSIONS = (Cause.NEVER_FITS, Cause.ACCESS_DENIED)


class Supply(NamedTuple):
    """Of one resource, on some queue instances."""

    in_sum: float
    most_on_a_node: float
    nodes_with_some: int


class Candidates:
    def __init__(self, cluster: SimulatedCell, policy: GridEnginePolicy, app: Application, request: Request) -> None:
        self.cluster = cluster
        self.policy = policy
        self.app = app
        self.requirements = policy.requirements(cluster, app, request)
        self._caps = policy.caps(cluster)

    @property
    def job_exclusions(self) -> list[Exclusion]:
        ended = set(self.cluster.changes.end)
        return [
            job_exclusion
            for job_exclusion in self.requirements.job_exclusions
            if not job_exclusion.holders or not ended.issuperset(job_exclusion.holders)
        ]

    def remembered(self, work: Callable[["Candidates"], T]) -> T:
        """Does the work once for requests with the same instances and binding caps. It must ignore holds and time."""
        requirements = self.requirements
        # A cap with room for the whole request cannot be in its way.
        binding = {
            (pool, amount, per)
            for pool, amount, per in {
                consumption for consumptions in requirements.own.values() for consumption in consumptions
            }
            if min(self.cap(pool), self.free(pool)) < amount * requirements.units
        }
        own = (
            {q: tuple(filter(binding.__contains__, consumptions)) for q, consumptions in requirements.own.items()}
            if binding
            else {}
        )
        if (
            key := (work, id(requirements.common), requirements.units, requirements.per_node, *own.items())
        ) not in self.cluster.until_next_grant:
            candidates = copy(self)
            candidates.requirements = replace(requirements, own=own)
            # The list is kept alive, so that its id is not used again.
            self.cluster.until_next_grant[key] = work(candidates), requirements.common
        result: T = self.cluster.until_next_grant[key][0]
        return result

    def cap(self, pool: Pool) -> float:
        return self._caps.get(pool.setting, pool.cap)

    def used(self, pool: Pool) -> float:
        return self.cluster.used(Account(pool.key)).get(pool.unit, 0)

    def free(self, pool: Pool) -> float:
        free: float | None = self.cluster.until_next_grant.get(pool)
        if free is None:
            free = self.cluster.until_next_grant[pool] = self.cap(pool) - self.used(pool)
        return free

    def without(self, *causes: Cause) -> list[QueueInstance]:
        """The queue instances that have no exclusion of these causes."""
        return [
            instance
            for instance in self.requirements.instances
            if not (instance.exclusions and any(exclusion.cause in causes for exclusion in instance.exclusions))
        ]

    def fits(self, instances: Iterable[QueueInstance], room: Room) -> bool:
        return fit(self.requirements, by_node(instances), room) is not None

    def roomy(self, instances: Iterable[QueueInstance], room: Room) -> list[QueueInstance]:
        """Those on nodes that have room for the least that the request puts on one."""
        least, alone = self.requirements.least_on_a_node, self.requirements.per_node == "all"

        def takes_one(instance: QueueInstance) -> bool:
            for pool, amount, per in instance.consumptions:
                if (alone or per != "request") and room(pool) + SLACK < amount:
                    return False
            return True

        usable = list(filter(takes_one, instances))
        if least == 1:
            return usable
        return [
            instance
            for node in by_node(usable)
            if take(node, least, room, {}, leads=alone)[0] == least
            for instance in node
        ]

    def need(self, consumption: Consumption) -> float:
        """Of the whole request."""
        nodes = self.requirements.units // self.requirements.least_on_a_node if self.requirements.per_node else 1
        return consumption.amount * {"unit": self.requirements.units, "node": nodes, "request": 1}[consumption.per]

    def need_on_a_node(self, consumption: Consumption) -> float:
        return consumption.amount * (self.requirements.least_on_a_node if consumption.per == "unit" else 1)

    def short(self, instances: Iterable[QueueInstance], room: Room) -> list[Obstacle]:
        """Each pool that cannot give all that the request might take from it."""
        spread = self.requirements.per_node is None
        found: dict[Pool, Obstacle] = {}
        for instance in instances:
            for consumption in instance.consumptions:
                if (pool := consumption.pool) not in found:
                    whole = spread or pool.scope == Scope.CLUSTER
                    if room(pool) + SLACK < (self.need(consumption) if whole else self.need_on_a_node(consumption)):
                        found[pool] = Obstacle(consumption, instance)
        return list(found.values())

    def too_few_nodes(self, instances: Iterable[QueueInstance]) -> list[Obstacle]:
        """Where no pool is short by itself, the units are."""
        return [
            Obstacle(use, instance)
            for instance in instances
            for use in instance.consumptions
            if use.pool.unit == SLOTS and not use.pool.cause
        ]

    def supply(self, instances: Sequence[QueueInstance], resource: str, room: Room) -> Supply:
        """`room` is `cap` or `free`. The answer is the same for all who ask about these queue instances."""
        if (
            key := (room.__name__, resource, *[instance.id for instance in instances])
        ) not in self.cluster.until_next_grant:
            self.cluster.until_next_grant[key] = self._supply(instances, resource, room)
        found: Supply = self.cluster.until_next_grant[key]
        return found

    def _supply(self, instances: Sequence[QueueInstance], resource: str, room: Room) -> Supply:
        def least(instance: QueueInstance, scope: Scope) -> float:
            found = math.inf
            for pool, _, _ in instance.consumptions:
                if pool.scope == scope and pool.resource == resource and pool.cause is None:
                    found = min(found, room(pool))
            return max(found, 0)

        shared = least(instances[0], Scope.CLUSTER) if instances else 0
        nodes = [
            min(sum(least(instance, Scope.INSTANCE) for instance in node), least(node[0], Scope.NODE), shared)
            for node in by_node(instances)
        ]
        return Supply(min(sum(nodes), shared), max(nodes, default=0), sum(amount > SLACK for amount in nodes))


def only(room: Room, counts: Callable[[Pool], bool]) -> Room:
    """As if every other pool had no end."""
    return lambda pool: room(pool) if counts(pool) else math.inf
