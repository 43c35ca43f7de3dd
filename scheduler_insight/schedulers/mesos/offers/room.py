"""What the allocator could offer to one framework in one role, and what would have to give for it to offer more."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from functools import cached_property

from scheduler_insight.domain import regex, resources
from scheduler_insight.domain.resources import GPUS, MEMORY, Resources
from scheduler_insight.domain.snapshot import Node, Snapshot

from ..holdings import take
from ..notes import SAT_ON_AFTER, UNRESERVED, AgentNote, OfferNote, RoleNote, lineage, notes_of
from ..payload import CPUS, our_name, rounded

# No task runs on less of either.
LEAST: Resources = {CPUS: 0.01, MEMORY: 32}
QUANTITY = regex.compile(r"([\w-]+):(\d+(?:\.\d+)?)")


class Obstacle(Enum):
    """Where lifting either of two would do, the earlier is named."""

    OFFERS = auto()
    LIMIT = auto()
    HEADROOM = auto()
    RESERVED = auto()
    INELIGIBLE = auto()
    DOWN = auto()
    MINIMUM = auto()


@dataclass(frozen=True)
class ListedAgent:
    """An agent. Its id is empty once the master no longer lists it."""

    id: str
    node: Node
    note: AgentNote


class AgentPool:
    """What is the same for all frameworks."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.notes = notes_of(snapshot)
        self.places = [ListedAgent(id_, snapshot.nodes[note.node], note) for id_, note in self.notes.agents.items()]
        listed = {place.node.id for place in self.places}
        self.places += [
            ListedAgent("", node, AgentNote(node=node.id, idle={UNRESERVED: node.total}))
            for node in snapshot.nodes.values()
            if node.id not in listed
        ]
        self.places.sort(key=lambda place: place.node.id)
        self.offers = [(id_, offer) for id_, note in self.notes.frameworks.items() for offer in note.offers]
        self.minima = [
            {our_name(name): float(amount) for name, amount in QUANTITY.findall(choice)}
            for choice in snapshot.settings.get("--min_allocatable_resources", "").split("|")
        ]
        self.unmet = {
            name: unmet
            for name, role in self.notes.roles.items()
            if (unmet := rounded(resources.subtract(role.guarantee, role.consumed)))
        }
        self.unreserved = resources.total(place.note.idle.get(UNRESERVED, {}) for place in self.places if place.id)
        self.not_full = [
            p for p in self.places if resources.fits(LEAST, rounded(resources.total(p.note.idle.values())))
        ]
        self._rooms: dict[tuple[object, ...], RoleOffers] = {}

    def room(self, framework: str, role: str, age: timedelta = SAT_ON_AFTER, least: Resources = LEAST) -> "RoleOffers":
        """Without what others have had on offer for that long. A younger offer will be answered in a moment."""
        capabilities = self.notes.frameworks[framework].capabilities
        key = (role, capabilities, age, *least.values(), framework if self.notes.frameworks[framework].offers else "")
        if key not in self._rooms:
            withheld = [(id_, o) for id_, o in self.offers if id_ != framework and self.snapshot.at - o.since >= age]
            self._rooms[key] = RoleOffers(self, role, capabilities, withheld, least)
        return self._rooms[key]


