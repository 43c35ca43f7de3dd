"""The terms on which one partition is shared."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.drf import dominant

from .published import Comparison, compare_shares


@dataclass(frozen=True)
class Terms:
    capacity: Resources
    # The resources that the scheduler itself goes by.
    counted: tuple[str, ...]
    # By queue.
    parents: Mapping[str, str]
    guarantees: Mapping[str, Resources]
    weights: Mapping[str, float]
    compared: Mapping[str, Comparison] = field(default_factory=dict)


def terms_of(snapshot: Snapshot, counted: tuple[str, ...]) -> dict[str, Terms]:
    """For each partition that has nodes."""
    capacities: dict[str, Resources] = {}
    for node in snapshot.nodes.values():
        # What still runs on a draining node is not taken from anybody.
        size = node.total if node.up else node.used
        capacities[node.partition] = resources.add(capacities.get(node.partition, {}), size)
    parents = {queue.path: queue.parent for queue in snapshot.queues.values() if queue.parent}
    if sharing := snapshot.sharing:
        shared = {name: amount for name, amount in sharing.total.items() if amount > 0 and name not in sharing.excluded}
        compared = {comparison.queue: comparison for comparison in compare_shares(snapshot)}
        return {"": Terms(shared, counted, parents, _guarantees(snapshot, ""), sharing.weights, compared)}
    found = {}
    for partition, capacity in capacities.items():
        capacity = resources.positive(capacity)
        guarantees = _guarantees(snapshot, partition)
        weights = _weights(snapshot, guarantees, resources.only(capacity, counted))
        found[partition] = Terms(capacity, counted, parents, guarantees, weights)
    return found


def _guarantees(snapshot: Snapshot, partition: str) -> dict[str, Resources]:
    return {path: q.shares[partition].guaranteed for path, q in snapshot.queues.items() if partition in q.shares}


def _weights(snapshot: Snapshot, guarantees: Mapping[str, Resources], capacity: Resources) -> dict[str, float]:
    """A queue weighs as much as it is guaranteed. Siblings of which none has a guarantee weigh the same."""
    parts = {path: dominant(guarantees.get(path, {}), capacity)[1] for path in snapshot.queues}
    weighed = {snapshot.queues[path].parent for path, part in parts.items() if part}
    return {path: part for path, part in parts.items() if snapshot.queues[path].parent in weighed}
