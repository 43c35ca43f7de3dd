"""What YARN would make of a new request or of other settings."""

import math
from abc import ABC
from collections.abc import Mapping

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.blockers import prefixed
from scheduler_insight.domain.causes import Basis, Cause, Fault, State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.settings import Setting
from scheduler_insight.domain.snapshot import Application, Request
from scheduler_insight.domain.verdict import Fix, Verdict
from scheduler_insight.explain.budget import SearchBudget
from scheduler_insight.explain.model import BadRequest, NewRequest, Simulator

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from .simulation import Simulation


class YarnSimulatorBase(Simulator[YarnCluster], ABC):
    counts = "containers"
    ignores = (
        "What applications ask for after they start, and anything submitted or ended from now on.",
        "Preemption, access lists, and the cap on submissions to the whole cluster.",
        "Which node a container lands on, and the short waits for a node near its data.",
        "Containers on a drained node go on running.",
    )

    def __init__(self, cluster: YarnCluster, policy: YarnPolicy) -> None:
        super().__init__(cluster)
        self.policy = policy

    def run(self, cluster: YarnCluster, budget: SearchBudget) -> None:
        Simulation(cluster, self.policy, budget).run(cluster.applications.values())

    def settings_to_try(self) -> list[Setting]:
        return self.policy.settings_to_try(self.cluster)

    def refusals(self, settings: Mapping[str, str]) -> list[str]:
        return self.policy.refusals(self.cluster, settings)

    def application_from(self, typed: NewRequest) -> Application:
        snapshot = self.cluster.snapshot
        errors = {"options": "This scheduler takes none; use the other fields."} if typed.options else {}
        leaves = [queue.path for queue in snapshot.queues.values() if queue.leaf]
        named = [path for path in leaves if typed.queue in (path, path.rpartition(".")[2])]
        if len(named) != 1:
            problem = "Several queues have that name" if named else "Name a leaf queue"
            if typed.queue and not any(typed.queue in (path, path.rpartition(".")[2]) for path in snapshot.queues):
                problem = f"There is no queue called {typed.queue}"
            errors["queue"] = f"{problem}; use a full path such as {(named or leaves or ['root.default'])[0]}."
        if not typed.size.get(MEMORY):
            errors["memory_mb"] = "Say how much memory one container needs."
        of_queues = (partition for queue in snapshot.queues.values() for partition in queue.shares)
        if typed.partition not in {"", *of_queues, *(node.partition for node in snapshot.nodes.values())}:
            errors["partition"] = f"There is no partition called {typed.partition}."
        if typed.master and typed.containers != 1:
            errors["containers"] = "A new application starts with one container, its master."
        if errors:
            raise BadRequest(errors)
        size = resources.positive(typed.size)
        request = Request(size=size, count=typed.containers, partition=typed.partition, master=typed.master)
        return self.cluster.newcomer(named[0], typed.user, request, State.WAITING if typed.master else State.RUNNING)

    def submit(self, cluster: YarnCluster, app: Application) -> Application | Verdict:
        asked, step = app.requests[0], self.policy.step
        if rejection := self.policy.rejection(cluster, app):
            return rejection.verdict(app.queue)
        if not (largest := self.policy.largest_request(cluster, app)).short:
            rounded = {name: math.ceil(amount / step(name)) * step(name) for name, amount in asked.size.items()}
            return replace(app, requests=(replace(asked, size=rounded),))
        cap = {name: largest.cap[name] for name in largest.short}
        source = f"set by {largest.setting}" if largest.setting else "the size of the largest node"
        absent = [wording.resource_name(name) for name, most in cap.items() if not (most or largest.setting)]
        reason = f"one container may have at most {wording.amounts(cap)}, which is {source}"
        return Verdict(
            cause=Cause.INVALID_REQUEST,
            summary=f"It would be refused: {f'no node in service has {absent[0]}' if absent else reason}.",
            basis=Basis.INFERRED,
            fault=Fault.USER,
            facts=prefixed("requested", asked.size) | prefixed("maximum", cap),
            fixes=(Fix(f"Ask for {wording.at_most(cap)}, and try that here."),),
        )
