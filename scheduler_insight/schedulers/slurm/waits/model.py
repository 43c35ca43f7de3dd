"""Why a Slurm job waits. Numbers decide, and its Reason only confirms."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain.blockers import Blocker
from scheduler_insight.domain.causes import Basis, Cause, Fault
from scheduler_insight.domain.resources import VCORES
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.settings import BadSetting, Setting
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Fix, FunnelStep, Gauge, Verdict
from scheduler_insight.explain.budget import SearchBudget
from scheduler_insight.explain.model import BadRequest, NewRequest, Simulator, WaitModel
from scheduler_insight.explain.node_fits import NodeFits

from ..limits.cluster import SlurmCluster
from ..limits.reservations import planned
from . import sentences, whatif
from .fixes import SlurmFixSearch, line_of
from .node_fits import node_fits
from .obstacles import Chance, Kind, Obstacle, best_chance
from .simulation import simulate

BY_STATE = {
    "RUNNING": Verdict(cause=Cause.NONE, summary="It runs."),
    "COMPLETING": Verdict(cause=Cause.NONE, summary="It is ending, and its nodes are cleaning up after it."),
    "CONFIGURING": Verdict(cause=Cause.LAUNCHING, summary="It has its nodes, and waits for them to boot or be set up."),
    "STOPPED": Verdict(cause=Cause.HELD, summary="It was stopped with SIGSTOP, and keeps its CPUs.", fault=Fault.USER),
}
# Those ahead of it that wait for these reasons are what makes its own Reason `Priority`.
IN_LINE = ("Resources", "Priority", "Nodes required")


def wait_model(snapshot: Snapshot) -> "SlurmWaits":
    return SlurmWaits(SlurmCluster(snapshot))


class SlurmWaits(WaitModel):
    cluster: SlurmCluster
    numbers_from = "The jobs, nodes and limits of the latest poll."

    def __init__(self, cluster: SlurmCluster) -> None:
        super().__init__(cluster)
        # By shape.
        self._chances: dict[Any, Chance] = {}
        self._blockers: dict[Any, Sequence[Blocker]] = {}
        self._funnels: dict[Any, tuple[FunnelStep, ...]] = {}
        self._heads: dict[str, Application | None] = {}
        self._silent = {name for name, node in cluster.nodes.items() if "NOT_RESPONDING" in node.scheduler_state}

    def simulator(self) -> "SlurmSimulator":
        return SlurmSimulator(self.cluster)

    def own_verdict(self, app: Application, catalogue: Catalogue) -> Verdict | None:
        if self.cluster.pending.get(app.id) or app.requests:
            return None
        if self._silent and (lost := next((name for name in app.placements or () if name in self._silent), None)):
            return Verdict(
                cause=Cause.NODE_LOST,
                summary=f"It is listed as {app.scheduler_state}, but {lost} has stopped answering.",
                basis=Basis.INFERRED,
                fault=Fault.CLUSTER,
                facts={"node": lost},
                next_step="Check the node and its slurmd. After SlurmdTimeout, Slurm ends or requeues the job.",
            )
        if app.scheduler_state != "SUSPENDED":
            return BY_STATE.get(app.scheduler_state, BY_STATE["RUNNING"])
        if "SUSPEND" in self.cluster.site.get("", "PreemptMode") or "GANG" in self.cluster.site.get("", "PreemptMode"):
            summary = "It is suspended, as this cluster does to make room for other jobs, and resumes after them."
            return Verdict(cause=Cause.PREEMPTED, summary=summary, basis=Basis.INFERRED, fault=Fault.CONTENTION)
        resume = Fix("Resume it.", command=f"scontrol resume {app.id}")
        return Verdict(
            cause=Cause.HELD, summary="An operator has suspended it.", facts={"hold": "operator"}, fixes=(resume,)
        )

    def blockers(self, app: Application) -> Sequence[Blocker]:
        if not self.cluster.pending.get(app.id):
            return ()
        shared = self._chance(app)
        if not shared.obstacles:
            own = Chance(self.cluster, app, shared.partition) if shared.app is not app else shared
            found = own.kept_for_others() or self._behind(own, app)
            return self._described(own, [found]) if found else ()
        head = self._head(shared, app)
        key = self.cluster.shape(app), head and sentences.lead_of(head, app, figures=False), app.runs and app.id
        if key not in self._blockers:
            own = Chance(self.cluster, app, shared.partition) if shared.app is not app else shared
            self._blockers[key] = self._described(own, [*shared.obstacles, *filter(None, [self._behind(own, app)])])
        return self._blockers[key]

    def funnel(self, app: Application) -> tuple[FunnelStep, ...]:
        chance = self._chance(app)
        if (key := chance.place) not in self._funnels:
            table, up = chance.table, self.cluster.up
            large = table.usable_cpus(chance.layout, table.total, chance.allowed) > 0
            steps = {
                "All": up | ~up,
                f"In partition {chance.partition}": chance.members,
                "With its features and names": chance.allowed,
                "Large enough": large,
                "In service": large & up,
                "With room now": table.usable_cpus(chance.layout, self.cluster.room, large & up) > 0,
            }
            self._funnels[key] = tuple(FunnelStep(step, int(nodes.sum())) for step, nodes in steps.items())
        return self._funnels[key]

    def node_fits(self, app: Application) -> NodeFits | None:
        if not self.cluster.pending.get(app.id):
            return None
        return node_fits(self.cluster, app, lambda chance: bool(self._head(chance, app)))

    def limits_of(self, user: str) -> Sequence[Gauge]:
        app = self.cluster.newcomer("", user, whatif.request_from(self.cluster.site, NewRequest(user=user)))
        return sentences.gauges(best_chance(self.cluster.joined_by(app), app), Obstacle(Kind.LIMIT, Cause.NONE))

    def _chance(self, app: Application) -> Chance:
        """That of the first job of its shape."""
        if (shape := self.cluster.shape(app)) not in self._chances:
            self._chances[shape] = best_chance(self.cluster, app)
        return self._chances[shape]

    def _described(self, chance: Chance, obstacles: Sequence[Obstacle]) -> list[Blocker]:
        first, *further = (sentences.describe(chance, obstacle) for obstacle in obstacles)
        return [replace(first, limits=sentences.gauges(chance, obstacles[0])), *further]

    def _head(self, chance: Chance, app: Application) -> Application | None:
        """The first in its partition's line, for a job whose Reason is Priority."""
        if app.diagnostics != "Priority":
            return None
        if (name := chance.partition) not in self._heads:
            firsts = (apps[0] for _, apps in line_of(self.cluster) if apps[0].diagnostics.startswith(IN_LINE))
            self._heads[name] = next((one for one in firsts if name in self.cluster.request_of(one).partitions), None)
        return None if self._heads[name] is app else self._heads[name]

    def _behind(self, chance: Chance, app: Application) -> Obstacle | None:
        if not (head := self._head(chance, app)):
            return None
        return Obstacle(Kind.BEHIND, Cause.OUTRANKED, plans=(planned(self.cluster, head, 0, chance.members),))


