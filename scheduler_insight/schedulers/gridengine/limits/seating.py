"""Puts together where one job could go."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, Literal

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Fact, Node

from ..reading.amounts import number, whole
from . import bars
from .cell import Cell
from .instances import Bar, Draw, Seat, Seating, take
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
    Want,
)

# Of a range of slot counts, this many are tried.
MOST_SIZES = 64
UNEVEN = "uneven"
NOT_ABOUT_SEATS = (HOLDS, AFTER, AFTER_TASKS, NOT_BEFORE, PRIORITY, RESERVES, SCOPED)
RULES_OUT = (Cause.PLACEMENT, Cause.NEVER_FITS, Cause.ACCESS_DENIED)
Instance = tuple[Node, str]


class Seater:
    def __init__(self, settings: Mapping[str, str], nodes: Mapping[str, Node], drained: Collection[str]) -> None:
        self.cell = Cell(settings)
        self._pools = Pools(self.cell, nodes, Quotas(self.cell, lambda rules: not caps_hosts_for_all(rules)))
        # These are part of the seats that users share.
        self._host_caps = Pools(self.cell, nodes, Quotas(self.cell, caps_hosts_for_all))
        self._made: dict[tuple[Any, ...], list[Seating]] = {}
        self._able: dict[tuple[Any, ...], set[str]] = {}
        self.seats_made = 0
        self._instances = sorted(((n, queue) for n in nodes.values() for queue in n.instances), key=self._order)
        self._nodes = nodes
        self._queues = {queue for _, queue in self._instances}
        names = (f"{queue}@{node.id}" for node, queue in self._instances)
        self._restricted = {name for name in names if bars.restricted(self.cell, name)}
        self._shared: dict[tuple[Any, ...], list[Seat]] = {}
        self._wanted: dict[tuple[str, ...], list[Instance]] = {}
        self._bars: dict[tuple[Any, ...], dict[int, tuple[Bar, ...]]] = {}
        # By the id of a shared list: one seat for each queue, and all that have access lists.
        self._telling: dict[int, list[Seat]] = {}
        self._outages = {(n.id, q): tuple(outages(self.cell, n, q, n.id in drained)) for n, q in self._instances}

    def seatings(self, want: Want) -> list[Seating]:
        """One for each parallel environment that the request matches."""
        pattern, holds = want[ENVIRONMENT], list(bars.holds(want))
        # Held jobs differ in what they wait for and in little else, so they share their seats.
        if (
            key := (want.user, *(item for item in want.terms.items() if item[0] not in NOT_ABOUT_SEATS))
        ) not in self._made:
            names = [name for name in self.cell.environments if matches(pattern, name)] if pattern else []
            self._made[key] = [self._seating(want, name) for name in names or [pattern]]
        return [replace(seating, gates=[*seating.gates, *holds]) if holds else seating for seating in self._made[key]]

    def master_seatings(self, want: Want) -> list[Seating]:
        """For the one slot of its master task, where -masterq restricts that."""
        if not want[MASTER_QUEUES]:
            return []
        alone = Want(want.user, {**want.terms, QUEUES: want[MASTER_QUEUES], MASTER_QUEUES: ""})
        part = f"Its master task must run in {want[MASTER_QUEUES]} (-masterq)."
        return [replace(seating, sizes=(1,), per_node="all", part=part) for seating in self.seatings(alone)]

    def queues_for(self, want: Want) -> list[str]:
        """Those that could take it, or a part of it, once they are empty and in service."""
        found: set[str] = set()
        for seating in self.seatings(want):
            if (key := (id(seating.common), seating.least_on_a_node, *seating.own.items())) not in self._able:
                self._able[key] = _able_queues(seating)
            found |= self._able[key]
        return sorted(found)

    def _seating(self, want: Want, environment: str) -> Seating:
        per_node = self._per_node(environment)
        counts = islice(chain.from_iterable(want.slot_counts), MOST_SIZES)
        sizes = [count for count in counts if not isinstance(per_node, int) or count % per_node == 0]
        (seats, own), gates = self._seats(want, environment), []
        if not sizes:
            text = f"{environment} puts exactly {per_node} slots on each host, which cannot make {want[SLOT_RANGE]}"
            gates.append(Bar(Cause.NEVER_FITS, UNEVEN, f"The parallel environment {text}"))
        if all(any(bar.kind == bars.PINNED for bar in seat.bars) for seat in seats):
            places = [want[QUEUES], *(want.requests.get(name, "") for name in bars.PLACES)]
            asked = " and ".join(filter(None, places))
            text = f"No queue instance matches its request for {asked}" if asked else "There is no queue instance"
            gates.append(Bar(Cause.NEVER_FITS if asked else Cause.NODE_UNAVAILABLE, bars.PINNED, text))
        facts: dict[str, Fact] = {"parallel_environment": environment} if environment else {}
        duration_s = want.planned_s(self.cell)
        return Seating(seats, gates, sizes or [want.slots], per_node if sizes else None, duration_s, facts, own)

    def _seats(self, want: Want, environment: str) -> tuple[list[Seat], dict[str, tuple[Draw, ...]]]:
        """Anyone's seats and this user's caps by queue, where that is all the difference. Else seats of its own."""
        cell, pools, common = self.cell, self._pools, self._anyones_seats(want, environment)
        consumed, caps = want.consumed(cell), pools.caps(want, environment)
        everywhere = tuple(bars.access(cell, want, "@", environment))
        quotas: dict[Consumer, tuple[tuple[Bar, ...], tuple[Draw, ...]]] = {}

        def own(seat: Seat) -> tuple[tuple[Bar, ...], tuple[Draw, ...]]:
            if (consumer := pools.consumer(want, environment, seat.queue, seat.node)) not in quotas:
                over = bars.over_quota(pools, want, consumer, self._nodes[seat.node])
                quotas[consumer] = tuple(over), (*pools.quota_draws(consumer, consumed), *caps)
            closed = tuple(bars.access(cell, want, seat.id, environment)) if seat.id in self._restricted else everywhere
            return closed + quotas[consumer][0], quotas[consumer][1]

        if not pools.quotas.go_by_host:
            telling = [(seat.queue, *own(seat)) for seat in self._telling[id(common)]]
            if not any(own_bars for _, own_bars, _ in telling):
                return common, {queue: draws for queue, _, draws in telling}
        self.seats_made += len(common)
        pairs = zip(common, map(own, common), strict=True)
        return [Seat(s.id, s.node, s.queue, own_bars + s.bars, s.draws + draws) for s, (own_bars, draws) in pairs], {}

    def _anyones_seats(self, want: Want, environment: str) -> list[Seat]:
        """Without what depends on who asks. Requests that meet the same bars and consume the same get one list."""
        cell, pools, consumed = self.cell, self._pools, want.consumed(self.cell)
        if (where := (",".join(want.queues), want.requests.get("qname", ""), want[SOFT])) not in self._wanted:
            self._wanted[where] = self._wanted_instances(want)
        instances = self._wanted[where]
        kind = (bool(want[ENVIRONMENT]), environment, *(name in want.requests for name in cell.forced))
        caps = self._host_caps

        def anyone(node: Node, queue: str) -> Consumer:
            return Consumer("", "", "", environment, queue, node.id)

        limited = (environment, *(item for item in want.requests.items() if item[0] in caps.quotas.limited))
        tests: dict[tuple[Any, ...], Callable[[Node, str], Iterable[Bar]]] = {
            ("quota", limited): lambda node, queue: bars.over_quota(caps, want, anyone(node, queue), node),
            ("host", want.requests.get("hostname")): lambda node, queue: bars.pins(cell, want, queue, node.id),
            kind: lambda node, queue: bars.mismatches(pools, want, node, queue, environment),
            **{
                (RESOURCE, name, asked): partial(bars.unmet, cell, cell.complex(name), asked)
                for name, asked in bars.tested_requests(cell, want).items()
            },
        }
        for what, test in tests.items():
            if (where, what) not in self._bars:
                found = ((place, tuple(test(*instance))) for place, instance in enumerate(instances))
                self._bars[where, what] = {place: some for place, some in found if some}
        barring = [(where, what) for what in tests if self._bars[where, what]]
        key = (
            where,
            environment,
            *((name, amount, name in want.requests) for name, amount in consumed.items()),
            *barring,
        )
        if key not in self._shared:
            seats = self._shared[key] = []
            for place, (node, queue) in enumerate(instances):
                name, met = f"{queue}@{node.id}", [bar for each in barring for bar in self._bars[each].get(place, ())]
                draws = (*pools.room(want, name, consumed), *caps.quota_draws(anyone(node, queue), consumed))
                seats.append(Seat(name, node.id, queue, (*met, *self._outages[node.id, queue]), draws))
            unlike = {seat.id if seat.id in self._restricted else seat.queue: seat for seat in seats}
            self._telling[id(seats)] = list(unlike.values())
            self.seats_made += len(seats)
        return self._shared[key]

    def _wanted_instances(self, want: Want) -> list[Instance]:
        cell, soft = self.cell, [request.partition("=") for request in want.listed(SOFT)]

        def unmet_wishes(instance: Instance) -> int:
            offers = {**instance[0].offers, **instance[0].instances[instance[1]].offers}
            return sum(n not in offers or not cell.complex(n).satisfied(v, offers[n].value) for n, _, v in soft)

        wanted = {queue for queue in self._queues if bars.wants_queue(want, queue)}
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


def _able_queues(seating: Seating) -> set[str]:
    found, least = set[str](), seating.least_on_a_node
    for seat in seating.common:
        if seat.queue not in found and not any(bar.cause in RULES_OUT for bar in seat.bars):
            capped = Seat(seat.id, seat.node, seat.queue, (), seat.draws + seating.own.get(seat.queue, ()))
            if take([capped], least, lambda pool: pool.cap, {})[0] == least:
                found.add(seat.queue)
    return found
