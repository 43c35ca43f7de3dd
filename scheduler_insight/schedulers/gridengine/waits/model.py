"""Why a Grid Engine job waits, found by narrowing the queue instances that could take it."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from scheduler_insight.domain.blockers import Blocker
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import VCORES
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.settings import BadSetting, Setting
from scheduler_insight.domain.snapshot import Application, Facts, Snapshot
from scheduler_insight.domain.verdict import Evidence, FunnelStep, Gauge, Verdict
from scheduler_insight.explain.budget import SearchBudget
from scheduler_insight.explain.messages import SchedulerMessage, confirmed
from scheduler_insight.explain.model import BadRequest, NewRequest, Simulator
from scheduler_insight.explain.node_fits import NodeFits
from scheduler_insight.explain.shapes import ShapeModel

from ..limits import typed
from ..limits.cluster import SimulatedCell
from ..limits.policy import GridEnginePolicy
from ..limits.triable import TriableSettings
from ..limits.wants import JobRequest
from . import obstacles, sentences, troubles
from .candidates import Candidates
from .fixes import GridEngineFixSearch
from .node_fits import node_fits
from .obstacles import ObstacleGroup
from .simulation import simulate

NEXT_STEPS = {
    Cause.NODE_UNAVAILABLE: "It starts when one of those is back in service.",
    Cause.NEVER_FITS: "Change the request, or give a queue what it asks for.",
    Cause.ACCESS_DENIED: "Send it to a queue that is open to it, or change who may use this one.",
    Cause.OUTRANKED: "It starts when the reservation has ended.",
    Cause.CLUSTER_FULL: "It starts when enough of the holders have ended.",
    Cause.NO_NODE_FITS: "It starts when one node has emptied far enough.",
}


def wait_model(snapshot: Snapshot) -> "GridEngineWaits":
    return GridEngineWaits(SimulatedCell(snapshot), GridEnginePolicy(snapshot))


class GridEngineWaits(ShapeModel[ObstacleGroup]):
    cluster: SimulatedCell

    def __init__(self, cluster: SimulatedCell, policy: GridEnginePolicy) -> None:
        super().__init__(cluster)
        self.policy = policy
        self._described: dict[ObstacleGroup, Blocker] = {}

    def simulator(self) -> "GridEngineSimulator":
        return GridEngineSimulator(self)

    def own_verdict(self, app: Application, catalogue: Catalogue) -> Verdict | None:
        if not (
            found := troubles.trouble(self.cluster.snapshot, self.policy.cell, app, catalogue.match(app.statement))
        ):
            return None
        said = app.statement.text if app.statement else ""
        return replace(
            found.verdict,
            facts=({"queue": app.queue} if app.queue else {}) | dict(found.verdict.facts),
            holders=self.largest_holders(found.holders) if found.holders else (),
            holder_count=len(found.holders),
            evidence=(Evidence("diagnostics", said),) if said else (),
        )

    def of_shape(self, app: Application) -> Sequence[ObstacleGroup]:
        return obstacles.obstacle_groups(self._candidates(app))

    def of_place_in_line(self, app: Application) -> ObstacleGroup | None:
        return obstacles.booked(self._candidates(app))

    def describe(self, app: Application, obstacle: ObstacleGroup) -> Blocker:
        if obstacle not in self._described:
            self._described[obstacle] = sentences.describe(obstacle)
        request, next_step = self.cluster.pending[app.id][0], NEXT_STEPS.get(obstacle.cause, "")
        return replace(self._described[obstacle], request=request, next_step=next_step)

    def gauges(self, app: Application, binding: ObstacleGroup) -> tuple[Gauge, ...]:
        return sentences.gauges(binding, self._candidates(app).requirements.own)

    def funnel(self, app: Application) -> tuple[FunnelStep, ...]:
        return self._candidates(app).remembered(obstacles.funnel)

    def node_fits(self, app: Application) -> NodeFits | None:
        return node_fits(self._candidates(app)) if self.cluster.pending.get(app.id) else None

    def assumptions(self, app: Application) -> tuple[str, ...]:
        return self.policy.assumptions(app)

    def with_messages(self, verdict: Verdict, messages: Sequence[SchedulerMessage]) -> Verdict:
        """Each message speaks of one queue or host, so it confirms only what is said of that one."""
        fitting = (one for one in messages if one.match and _agree(one.match.facts, verdict.facts))
        offers = (one.match.facts for one in messages if one.match and one.match.rule.level == "request")
        offered = {name: fact for facts in offers for name, fact in facts.items() if name.startswith("offered_")}
        return replace(confirmed(verdict, fitting), facts={**offered, **verdict.facts})

    def limits_of(self, user: str) -> Sequence[Gauge]:
        request = self.policy.request_from("", {}, "")
        candidates = Candidates(self.cluster, self.policy, self.cluster.newcomer("", user, request), request)
        consumptions = {
            use.pool: use
            for instance in candidates.without(Cause.ACCESS_DENIED)
            for use in instance.consumptions
            if use.pool.cause
        }
        found = []
        for pool, consumption in consumptions.items():
            title, cap, used = (
                " ".join(filter(None, [pool.title, pool.purpose])),
                candidates.cap(pool),
                candidates.used(pool),
            )
            found.append(
                Gauge(
                    title, pool.unit, cap, used, consumption.amount, used + consumption.amount > cap, "", pool.setting
                )
            )
        return found

    def _candidates(self, app: Application) -> Candidates:
        return Candidates(self.cluster, self.policy, app, self.cluster.pending[app.id][0])


def _agree(said: Facts, ours: Facts) -> bool:
    return all(ours.get(name) == said[name] for name in ("resource", "queue", "rule") if name in said)


class GridEngineSimulator(Simulator[SimulatedCell]):
    counts = "tasks"
    ignores = (
        "Anything submitted or ended from now on, and priorities that shift as jobs start.",
        "The load that started jobs will cause, calendars, and queues that suspend others.",
        "Jobs on a drained host go on running.",
    )

    def __init__(self, model: GridEngineWaits) -> None:
        super().__init__(model.cluster)
        self._model, self._policy, self._cell = model, model.policy, model.policy.cell

    def model_of(self, cluster: SimulatedCell) -> GridEngineWaits:
        return GridEngineWaits(cluster, self._policy)

    def run(self, cluster: SimulatedCell, budget: SearchBudget) -> None:
        simulate(cluster, self._policy, budget, cluster.applications.values())

    def fix_search(self, app: Application, budget: SearchBudget) -> GridEngineFixSearch:
        return GridEngineFixSearch(self.cluster, app, self._model.obstacles(app)[0].cause, budget, self._policy)

    def application_from(self, typed: NewRequest) -> Application:
        foreign = {
            "vcores": typed.size.get(VCORES, 1) != 1,
            "containers": typed.containers != 1,
            "partition": typed.partition,
            "master": typed.master,
        }
        errors = {name: "This scheduler has no such thing; use options." for name, given in foreign.items() if given}
        if typed.queue and typed.queue not in self.cluster.snapshot.queues:
            errors["queue"] = f"There is no queue called {typed.queue}; leave it empty for any."
        try:
            request = self._policy.request_from(typed.queue, typed.size, typed.options)
        except BadSetting as error:
            errors["options"] = str(error)
        if errors:
            raise BadRequest(errors)
        return self.cluster.newcomer(typed.queue, typed.user, request)

    def submit(self, cluster: SimulatedCell, app: Application) -> Application | Verdict:
        """A request of any size is accepted, and waits."""
        cell, want = self._cell.showing(cluster.changes.settings), JobRequest(app.user, app.requests[0].terms)
        rejection = typed.rejection(cell, want, list(cluster.applications.values()))
        return rejection.verdict(app.queue) if rejection else app

    def settings_to_try(self) -> list[Setting]:
        return TriableSettings(self._cell, self.cluster).listed()

    def refusals(self, settings: Mapping[str, str]) -> list[str]:
        return list(TriableSettings(self._cell, self.cluster).refusals(settings))