class RoleOffers:
    """The same for all frameworks of one role and the same capabilities."""

    def __init__(
        self,
        pool: AgentPool,
        role: str,
        capabilities: tuple[str, ...],
        withheld: list[tuple[str, OfferNote]],
        least: Resources,
    ) -> None:
        self.pool = pool
        self.role = role
        self.least = least
        self.capabilities = capabilities
        self.quota = pool.notes.roles.get(role, RoleNote())
        self.withheld = withheld
        self._own_pools = set(lineage(role)) - {UNRESERVED}

    @cached_property
    def offers(self) -> list[Resources]:
        """What it could be offered now, by each agent that has enough for a task."""
        return [offer for _, offer in self.serving(())]

    @cached_property
    def obstacles(self) -> list[Obstacle] | None:
        """A least set that keeps every agent from it. None if the agents are too full, whatever is lifted."""
        if self.offers:
            return []
        lifted = list(Obstacle)
        if not self.usable(lifted):
            return None
        for obstacle in reversed(Obstacle):
            if self.usable(without := [other for other in lifted if other != obstacle]):
                lifted = without
        return lifted

    def usable(self, lifted: Collection[Obstacle]) -> bool:
        return next(self.serving(lifted), None) is not None

    def serving(self, lifted: Collection[Obstacle]) -> Iterator[tuple[ListedAgent, Resources]]:
        minima = [{}] if Obstacle.MINIMUM in lifted else self.pool.minima
        for place, offer in self.offerable(lifted, self.pool.not_full):
            if resources.fits(self.least, offer) and any(resources.fits(least, offer) for least in minima):
                yield place, offer

    def offerable(
        self, lifted: Collection[Obstacle], among: Iterable[ListedAgent] | None = None
    ) -> Iterator[tuple[ListedAgent, Resources]]:
        allowance = self.allowance(lifted)
        for place in self.pool.places if among is None else among:
            if (place.node.up or Obstacle.DOWN in lifted) and (Obstacle.INELIGIBLE in lifted or not self.lacks(place)):
                pools = self._pools(place, lifted)
                open_to_all = resources.total(
                    idle
                    for pool, idle in pools.items()
                    if pool == UNRESERVED or (Obstacle.RESERVED in lifted and pool not in self._own_pools)
                )
                own = resources.total(pools.get(pool, {}) for pool in self._own_pools)
                yield place, rounded(resources.add(resources.least(open_to_all, allowance), own))

    def lacks(self, place: ListedAgent) -> str:
        """The capability without which the agent is passed over."""
        has, agent = self.capabilities, place.note.capabilities
        filtered = self.pool.snapshot.settings.get("--filter_gpu_resources") != "false"
        needs = {
            "GPU_RESOURCES": filtered and place.node.total.get(GPUS) and "GPU_RESOURCES" not in has,
            "REGION_AWARE": place.note.remote and "REGION_AWARE" not in has,
            "MULTI_ROLE": agent is not None and "MULTI_ROLE" in has and "MULTI_ROLE" not in agent,
            "HIERARCHICAL_ROLE": agent is not None and "/" in self.role and "HIERARCHICAL_ROLE" not in agent,
        }
        return next((capability for capability, needed in needs.items() if needed), "")

    def allowance(self, lifted: Collection[Obstacle]) -> Resources:
        """The most that it may have of unreserved resources. One that is not named is not capped."""
        caps = [
            {} if Obstacle.LIMIT in lifted else self.under_limit(lifted),
            {} if Obstacle.HEADROOM in lifted else self.beyond_headroom(lifted),
        ]
        return {name: max(min(cap[name] for cap in caps if name in cap), 0) for cap in caps for name in cap}

    def under_limit(self, lifted: Collection[Obstacle]) -> Resources:
        """A limit binds only the frameworks of that very role, though all below it count against it."""
        offered = (offer.amounts for _, offer in self._kept(lifted) if self.role in lineage(offer.role))
        counted = resources.only(resources.total([self.quota.consumed, *offered]), self.quota.limit)
        return {name: round(left, 3) for name, left in resources.subtract(self.quota.limit, counted).items()}

    def beyond_headroom(self, lifted: Collection[Obstacle]) -> Resources:
        """Its own guarantee is served first, whatever is owed to others."""
        pool = self.pool
        required, own = resources.total(pool.unmet.values()), pool.unmet.get(self.role, {})
        # An offer to a role that is owed something serves its guarantee, and so takes nothing from the rest.
        offered = (o.amounts for _, o in self._kept(lifted) if pool.unmet.keys().isdisjoint(lineage(o.role)))
        available = resources.subtract(pool.unreserved, resources.total(offered))
        if Obstacle.RESERVED in lifted:
            reserved = (idle for place in pool.not_full for _, idle in self.reserved_for_others(place))
            available = resources.total([available, *reserved])
        if Obstacle.DOWN in lifted:
            available = resources.total([available, *(place.node.total for place in pool.places if not place.id)])
        return {
            name: round(own.get(name, 0) + max(available.get(name, 0) - amount, 0), 3)
            for name, amount in required.items()
            if amount > own.get(name, 0)
        }

    def short(self, lifted: Collection[Obstacle]) -> str:
        """The resource that is scarcer on the agents open to it."""
        offers = [offer for _, offer in self.offerable(lifted)]
        return min(LEAST, key=lambda name: sum(offer.get(name, 0) >= self.least[name] for offer in offers))

    def reserved_for_others(self, place: ListedAgent) -> Iterator[tuple[str, Resources]]:
        return ((pool, idle) for pool, idle in place.note.idle.items() if pool not in (UNRESERVED, *self._own_pools))

    def _kept(self, lifted: Collection[Obstacle]) -> list[tuple[str, OfferNote]]:
        return [] if Obstacle.OFFERS in lifted else self.withheld

    @cached_property
    def _withheld_on(self) -> Mapping[str, list[OfferNote]]:
        found = defaultdict(list)
        for _, offer in self.withheld:
            found[offer.agent].append(offer)
        return found

    def _pools(self, place: ListedAgent, lifted: Collection[Obstacle]) -> Mapping[str, Resources]:
        if Obstacle.OFFERS in lifted or place.id not in self._withheld_on:
            return place.note.idle
        pools = dict(place.note.idle)
        for offer in self._withheld_on[place.id]:
            take(pools, offer.role, offer.amounts)
        return pools
