"""Narrows the nodes for one request: up, allowed, large enough, free now."""

from dataclasses import dataclass

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import COMMON_RESOURCES, Resources
from scheduler_insight.domain.snapshot import Application, Node, Request
from scheduler_insight.domain.verdict import FunnelStep

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy


@dataclass(frozen=True)
class Candidates:
    """Each list is a part of the one before it, and holds nodes that are down too, unless they are retired."""

    in_partition: list[Node]
    in_place: list[Node]
    # A node whose size is not known may be large enough.
    large: list[Node]


@dataclass(frozen=True)
class NoRoom:
    cause: Cause
    candidates: Candidates
    # The nodes that would serve if they had room.
    eligible: list[Node]
    short: tuple[str, ...] = ()


def demand(policy: YarnPolicy, request: Request) -> Resources:
    return resources.positive(resources.only(request.size, policy.counted))


def candidates(cluster: YarnCluster, policy: YarnPolicy, request: Request) -> Candidates:
    size = demand(policy, request)
    key = (tuple(size.items()), request.partition, request.places, request.master)
    if key not in cluster.node_memo:
        borrowed = () if request.partition or request.master else cluster.snapshot.shared_partitions
        partitions = (request.partition, *borrowed)
        in_partition = [node for node in cluster.nodes.values() if node.partition in partitions and not node.retired]
        places = set(request.places)
        in_place = [node for node in in_partition if not places or places & {node.id, node.host, node.rack}]
        large = [node for node in in_place if resources.fits(size, node.total) or not (node.up or node.total)]
        cluster.node_memo[key] = Candidates(in_partition, in_place, large)
    found: Candidates = cluster.node_memo[key]
    return found


def find_node(cluster: YarnCluster, policy: YarnPolicy, app: Application, request: Request) -> str | NoRoom:
    """A node that can take the request now, or why there is none."""
    size, found = demand(policy, request), candidates(cluster, policy, request)
    # Room only shrinks on one simulated cluster, so nodes that were too full need no second look.
    if (key := ("may have room", id(found))) not in cluster.memo:
        cluster.memo[key] = found.large[::-1]
    last_first: list[Node] = cluster.memo[key]
    promised = False
    for index in reversed(range(len(last_first))):
        node = last_first[index]
        if not node.up or not resources.fits(size, cluster.free[node.id]):
            del last_first[index]
        elif node.id not in request.barred:
            if cluster.reserved_nodes.get(node.id, app.id) == app.id:
                return node.id
            promised = True
    if (why := ("no room", id(found), request.barred, promised)) not in cluster.until_next_grant:
        cluster.until_next_grant[why] = _why_not(cluster, request, size, found, promised=promised)
    no_room: NoRoom = cluster.until_next_grant[why]
    return no_room


def _why_not(cluster: YarnCluster, request: Request, size: Resources, found: Candidates, *, promised: bool) -> NoRoom:
    if not found.in_partition:
        return NoRoom(Cause.NODE_UNAVAILABLE, found, [])
    if not found.large:
        largest = {name: max((node.total.get(name, 0) for node in found.in_place), default=0) for name in size}
        return NoRoom(Cause.NEVER_FITS, found, [], resources.lacking(size, largest) or tuple(size))
    if not any(node.up for node in found.large):
        return NoRoom(Cause.NODE_UNAVAILABLE, found, [])
    eligible = [node for node in found.large if node.up and node.id not in request.barred]
    if promised:
        return NoRoom(Cause.OUTRANKED, found, eligible)
    frees = [cluster.free[node.id] for node in eligible]
    in_sum = resources.lacking(size, {n: sum([max(free.get(n, 0), 0) for free in frees]) for n in size})
    nowhere = tuple(name for name in size if all(free.get(name, 0) < size[name] for free in frees))
    short = in_sum or nowhere or tuple(size)
    if not eligible or any(node.up and resources.fits(size, cluster.free[node.id]) for node in found.in_partition):
        return NoRoom(Cause.PLACEMENT, found, eligible, short)
    return NoRoom(Cause.CLUSTER_FULL if COMMON_RESOURCES & set(in_sum) else Cause.NO_NODE_FITS, found, eligible, short)


def funnel(cluster: YarnCluster, policy: YarnPolicy, request: Request) -> tuple[FunnelStep, ...]:
    size, found = demand(policy, request), candidates(cluster, policy, request)
    large = [node for node in found.large if node.up and node.id not in request.barred]
    return (
        FunnelStep("all", len(cluster.nodes)),
        FunnelStep("up", sum(node.up for node in cluster.nodes.values())),
        FunnelStep("allowed", sum(node.up and node.id not in request.barred for node in found.in_place)),
        FunnelStep("large enough", len(large)),
        FunnelStep("free now", sum(resources.fits(size, cluster.free[node.id]) for node in large)),
    )


def holders_on(cluster: YarnCluster, room: NoRoom, request: Request) -> dict[str, Resources]:
    """Who holds the short resource on the eligible nodes. Where containers were not read, the partition stands in."""
    eligible = {node.id for node in room.eligible}
    found = {}
    for app in cluster.applications.values() if eligible else ():
        if app.placements is not None:
            held = resources.total(amount for node, amount in app.placements.items() if node in eligible)
        else:
            held = {} if request.places else app.held.get(request.partition, {})
        if any(held.get(name) for name in room.short):
            found[app.id] = held
    return found
