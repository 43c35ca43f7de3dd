"""Which nodes have room for a job. Nodes are rows of arrays, since thousands are tested for each kind of request."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Node

from ..reading.values import CPUS
from .request import Layout

Mask = NDArray[np.bool_]
Column = NDArray[np.float64]
# By resource, with an amount for each node.
Room = Mapping[str, Column]
FEATURE = regex.compile(r"[&|()\[\],]|[^&|()\[\],]+")
# Parts of a wide job are worked out, and so are not whole numbers.
DUST = 0.05


class NodeTable:
    def __init__(self, nodes: Mapping[str, Node], *, counts_memory: bool) -> None:
        self.nodes, self.names = list(nodes.values()), list(nodes)
        self.place = {name: place for place, name in enumerate(nodes)}
        self.counts_memory, self.none = counts_memory, np.zeros(len(nodes))
        self.total: dict[str, Column] = {CPUS: self.none.copy(), MEMORY: self.none.copy()}
        self.free: dict[str, Column] = {name: self.none.copy() for name in self.total}
        for place, node in enumerate(self.nodes):
            for name, (has, used) in (
                {n: (a, node.used.get(n, 0)) for n, a in node.total.items()} | dict(node.kinds)
            ).items():
                if name not in self.total:
                    self.total[name], self.free[name] = self.none.copy(), self.none.copy()
                self.total[name][place], self.free[name][place] = has, max(has - used, 0)
        self.up = np.array([node.up for node in self.nodes], dtype=bool)
        self.weight = np.array([node.weight for node in self.nodes])
        self.weights = sorted({node.weight for node in self.nodes})
        self.of_partition = lru_cache(maxsize=None)(self._of_partition)
        self.with_features = lru_cache(maxsize=None)(self._with_features)

    def mask(self, names: Iterable[str]) -> Mask:
        found = np.zeros(len(self.names), dtype=bool)
        found[[self.place[name] for name in names if name in self.place]] = True
        return found

    def named(self, mask: Mask) -> list[str]:
        return [self.names[place] for place in np.flatnonzero(mask)]

    def _of_partition(self, partition: str) -> Mask:
        return np.array([partition in node.instances and not node.retired for node in self.nodes], dtype=bool)

    def _with_features(self, constraint: str) -> Mask:
        """Slurm works from left to right. A count, as in `big*2`, asks nothing of each node, and so rules out none."""
        everything = np.ones(len(self.names), dtype=bool)
        found, joins, outer = everything, "&", list[tuple[Mask, str]]()
        for word in FEATURE.findall(constraint):
            if word in ("(", "["):
                outer.append((found, joins))
                found, joins = everything, "&"
            elif word in ("&", "|", ","):
                joins = word
            else:
                if word in (")", "]"):
                    has, (found, joins) = found, outer.pop() if outer else (everything, "&")
                else:
                    has = (
                        everything if "*" in word else np.array([word in node.tags for node in self.nodes], dtype=bool)
                    )
                found = found | has if joins == "|" else found & has
        return found

    def usable_cpus(self, layout: Layout, room: Room, among: Mask) -> Column:
        """How many CPUs the job could use on each node: none where anything else is short."""
        cpus, fits = np.minimum(room[CPUS] + DUST, layout.max_cpus_per_node), among
        if layout.exclusive:
            fits = fits & (room[CPUS] + DUST >= self.total[CPUS])
        memory = (room if self.counts_memory else self.total)[MEMORY] + 1
        if layout.memory_per_cpu:
            cpus = np.minimum(cpus, memory / layout.memory_per_cpu)
        else:
            fits = fits & (
                memory > (self.total[MEMORY] if math.isinf(layout.memory_per_node) else layout.memory_per_node)
            )
        for name, amount in (*layout.per_node, *((name, 1) for name, _ in layout.per_job)):
            fits = fits & (room.get(name, self.none) + DUST >= amount)
        for name, amount in layout.per_task:
            cpus = np.minimum(cpus, (room.get(name, self.none) + DUST) // max(amount, 1) * layout.cpus_per_task)
        cpus = np.floor(cpus / layout.cpus_per_task) * layout.cpus_per_task
        return np.where(fits & (cpus >= layout.cpus_per_node), cpus, 0.0)

    def allocate(self, layout: Layout, room: Room, among: Mask) -> dict[int, float] | None:
        """The CPUs that it would get, by each node's place. None if it does not fit."""
        usable = self.usable_cpus(layout, room, among)
        anywhere = self._spread(layout, room, usable)
        if not anywhere or len(self.weights) == 1:
            return anywhere

        # Slurm takes heavier nodes only if the lighter ones will not do.
        @cache
        def up_to(weight: int) -> dict[int, float] | None:
            return self._spread(layout, room, np.where(self.weight <= weight, usable, 0.0))

        least = bisect_left(self.weights, True, hi=len(self.weights) - 1, key=lambda weight: bool(up_to(weight)))
        return up_to(self.weights[least])

    def _spread(self, layout: Layout, room: Room, usable: Column) -> dict[int, float] | None:
        required = [self.place.get(name, -1) for name in layout.required]
        if any(place < 0 or not usable[place] for place in required) or usable.sum() < layout.cpus:
            return None
        special = [(room.get(name, self.none) + DUST, amount) for name, amount in layout.per_job]
        if layout.min_nodes == 1 and not required:
            alone = usable >= layout.cpus
            for column, amount in special:
                alone &= column >= amount
            if alone.any():
                return {int(np.argmin(np.where(alone, room[CPUS], math.inf))): layout.cpus}
            if layout.max_nodes == 1:
                return None
        worth = usable + (special[0][0] * (usable.max() + 1) if special else 0)
        worth[required] = math.inf
        chosen = np.flatnonzero(usable)
        chosen = chosen[np.argsort(-worth[chosen], kind="stable")]
        sums = ((usable, layout.cpus), *special)
        count = max(
            layout.min_nodes, *(int(np.searchsorted(np.cumsum(one[chosen]), amount)) + 1 for one, amount in sums)
        )
        if count > min(len(chosen), layout.max_nodes):
            return None
        left, found = layout.cpus - count * layout.cpus_per_node, {}
        for place in chosen[:count]:
            more = min(max(left, 0), usable[place] - layout.cpus_per_node)
            found[int(place)], left = float(layout.cpus_per_node + more), left - more
        return found

    def taken(self, layout: Layout, allocated: Mapping[int, float]) -> dict[int, Resources]:
        """All that it holds on each of its nodes."""
        found: dict[int, Resources] = {}
        for place, cpus in allocated.items():
            memory = min(layout.memory_per_cpu * cpus or layout.memory_per_node, self.total[MEMORY][place])
            found[place] = {
                CPUS: self.total[CPUS][place] if layout.exclusive else cpus,
                MEMORY: memory,
                **dict(layout.per_node),
                **{name: amount * cpus / layout.cpus_per_task for name, amount in layout.per_task},
                **{name: amount / len(allocated) for name, amount in layout.per_job},
            }
        return found

    def with_more(self, room: Room, amounts: Iterable[tuple[int, Resources]], sign: int = 1) -> Room:
        """A GPU that is given back may be of any type that its node has."""
        changed: dict[str, Column] = {}
        for place, amount in amounts:
            for name, more in amount.items():
                typed = f"gres/{name.removesuffix('s')}:" if sign > 0 and name == "gpus" else "\0"
                for one in (one for one in self.total if one == name or one.startswith(typed)):
                    column = changed[one] if one in changed else changed.setdefault(one, room[one].copy())
                    column[place] = min(max(column[place] + sign * more, 0), self.total[one][place])
        return {**room, **changed}
