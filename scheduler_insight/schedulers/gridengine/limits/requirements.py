"""Puts together where one job could go."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, Literal

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Fact, Node

from ..reading.amounts import number, whole
from . import exclusions
from .cell import Cell
from .instances import Consumption, Exclusion, QueueInstance, Requirements, take
from .patterns import matches
from .pools import Pools
from .quotas import Consumer, Quotas, caps_hosts_for_all
from .states import outages
from .wants import (
    AFTER,
    AFTER_TASKS,
    ENVIRONMENT,
    HOLDS,
    MASTER_QUEUES,
    NOT_BEFORE,
    PRIORITY,
    QUEUES,
    RESERVES,
    RESOURCE,
    SCOPED,
    SLOT_RANGE,
    SOFT,
    JobRequest,
)

# Of a range of slot counts, this many are tried.
MAX_SIZES = 64
UNEVEN = "uneven"
NOT_ABOUT_INSTANCES = (HOLDS, AFTER, AFTER_TASKS, NOT_BEFORE, PRIORITY, RESERVES, SCOPED)
RULES_OUT = (Cause.PLACEMENT, Cause.NEVER_FITS, Cause.ACCESS_DENIED)
Instance = tuple[Node, str]


class RequirementsBuilder:
    def __init__(self, settings: Mapping[str, str], nodes: Mapping[str, Node], drained: Collection[str]) -> None:
        self.cell = Cell(settings)
        self._pools = Pools(self.cell, nodes, Quotas(self.cell, lambda rules: not caps_hosts_for_all(rules)))
        # These are part of the queue instances that users share.
        self._host_caps = Pools(self.cell, nodes, Quotas(self.cell, caps_hosts_for_all))
        self._made: dict[tuple[Any, ...], list[Requirements]] = {}
        self._able: dict[tuple[Any, ...], set[str]] = {}
        self.instances_made = 0
        self._instances = sorted(((n, queue) for n in nodes.values() for queue in n.instances), key=self._order)
        self._nodes = nodes
        self._queues = {queue for _, queue in self._instances}
        names = (f"{queue}@{node.id}" for node, queue in self._instances)
        self._restricted = {name for name in names if exclusions.restricted(self.cell, name)}
        self._shared: dict[tuple[Any, ...], list[QueueInstance]] = {}
        self._wanted: dict[tuple[str, ...], list[Instance]] = {}
        self._exclusions: dict[tuple[Any, ...], dict[int, tuple[Exclusion, ...]]] = {}
        # By the id of a shared list: one queue instance for each queue, and all that have access lists.
        self._samples: dict[int, list[QueueInstance]] = {}
        self._outages = {(n.id, q): tuple(outages(self.cell, n, q, n.id in drained)) for n, q in self._instances}

    def alternatives(self, want: JobRequest) -> list[Requirements]:
        """One for each parallel environment that the request matches."""
        pattern, holds = want[ENVIRONMENT], list(exclusions.holds(want))
        # Held jobs differ in what they wait for and in little else, so they share their queue instances.
        if (
            key := (want.user, *(item for item in want.terms.items() if item[0] not in NOT_ABOUT_INSTANCES))
        ) not in self._made:
            names = [name for name in self.cell.environments if matches(pattern, name)] if pattern else []
            self._made[key] = [self._requirements(want, name) for name in names or [pattern]]
        return [
            replace(requirements, job_exclusions=[*requirements.job_exclusions, *holds]) if holds else requirements
            for requirements in self._made[key]
        ]

    def master_alternatives(self, want: JobRequest) -> list[Requirements]:
        """For the one slot of its master task, where -masterq restricts that."""
        if not want[MASTER_QUEUES]:
            return []
        alone = JobRequest(want.user, {**want.terms, QUEUES: want[MASTER_QUEUES], MASTER_QUEUES: ""})
        part = f"Its master task must run in {want[MASTER_QUEUES]} (-masterq)."
        return [
            replace(requirements, sizes=(1,), per_node="all", part=part) for requirements in self.alternatives(alone)
        ]

    def queues_for(self, want: JobRequest) -> list[str]:
        """Those that could take it, or a part of it, once they are empty and in service."""
        found: set[str] = set()
        for requirements in self.alternatives(want):
            if (
                key := (id(requirements.common), requirements.least_on_a_node, *requirements.own.items())
            ) not in self._able:
                self._able[key] = _able_queues(requirements)
            found |= self._able[key]
        return sorted(found)

    def _requirements(self, want: JobRequest, environment: str) -> Requirements:
        per_node = self._per_node(environment)
        counts = islice(chain.from_iterable(want.slot_counts), MAX_SIZES)
        sizes = [count for count in counts if not isinstance(per_node, int) or count % per_node == 0]
        (instances, own), job_exclusions = self._instances_for(want, environment), []
        if not sizes:
            text = f"{environment} puts exactly {per_node} slots on each host, which cannot make {want[SLOT_RANGE]}"
            job_exclusions.append(Exclusion(Cause.NEVER_FITS, UNEVEN, f"The parallel environment {text}"))
        if all(any(exclusion.kind == exclusions.PINNED for exclusion in instance.exclusions) for instance in instances):
            places = [want[QUEUES], *(want.requests.get(name, "") for name in exclusions.PLACES)]
            asked = " and ".join(filter(None, places))
            text = f"No queue instance matches its request for {asked}" if asked else "There is no queue instance"
            job_exclusions.append(
                Exclusion(Cause.NEVER_FITS if asked else Cause.NODE_UNAVAILABLE, exclusions.PINNED, text)
            )
        facts: dict[str, Fact] = {"parallel_environment": environment} if environment else {}
        duration_s = want.planned_s(self.cell)
        return Requirements(
            instances, job_exclusions, sizes or [want.slots], per_node if sizes else None, duration_s, facts, own
        )

    def _instances_for(
        self, want: JobRequest, environment: str
    ) -> tuple[list[QueueInstance], dict[str, tuple[Consumption, ...]]]:
        """Anyone's instances with this user's caps by queue, if that is all the difference; else the user's own."""
        cell, pools, common = self.cell, self._pools, self._anyones_instances(want, environment)
        consumed, caps = want.consumed(cell), pools.caps(want, environment)
        everywhere = tuple(exclusions.access(cell, want, "@", environment))
        quotas: dict[Consumer, tuple[tuple[Exclusion, ...], tuple[Consumption, ...]]] = {}

        def own(instance: QueueInstance) -> tuple[tuple[Exclusion, ...], tuple[Consumption, ...]]:
            if (consumer := pools.consumer(want, environment, instance.queue, instance.node)) not in quotas:
                over = exclusions.over_quota(pools, want, consumer, self._nodes[instance.node])
                quotas[consumer] = tuple(over), (*pools.quota_consumptions(consumer, consumed), *caps)
            closed = (
                tuple(exclusions.access(cell, want, instance.id, environment))
                if instance.id in self._restricted
                else everywhere
            )
            return closed + quotas[consumer][0], quotas[consumer][1]

        if not pools.quotas.go_by_host:
            samples = [(instance.queue, *own(instance)) for instance in self._samples[id(common)]]
            if not any(own_exclusions for _, own_exclusions, _ in samples):
                return common, {queue: consumptions for queue, _, consumptions in samples}
        self.instances_made += len(common)
        pairs = zip(common, map(own, common), strict=True)
        return [
            QueueInstance(s.id, s.node, s.queue, own_exclusions + s.exclusions, s.consumptions + consumptions)
            for s, (own_exclusions, consumptions) in pairs
        ], {}

    def _anyones_instances(self, want: JobRequest, environment: str) -> list[QueueInstance]:
        """Without what depends on who asks. Requests with the same exclusions and consumption share one list."""
        cell, pools, consumed = self.cell, self._pools, want.consumed(self.cell)
        if (where := (",".join(want.queues), want.requests.get("qname", ""), want[SOFT])) not in self._wanted:
            self._wanted[where] = self._wanted_instances(want)
        wanted = self._wanted[where]
        kind = (bool(want[ENVIRONMENT]), environment, *(name in want.requests for name in cell.forced))
        caps = self._host_caps

        def anyone(node: Node, queue: str) -> Consumer:
            return Consumer("", "", "", environment, queue, node.id)

        limited = (environment, *(item for item in want.requests.items() if item[0] in caps.quotas.limited))
        tests: dict[tuple[Any, ...], Callable[[Node, str], Iterable[Exclusion]]] = {
            ("quota", limited): lambda node, queue: exclusions.over_quota(caps, want, anyone(node, queue), node),
            ("host", want.requests.get("hostname")): lambda node, queue: exclusions.pins(cell, want, queue, node.id),
            kind: lambda node, queue: exclusions.mismatches(pools, want, node, queue, environment),
            **{
                (RESOURCE, name, asked): partial(exclusions.unmet, cell, cell.complex(name), asked)
                for name, asked in exclusions.tested_requests(cell, want).items()
            },
        }
        for what, test in tests.items():
            if (where, what) not in self._exclusions:
                found = ((place, tuple(test(*instance))) for place, instance in enumerate(wanted))
                self._exclusions[where, what] = {place: some for place, some in found if some}
        barring = [(where, what) for what in tests if self._exclusions[where, what]]
        key = (
            where,
            environment,
            *((name, amount, name in want.requests) for name, amount in consumed.items()),
            *barring,
        )
        if key not in self._shared:
            instances = self._shared[key] = []
            for place, (node, queue) in enumerate(wanted):
                name, met = (
                    f"{queue}@{node.id}",
                    [exclusion for each in barring for exclusion in self._exclusions[each].get(place, ())],
                )
                consumptions = (
                    *pools.room(want, name, consumed),
                    *caps.quota_consumptions(anyone(node, queue), consumed),
                )
                instances.append(
                    QueueInstance(name, node.id, queue, (*met, *self._outages[node.id, queue]), consumptions)
                )
            unlike = {
                instance.id if instance.id in self._restricted else instance.queue: instance for instance in instances
            }
            self._samples[id(instances)] = list(unlike.values())
            self.instances_made += len(instances)
        return self._shared[key]

    def _wanted_instances(self, want: JobRequest) -> list[Instance]:
        cell, soft = self.cell, [request.partition("=") for request in want.listed(SOFT)]

        def unmet_wishes(instance: Instance) -> int:
            offers = {**instance[0].offers, **instance[0].instances[instance[1]].offers}
            return sum(n not in offers or not cell.complex(n).satisfied(v, offers[n].value) for n, _, v in soft)

        wanted = {queue for queue in self._queues if exclusions.wants_queue(want, queue)}
        instances = [instance for instance in self._instances if instance[1] in wanted]
        return sorted(instances, key=unmet_wishes) if soft else instances

    def _per_node(self, environment: str) -> int | Literal["all"] | None:
        rule = self.cell.settings.get(f"pe.{environment}.allocation_rule", "")
        return "all" if not environment or rule == "$pe_slots" else whole(rule) or None

    def _order(self, instance: Instance) -> tuple[float, float]:
        node, queue = instance
        load = number(offer.value) or 0 if (offer := node.offers.get("np_load_avg")) else 0
        sequence = whole(self.cell.of_queue(f"{queue}@{node.id}", "seq_no"))
        return (
            (sequence, load) if self.cell.settings.get("scheduler.queue_sort_method") == "seqno" else (load, sequence)
        )


def _able_queues(requirements: Requirements) -> set[str]:
    found, least = set[str](), requirements.least_on_a_node
    for instance in requirements.common:
        if instance.queue not in found and not any(exclusion.cause in RULES_OUT for exclusion in instance.exclusions):
            capped = QueueInstance(
                instance.id,
                instance.node,
                instance.queue,
                (),
                instance.consumptions + requirements.own.get(instance.queue, ()),
            )
            if take([capped], least, lambda pool: pool.cap, {})[0] == least:
                found.add(instance.queue)
    return found
