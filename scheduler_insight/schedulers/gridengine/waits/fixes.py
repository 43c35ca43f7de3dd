"""What can be tried for a Grid Engine job, and the commands that carry it out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain.cluster import Changes
from scheduler_insight.domain.resources import MEMORY, RUNTIME, SLOTS
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.explain.fixes import FixSearch, fix_of
from scheduler_insight.explain.plans import Adjustment, Plan

from ..limits import commands
from ..limits.cell import parts_of
from ..limits.cluster import SimulatedCell
from ..limits.policy import GridEnginePolicy, scoped_requests
from ..limits.wants import RESOURCE, SLOT_RANGE, JobRequest
from . import suggestions
from .candidates import Candidates
from .simulation import simulate

# A line is long if the kinds of request ahead, times the queue instances, are more than this.
LONG_LINE = 2000
SUBMIT_AGAIN = "The server JSV lets nobody change that in a waiting job, so submit it again."


@dataclass
class GridEngineFixSearch(FixSearch[Candidates]):
    cluster: SimulatedCell
    policy: GridEnginePolicy
    # Part of every plan while the line is too long to play: the priority that puts the job at its head.
    _always: tuple[tuple[Adjustment, int], ...] = ()
    # By the job's own rank, which is the only one that a plan moves.
    _ahead: dict[tuple[Any, ...], list[Application]] = field(default_factory=dict)

    # A parallel job may need something done on many hosts.
    max_parts = 32

    def endings_at_once(self, plan: Plan) -> int:
        return 1 + len(plan.end) // 4

    def plans(self) -> Iterator[Plan | None]:
        shapes = {self.cluster.shape(app) for app in self._contenders(self.cluster)}
        jump, instances = self.policy.precedence(self.app), self._candidates(self.cluster).requirements.instances
        if not jump.steps or (len(shapes) - 1) * len(instances) <= LONG_LINE:
            yield from super().plans()
            return
        self._always, found = (jump.utmost,), []
        for plan in filter(None, super().plans()):
            found.append(plan)
            yield plan.adding(*self._always)
        self._always = ()
        yield from filter(self.starts, found)

    def play(self, plan: Plan) -> Candidates | None:
        plan, id_ = plan.adding(*self._always), self.app.id
        request = self.cluster.pending[id_][0]
        requests = {id_: (replace(request, terms={**request.terms, **plan.terms}),)} if plan.terms else {}
        cluster = self.cluster.changed(Changes(settings=plan.settings, end=plan.end, requests=requests))
        simulate(cluster, self.policy, self.budget, self._contenders(cluster), until_started=id_)
        return None if cluster.has_started(id_) else self._candidates(cluster)

    def adjustments(self, stopped: Candidates) -> Iterable[Adjustment]:
        self.budget.spend(8 * len(stopped.requirements.instances))
        always = {adjustment.title for adjustment, _ in self._always}
        return [adjustment for adjustment in suggestions.adjustments(stopped) if adjustment.title not in always]

    def holders(self, stopped: Candidates) -> list[str]:
        self.budget.spend(4 * len(stopped.requirements.instances))
        return list(suggestions.holders(stopped))

    def as_fix(self, plan: Plan) -> Fix:
        parts = [
            (one.say(one.steps[step]), [self._as_change(*item, one.of_request) for item in one.steps[step].items()])
            for one, step in plan.adjustments
        ]
        anew = self.policy.needs_new_job(self.app, plan.terms)
        lines = commands.commands(self.policy.cell, self.app, plan.settings, plan.terms, plan.end, anew=anew)
        return fix_of([*parts, *self.endings(plan, "delete")], lines, scripted=True)

    def as_offered(self, plan: Plan, fix: Fix) -> Fix:
        if self.policy.needs_new_job(self.app, plan.terms):
            fix = replace(fix, summary=f"{fix.summary} {SUBMIT_AGAIN}")
        if scoped := scoped_requests(self.app):
            fix = replace(fix, summary=f"{fix.summary} That may not be enough, given {scoped}.", changes=())
        return fix

    def _candidates(self, cluster: SimulatedCell) -> Candidates:
        return Candidates(cluster, self.policy, self.app, cluster.pending[self.app.id][0])

    def _contenders(self, cluster: SimulatedCell) -> list[Application]:
        """Slots are given out in one strict order, so those behind cannot get in the way."""
        own = self.policy.rank(cluster, self.app)
        self.budget.spend(len(cluster.pending) // 2)
        if own not in self._ahead:
            waiting = (app for line in cluster.waiters.values() for app in line)
            self._ahead[own] = [app for app in waiting if self.policy.rank(cluster, app) <= own]
        return self._ahead[own]

    def _as_change(self, name: str, value: str, of_request: bool) -> dict[str, Any]:
        """One item of a step, in the public form of a fix's changes."""
        cell = self.policy.cell
        if of_request and name.startswith(RESOURCE):
            resource = cell.complex(name.removeprefix(RESOURCE))
            if cell.shown_as.get(resource.name) == MEMORY:
                want = JobRequest(self.app.user, {**self.app.requests[0].terms, name: value})
                return {"request": {MEMORY: want.size(cell, want.slots)[MEMORY], resource.name: value}}
            in_seconds = {RUNTIME: resource.amount(value)} if resource.name == "h_rt" else {}
            return {"request": {**in_seconds, resource.name: value}}
        if of_request:
            return {"request": {SLOTS: int(value)} if name == SLOT_RANGE else {name: value}}
        _, owner, attribute, _ = parts_of(name)
        if attribute == "restore":
            return {"node": owner, "action": attribute}
        if attribute in commands.QMOD:
            queue, _, host = owner.partition("@")
            return {"node": host, "action": attribute, "queue": queue}
        return {"setting": name, "value": value}
