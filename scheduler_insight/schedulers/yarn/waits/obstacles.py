"""Everything that stands in the way of one request, in the order that decides which is its cause."""

from dataclasses import dataclass
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Changes, request_shape
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Application, Request

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from ..limits.limit import KeptRoom, Limit
from .nodes import NoRoom, candidates, demand, find_node

Stopper = Limit | NoRoom | KeptRoom


@dataclass(frozen=True)
class Obstacle:
    cause: Cause
    stopper: Stopper
    request: Request


class ObstacleFinder:
    def __init__(self, cluster: YarnCluster, policy: YarnPolicy) -> None:
        self.cluster = cluster
        self.policy = policy
        self._emptied: dict[bool, YarnCluster] = {}
        self._rooms: dict[tuple[Any, ...], str | NoRoom] = {}

    def obstacles(self, app: Application, request: Request) -> list[Obstacle]:
        """What is the same for all applications of a shape. What waiting cannot cure comes first."""
        if (key := (request_shape(request), app.id if app.id in self.cluster.reserved else None)) not in self._rooms:
            self._rooms[key] = find_node(self.cluster, self.policy, app, request)
        room = self._rooms[key]
        limits = [limit for limit in self.policy.limits(self.cluster, app, request) if limit.short]
        no_room = [] if isinstance(room, str) else [Obstacle(room.cause, room, request)]
        if isinstance(room, NoRoom) and room.cause == Cause.NODE_UNAVAILABLE:
            # Shares of a partition without its nodes are small for that reason alone.
            limits = [limit for limit in limits if limit.cause == Cause.APP_COUNT_LIMIT]
        lasting = self._lasting(app, request, limits) if limits else []
        lasting_keys = {obstacle.stopper.key for obstacle in lasting if isinstance(obstacle.stopper, Limit)}
        temporary = [Obstacle(limit.cause, limit, request) for limit in limits if limit.key not in lasting_keys]
        if no_room and no_room[0].cause in (Cause.NEVER_FITS, Cause.NODE_UNAVAILABLE):
            return [*no_room, *lasting, *temporary]
        return [*lasting, *temporary, *no_room]

    def _lasting(self, app: Application, request: Request, blocking: list[Limit]) -> list[Obstacle]:
        """Limits that would block on an empty cluster too."""
        if not (when_empty := self._limits_when_empty(app, request, every_node_up=False)):
            return []
        found = candidates(self.cluster, self.policy, request)
        down = [node for node in found.in_partition if not node.up]
        if down:
            when_empty = self._limits_when_empty(app, request, every_node_up=True)
            if not when_empty or not all(node.total for node in down):
                return [Obstacle(Cause.NODE_UNAVAILABLE, NoRoom(Cause.NODE_UNAVAILABLE, found, []), request)]
        tightest = sorted(when_empty, key=lambda limit: limit.cap.get(MEMORY, 0))
        now = {limit.key for limit in blocking}
        return [Obstacle(Cause.NEVER_FITS, limit, request) for limit in tightest if limit.key in now]

    def _limits_when_empty(self, app: Application, request: Request, *, every_node_up: bool) -> list[Limit]:
        if every_node_up not in self._emptied:
            self._emptied[every_node_up] = self.cluster.emptied(every_node_up=every_node_up)
        cluster = self._emptied[every_node_up].changed(Changes())
        if not request.master:
            cluster.keep_master(app)
        # A user's limit lets the last container overshoot and moves with demand, so it is never called lasting.
        return [
            limit
            for limit in self.policy.limits(cluster, app, request)
            if limit.short and limit.cause != Cause.USER_LIMIT
        ]


def kept_from(cluster: YarnCluster, policy: YarnPolicy, app: Application, request: Request) -> KeptRoom | None:
    return policy.kept(cluster, app, request) or _unplaced_reservations(cluster, policy, app, request)


def _unplaced_reservations(
    cluster: YarnCluster, policy: YarnPolicy, app: Application, request: Request
) -> KeptRoom | None:
    """Reservations whose nodes are not known, where they could be on every node that has room."""
    size = demand(policy, request)
    located = set(cluster.reserved_nodes.values())
    owners = {
        id_: parts[request.partition]
        for id_, parts in cluster.reserved.items()
        if id_ != app.id and id_ not in located and request.partition in parts
    }
    large = candidates(cluster, policy, request).large if owners else []
    roomy = [cluster.free[node.id] for node in large if node.up and resources.fits(size, cluster.free[node.id])]
    promised = resources.total(owners.values())
    if owners and sum(free.get(MEMORY, 0) for free in roomy) < promised.get(MEMORY, 0):
        return KeptRoom(tuple(owners), promised, "holds a reservation on it")
    return None
