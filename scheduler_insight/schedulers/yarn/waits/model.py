"""Why a YARN application waits: a limit of its queue or user, no node with room, or room that is kept for others."""

import shlex
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain.blockers import Blocker
from scheduler_insight.domain.causes import Basis, Cause
from scheduler_insight.domain.cluster import request_shape
from scheduler_insight.domain.resources import MEMORY, VCORES
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.domain.verdict import Fix, FunnelStep, Gauge, Verdict
from scheduler_insight.explain.budget import SearchBudget
from scheduler_insight.explain.node_fits import NodeFits
from scheduler_insight.explain.shapes import ShapeModel
from scheduler_insight.explain.waits import LASTING

from ..limits.capacity import CapacityPolicy
from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from ..limits.fair import FairPolicy
from ..limits.limit import Limit
from . import nodes, sentences
from .fixes import YarnFixSearch
from .node_fits import node_fits
from .obstacles import Obstacle, ObstacleFinder, kept_from
from .whatif import YarnSimulatorBase

POLICIES: dict[str, type[YarnPolicy]] = {"capacity": CapacityPolicy, "fair": FairPolicy}
MAX_QUEUES = 8
NEXT_STEPS = {
    Cause.NODE_UNAVAILABLE: "Repair or start a node that could take it.",
    Cause.NEVER_FITS: "Change the request, or give its queue or partition room for it.",
    Cause.CLUSTER_FULL: "It starts when enough of the holders have ended.",
    Cause.NO_NODE_FITS: "It starts when one node has emptied far enough.",
}


def wait_model(snapshot: Snapshot) -> "YarnWaits":
    return YarnWaits(YarnCluster(snapshot), POLICIES.get(snapshot.flavour, YarnPolicy)(snapshot))


class YarnWaits(ShapeModel[Obstacle]):
    cluster: YarnCluster

    def __init__(self, cluster: YarnCluster, policy: YarnPolicy) -> None:
        super().__init__(cluster)
        self.policy, self.counted, self._finder = policy, policy.counted, ObstacleFinder(cluster, policy)
        # Looking over all nodes is the costly part, and is the same for every queue and user.
        self._of_nodes: dict[tuple[Any, ...], Blocker] = {}
        self._funnels: dict[tuple[Any, ...], tuple[FunnelStep, ...]] = {}

    def simulator(self) -> "YarnSimulator":
        return YarnSimulator(self)

    def of_shape(self, app: Application) -> Sequence[Obstacle]:
        requests = self.cluster.pending[app.id]
        found = [obstacle for request in requests for obstacle in self._finder.obstacles(app, request)]
        return sorted(found, key=lambda obstacle: obstacle.cause not in LASTING) if len(requests) > 1 else found

    def of_place_in_line(self, app: Application) -> Obstacle | None:
        kept = kept_from(self.cluster, self.policy, app, request := self.cluster.pending[app.id][0])
        return Obstacle(Cause.OUTRANKED, kept, request) if kept else None

    def describe(self, app: Application, obstacle: Obstacle) -> Blocker:
        shared = isinstance(obstacle.stopper, nodes.NoRoom) and obstacle.cause != Cause.OUTRANKED
        key = (obstacle.cause, request_shape(obstacle.request), obstacle.request.constraint)
        if not shared or not (found := self._of_nodes.get(key)):
            found = sentences.describe(self.cluster, self.policy, app, obstacle)
        if shared:
            self._of_nodes[key] = found
        return replace(found, request=obstacle.request, next_step=NEXT_STEPS.get(key[0], ""))

    def gauges(self, app: Application, binding: Obstacle) -> tuple[Gauge, ...]:
        limits = [limit for limit in self.policy.limits(self.cluster, app, binding.request) if limit.cap]
        if isinstance(first := binding.stopper, Limit):
            limits = [first, *(limit for limit in limits if limit.key != first.key)]
        return tuple(map(sentences.gauge, limits))

    def funnel(self, app: Application) -> tuple[FunnelStep, ...]:
        request = found[0].request if (found := self.obstacles(app)) else self.cluster.pending[app.id][0]
        if (key := request_shape(request)) not in self._funnels:
            self._funnels[key] = nodes.funnel(self.cluster, self.policy, request)
        return self._funnels[key]

    def node_fits(self, app: Application) -> NodeFits | None:
        if not self.cluster.pending.get(app.id):
            return None
        return node_fits(self.cluster, self.policy, app, next(iter(self.obstacles(app)), None))

    def assumptions(self, app: Application) -> tuple[str, ...]:
        return self.policy.assumptions(app)

    def trusts_reported_user_limit(self, app: Application) -> bool:
        """The formula of a user's limit rests on a count of active users, which YARN does not show."""
        return True

    def without_blockers(self, app: Application, verdict: Verdict) -> Verdict:
        if verdict.basis == Basis.UNKNOWN and app.held and not self.cluster.pending.get(app.id):
            summary = "Its master has a container, and has not registered yet."
            verdict = Verdict(cause=Cause.LAUNCHING, summary=summary, basis=Basis.INFERRED, evidence=verdict.evidence)
        if verdict.cause != Cause.LAUNCHING:
            return verdict
        node = app.runs[-1].node.partition(":")[0] if app.runs else ""
        advice = Fix(
            f"Read the master's log{' on ' + node if node else ''}: no setting of the scheduler holds it back.",
            command=shlex.join(["yarn", "logs", "-applicationId", app.id, "-am", "-1"]),
        )
        return replace(verdict, fixes=(advice,), facts={**verdict.facts, **({"node": node} if node else {})})

    def limits_of(self, user: str) -> Sequence[Gauge]:
        cluster, policy = self.cluster, self.policy
        queues = sorted({app.queue for app in cluster.applications.values() if app.user == user})[:MAX_QUEUES]
        request = Request(size={name: policy.step(name) for name in (MEMORY, VCORES)}, master=True)
        apps = (cluster.newcomer(queue, user, request) for queue in queues if queue in cluster.snapshot.queues)
        return [sentences.gauge(limit) for app in apps for limit in policy.limits(cluster, app, request) if limit.cap]


class YarnSimulator(YarnSimulatorBase):
    def __init__(self, model: YarnWaits) -> None:
        super().__init__(model.cluster, model.policy)
        self._model = model

    def model_of(self, cluster: YarnCluster) -> YarnWaits:
        return YarnWaits(cluster, self.policy)

    def fix_search(self, app: Application, budget: SearchBudget) -> YarnFixSearch:
        binding = self._model.obstacles(app)[0]
        # The obstacle may be that of another application of its shape, whose count of containers differs.
        own = next(r for r in self.cluster.pending[app.id] if request_shape(r) == request_shape(binding.request))
        return YarnFixSearch(self.cluster, app, binding.cause, budget, self.policy, binding.stopper, own)
