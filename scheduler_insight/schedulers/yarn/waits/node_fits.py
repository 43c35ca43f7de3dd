"""What each node can do for one container of a waiting application."""

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Application, Node
from scheduler_insight.explain import node_fits as fits
from scheduler_insight.explain.node_fits import Fit, NodeFit, NodeFits

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from ..limits.limit import KeptRoom, Limit
from .nodes import candidates, demand
from .obstacles import Obstacle

HIDDEN = NodeFit(Fit.UNKNOWN, "Not known: it has some room, and the size of the request is hidden")


def node_fits(cluster: YarnCluster, policy: YarnPolicy, app: Application, binding: Obstacle | None) -> NodeFits | None:
    pending = cluster.pending[app.id]
    request = binding.request if binding else pending[0]
    if request.unmanaged:
        return None
    size, found = demand(policy, request), candidates(cluster, policy, request)
    in_partition, in_place, large = (
        {node.id for node in nodes} for nodes in (found.in_partition, found.in_place, found.large)
    )
    barred, with_room = set(request.barred), _with_room(binding) if request.sized else HIDDEN

    def fit_of(node: Node) -> NodeFit:
        if node.retired:
            return NodeFit(Fit.RULED_OUT, "Has left the cluster")
        if node.id not in in_partition:
            return NodeFit(Fit.RULED_OUT, f"Not in {wording.partition_name(request.partition)}")
        if node.id not in in_place:
            return NodeFit(Fit.RULED_OUT, "Not one of the hosts or racks that it asks for")
        if node.id not in large:
            return fits.too_small(resources.lacking(size, node.total))
        if not node.up:
            return fits.OUT_OF_SERVICE
        if node.id in barred:
            return NodeFit(Fit.RULED_OUT, "Ruled out for now by its placement constraint or blacklist")
        if short := resources.lacking(size, cluster.free[node.id]):
            return fits.too_full(short)
        if cluster.reserved_nodes.get(node.id, app.id) != app.id:
            return NodeFit(Fit.RESERVED, "Has room, but is reserved for another application")
        return with_room

    what = "its application master" if request.master else "one container"
    notes = [f"The map is for {what}, of {'' if request.sized else 'at least '}{wording.amounts(size)}."]
    if len(pending) > 1:
        notes.append("It has other requests too, which other nodes may suit.")
    return NodeFits({id_: fit_of(node) for id_, node in cluster.nodes.items()}, tuple(notes))


def _with_room(binding: Obstacle | None) -> NodeFit:
    if not binding:
        return fits.HAS_ROOM
    if isinstance(binding.stopper, KeptRoom):
        return NodeFit(Fit.RESERVED, "Has room, but that is kept for another application")
    if isinstance(binding.stopper, Limit):
        return fits.limited(f"a limit stops the application: {binding.stopper.title}")
    if binding.cause == Cause.NODE_UNAVAILABLE:
        return fits.limited("the queue's share is too small while other nodes are out of service")
    return fits.HAS_ROOM
