"""Puts together where one job could go."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any, Literal

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.seats import Bar, Draw, Seat, Seating
from scheduler_insight.domain.snapshot import Fact, Node

from ..reading.amounts import number, whole
from . import bars
from .cell import Cell
from .patterns import matches
from .pools import Pools
from .quotas import Consumer
from .states import outages
from .wants import (
    AFTER,
    AFTER_TASKS,
    ARRAY,
    ENVIRONMENT,
    GROUP,
    HOLDS,
    NOT_BEFORE,
    PRIORITY,
    PROJECT,
    QUEUES,
    RESERVES,
    SLOT_RANGE,
    SOFT,
    TASK_CAP,
    Want,
)

# Of a range of slot counts, this many are tried.
MOST_SIZES = 64
UNEVEN = "uneven"
WHO_ASKS = (GROUP, PROJECT, ARRAY, TASK_CAP)
NOT_ABOUT_SEATS = (HOLDS, AFTER, AFTER_TASKS, NOT_BEFORE, PRIORITY, RESERVES)


class Seater:
    def __init__(self, settings: Mapping[str, str], nodes: Mapping[str, Node], drained: Collection[str]) -> None:
        self.cell = Cell(settings)
        self._pools = Pools(self.cell, nodes)
        self._made: dict[tuple[Any, ...], list[Seating]] = {}
        self.seats_made = 0
        self._instances = sorted(((n, queue) for n in nodes.values() for queue in n.instances), key=self._order)
        self._nodes = nodes
        self._queues = {queue for _, queue in self._instances}
        names = (f"{queue}@{node.id}" for node, queue in self._instances)
        self._restricted = {name for name in names if bars.restricted(self.cell, name)}
        self._shared: dict[tuple[Any, ...], list[Seat]] = {}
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
            self.seats_made += sum(len(seating.seats) for seating in self._made[key])
        return [replace(seating, gates=[*seating.gates, *holds]) if holds else seating for seating in self._made[key]]

    def _seating(self, want: Want, environment: str) -> Seating:
        per_node = self._per_node(environment)
        counts = islice(chain.from_iterable(want.slot_counts), MOST_SIZES)
        sizes = [count for count in counts if not isinstance(per_node, int) or count % per_node == 0]
        seats, gates = list(self._seats(want, environment)), []
        if not sizes:
            text = f"{environment} puts exactly {per_node} slots on each host, which cannot make {want[SLOT_RANGE]}"
            gates.append(Bar(Cause.NEVER_FITS, UNEVEN, f"The parallel environment {text}"))
        if all(any(bar.kind == bars.PINNED for bar in seat.bars) for seat in seats):
            places = [want[QUEUES], *(want.requests.get(name, "") for name in bars.PLACES)]
            asked = " and ".join(filter(None, places))
            text = f"No queue instance matches its request for {asked}" if asked else "There is no queue instance"
            gates.append(Bar(Cause.NEVER_FITS if asked else Cause.NODE_UNAVAILABLE, bars.PINNED, text))
        facts: dict[str, Fact] = {"parallel_environment": environment} if environment else {}
        return Seating(
            seats, gates, sizes or [want.slots], per_node if sizes else None, want.planned_s(self.cell), facts
        )

    def _seats(self, want: Want, environment: str) -> Iterator[Seat]:
        cell, pools = self.cell, self._pools
        consumed, caps = want.consumed(cell), pools.caps(want, environment)
        everywhere = tuple(bars.access(cell, want, "@", environment))
        quotas: dict[Consumer, tuple[tuple[Bar, ...], tuple[Draw, ...]]] = {}
        for seat in self._anyones_seats(want, environment):
            if (consumer := pools.consumer(want, environment, seat.queue, seat.node)) not in quotas:
                over = bars.over_quota(pools, want, consumer, self._nodes[seat.node])
                quotas[consumer] = tuple(over), (*pools.quota_draws(consumer, consumed), *caps)
            closed = tuple(bars.access(cell, want, seat.id, environment)) if seat.id in self._restricted else everywhere
            own_bars, own_draws = quotas[consumer]
            yield Seat(seat.id, seat.node, seat.queue, closed + own_bars + seat.bars, seat.draws + own_draws)

    def _anyones_seats(self, want: Want, environment: str) -> list[Seat]:
        """Without what depends on who asks, which is the costly part and is shared by many."""
        key = (environment, *(item for item in want.terms.items() if item[0] not in (*NOT_ABOUT_SEATS, *WHO_ASKS)))
        if key in self._shared:
            return self._shared[key]
        cell, pools, consumed = self.cell, self._pools, want.consumed(self.cell)
        soft = [request.partition("=") for request in want.listed(SOFT)]

        def unmet_wishes(instance: tuple[Node, str]) -> int:
            offers = {**instance[0].offers, **instance[0].instances[instance[1]].offers}
            return sum(n not in offers or not cell.complex(n).satisfied(v, offers[n].value) for n, _, v in soft)

        seats, wanted = [], {queue for queue in self._queues if bars.wants_queue(want, queue)}
        for node, queue in sorted(self._instances, key=unmet_wishes) if soft else self._instances:
            if queue in wanted:
                name = f"{queue}@{node.id}"
                found = (
                    *bars.pins(cell, want, queue, node.id),
                    *bars.mismatches(pools, want, node, queue, environment),
                    *self._outages[node.id, queue],
                )
                seats.append(Seat(name, node.id, queue, found, tuple(pools.room(want, name, consumed))))
        return self._shared.setdefault(key, seats)

    def _per_node(self, environment: str) -> int | Literal["all"] | None:
        rule = self.cell.settings.get(f"pe.{environment}.allocation_rule", "")
        return "all" if not environment or rule == "$pe_slots" else whole(rule) or None

    def _order(self, instance: tuple[Node, str]) -> tuple[float, float]:
        node, queue = instance
        load = number(offer.value) or 0 if (offer := node.offers.get("np_load_avg")) else 0
        sequence = whole(self.cell.of_queue(f"{queue}@{node.id}", "seq_no"))
        return (
            (sequence, load) if self.cell.settings.get("scheduler.queue_sort_method") == "seqno" else (load, sequence)
        )
