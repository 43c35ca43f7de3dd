"""The terms on which one partition is shared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.drf import dominant

from .published import Comparison, compare_shares


@dataclass(frozen=True)
class ShareTerms:
    # What shares are measured against.
    capacity: Resources
    # What can be handed out: the capacity without the idle part of nodes that take no new work.
    usable: Resources
    # The resources that the scheduler itself goes by.
    counted: tuple[str, ...]
    # By queue.
    parents: Mapping[str, str]
    guarantees: Mapping[str, Resources]
    weights: Mapping[str, float]
    compared: Mapping[str, Comparison] = field(default_factory=dict)


def terms_of(snapshot: Snapshot, counted: tuple[str, ...], held: Mapping[str, Resources]) -> dict[str, ShareTerms]:
    """For each partition that has nodes. `held` is by partition."""
    parents = {queue.path: queue.parent for queue in snapshot.queues.values() if queue.parent}

    def covering(capacity: Resources, partition: str) -> Resources:
        """What is held exists, even where its node has shrunk, reports no use or is no longer listed."""
        return resources.positive(_most(capacity, resources.only(held.get(partition, {}), counted)))

    if sharing := snapshot.sharing:
        shared = covering({name: amount for name, amount in sharing.total.items() if name not in sharing.excluded}, "")
        compared = {comparison.queue: comparison for comparison in compare_shares(snapshot)}
        return {"": ShareTerms(shared, shared, counted, parents, _guarantees(snapshot, ""), sharing.weights, compared)}
    partitions: dict[str, list[Node]] = {}
    for node in snapshot.nodes.values():
        partitions.setdefault(node.partition, []).append(node)
    found = {}
    for partition, nodes in partitions.items():
        capacity, usable = (covering(_sum(snapshot, nodes, size), partition) for size in (_size, _usable_size))
        guarantees = _guarantees(snapshot, partition)
        weights = _weights(snapshot, guarantees, resources.only(capacity, counted))
        found[partition] = ShareTerms(capacity, usable, counted, parents, guarantees, weights)
    return found


def _size(node: Node) -> Resources:
    """A node that is out of service counts for as long as work runs on it."""
    return node.total if node.up else _most(node.total, node.used) if any(node.used.values()) else {}


def _usable_size(node: Node) -> Resources:
    return node.total if node.up else node.used


def _sum(snapshot: Snapshot, nodes: Sequence[Node], size: Callable[[Node], Resources]) -> Resources:
    """With what the whole cluster shares. A node that sets no limit on a resource adds what it uses of it."""
    sized = [node for node in nodes if node.total]
    names = {name for node in sized or nodes for name in node.total or node.used}
    in_nodes = resources.only(resources.total({**node.used, **size(node)} for node in nodes), sorted(names))
    shared = {
        name: min(amount, in_nodes[name]) if sized and all(name in node.total for node in sized) else amount
        for name, amount in snapshot.cluster_wide.items()
    }
    return {**in_nodes, **shared}


def _most(left: Resources, right: Resources) -> Resources:
    return {name: max(left.get(name, 0), right.get(name, 0)) for name in {**left, **right}}


def _guarantees(snapshot: Snapshot, partition: str) -> dict[str, Resources]:
    return {path: q.shares[partition].guaranteed for path, q in snapshot.queues.items() if partition in q.shares}


def _weights(snapshot: Snapshot, guarantees: Mapping[str, Resources], capacity: Resources) -> dict[str, float]:
    """A queue weighs as much as it is guaranteed. Siblings of which none has a guarantee weigh the same."""
    parts = {path: dominant(guarantees.get(path, {}), capacity)[1] for path in snapshot.queues}
    weighed = {snapshot.queues[path].parent for path, part in parts.items() if part}
    return {path: part for path, part in parts.items() if snapshot.queues[path].parent in weighed}