class SlurmSimulator(Simulator[SlurmCluster]):
    counts = "tasks"
    ignores = (
        "Anything submitted or ended from now on, and priorities that shift. A new job goes last in line.",
        "Preemption, topology, the sockets that GPUs hang on, CPUs that jobs may share, and job_submit plugins.",
        "Who is in the groups that a partition or a reservation is open to.",
    )

    def model_of(self, cluster: SlurmCluster) -> SlurmWaits:
        return SlurmWaits(cluster)

    def run(self, cluster: SlurmCluster, budget: SearchBudget) -> None:
        waiting = sorted(
            (app for app in cluster.applications.values() if cluster.pending.get(app.id)), key=cluster.rank
        )
        simulate(cluster, budget, ([app] for app in waiting))

    def fix_search(self, app: Application, budget: SearchBudget) -> SlurmFixSearch:
        cause = next((one.cause for one in best_chance(self.cluster, app).obstacles), Cause.OUTRANKED)
        return SlurmFixSearch(self.cluster, app, cause, budget)

    def application_from(self, typed: NewRequest) -> Application:
        foreign = {"vcores": typed.size.get(VCORES, 1) != 1, "containers": typed.containers != 1}
        foreign |= {"partition": bool(typed.partition), "master": typed.master}
        errors = {name: "For Slurm, give this in options, as for sbatch." for name, given in foreign.items() if given}
        if typed.queue and typed.queue not in self.cluster.snapshot.queues:
            errors["queue"] = f"There is no partition called {typed.queue}; leave it empty for the default one."
        try:
            request = whatif.request_from(self.cluster.site, typed)
        except BadSetting as error:
            errors["options"] = str(error)
        if errors:
            raise BadRequest(errors)
        return self.cluster.newcomer(request.terms.get("Partition", ""), typed.user, request)

    def submit(self, cluster: SlurmCluster, app: Application) -> Application | Verdict:
        rejection = whatif.rejection(cluster.joined_by(app), app)
        return rejection.verdict(app.queue) if rejection else app

    def settings_to_try(self) -> list[Setting]:
        return whatif.settings_to_try(self.cluster)

    def refusals(self, settings: Mapping[str, str]) -> list[str]:
        return list(whatif.refusals(self.cluster.site, settings))
