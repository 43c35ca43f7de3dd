"""Which resource is short, where a job does not fit on some nodes."""

import math
from typing import NamedTuple, Protocol

from scheduler_insight.domain.resources import MEMORY

from ..limits.nodes import DUST, Mask, NodeTable, Room
from ..limits.request import JobRequest, Layout
from ..reading.values import CPUS, NODES, whole


class Asking(Protocol):
    table: NodeTable
    request: JobRequest
    layout: Layout


class Shortage(NamedTuple):
    resource: str
    asked: float
    # On each node that it uses.
    asked_of_one: float
    in_sum: float
    on_one: float
    # Of CPUs, whichever resource is short.
    cpus_in_sum: float

    @property
    def is_full(self) -> bool:
        return self.resource in (CPUS, MEMORY) and self.in_sum < self.asked


def shortage(job: Asking, room: Room, nodes: Mask) -> Shortage:
    """One that is short in sum; else one of which more would be enough; else the one that fewest nodes have."""
    table, layout = job.table, job.layout

    def figures(name: str) -> Shortage:
        has, asked = room.get(name, table.none)[nodes], job.request.on_nodes.get(name, 0)
        each = whole(math.ceil(asked / layout.max_nodes))
        of_one = {CPUS: max(layout.cpus_per_node, each), MEMORY: layout.memory_per_node or each}.get(name)
        sums = (whole(round(float(amount))) for amount in (has.sum(), has.max(initial=0), room[CPUS][nodes].sum()))
        return Shortage(name, asked, of_one or dict(layout.per_node).get(name, each), *sums)

    special = sorted((name for name in job.request.on_nodes if name not in (CPUS, MEMORY)), key=lambda n: ":" in n)
    found = [
        figures(name)
        for name in (*special, CPUS, MEMORY)
        if name != MEMORY or table.counts_memory or room is table.total
    ]
    if in_sum := next((one for one in found if one.in_sum < one.asked), None):
        return in_sum
    if nodes.sum() < layout.min_nodes:
        return Shortage(NODES, layout.min_nodes, 1, int(nodes.sum()), 1, found[-1].cpus_in_sum)

    def with_plenty(name: str) -> Room:
        return {**room, name: table.none + 2**40 if room is table.total else table.total.get(name, table.none)}

    def nodes_with_enough(one: Shortage) -> int:
        needed = table.total[one.resource] if math.isinf(one.asked_of_one) else one.asked_of_one
        return int((nodes & (room.get(one.resource, table.none) + DUST >= needed)).sum())

    return min(
        found, key=lambda one: (not table.allocate(layout, with_plenty(one.resource), nodes), nodes_with_enough(one))
    )
