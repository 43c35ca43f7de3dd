"""Searches for what would start a Slurm job."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from scheduler_insight.domain.cluster import Changes
from scheduler_insight.domain.resources import MEMORY, RUNTIME
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.explain.fixes import FixSearch, fix_of
from scheduler_insight.explain.plans import Adjustment, Plan

from ..limits.cluster import Rank, SlurmCluster
from ..limits.request import JobRequest
from ..limits.site import parts_of
from ..reading.values import CPUS
from . import suggestions
from .commands import commands
from .obstacles import Chance, Obstacle, best_chance
from .simulation import simulate

# With more kinds of request ahead than this, a fix puts the job first in line, and is then tried without that.
LONG_LINE = 40
NEVER_STARTS = ("Hold", "Dependency", "StartTime")


class Stopped(NamedTuple):
    chance: Chance
    obstacle: Obstacle | None


def line_of(cluster: SlurmCluster) -> list[tuple[Rank, list[Application]]]:
    """The jobs that are not held, by shape, in the order of each shape's first."""
    if "line" not in cluster.known:
        by_shape: dict[Any, list[Application]] = {}
        for app in sorted((app for app in cluster.applications.values() if app.requests), key=cluster.rank):
            if not any(map(cluster.request_of(app).term, NEVER_STARTS)):
                by_shape.setdefault(cluster.shape(app), []).append(app)
        cluster.known["line"] = [(cluster.rank(apps[0]), apps) for apps in by_shape.values()]
    found: list[tuple[Rank, list[Application]]] = cluster.known["line"]
    return found


@dataclass
class SlurmFixSearch(FixSearch[Stopped]):
    cluster: SlurmCluster
    _always: tuple[tuple[Adjustment, int], ...] = ()
    _ahead: dict[tuple[Rank, str], list[list[Application]]] = field(default_factory=dict)

    def endings_at_once(self, plan: Plan) -> int:
        return 1 + len(plan.end) // 4

    def plans(self) -> Iterator[Plan | None]:
        if len(self._rivals(self.cluster)) <= LONG_LINE:
            yield from super().plans()
            return
        self._always, found = (suggestions.first_in_line(best_chance(self.cluster, self.app)).utmost,), []
        for plan in filter(None, super().plans()):
            found.append(plan)
            yield plan.adding(*self._always)
        self._always = ()
        yield from filter(self.starts, found)

    def play(self, plan: Plan) -> Stopped | None:
        plan, id_ = plan.adding(*self._always), self.app.id
        request = self.cluster.pending[id_][0]
        terms = {name: value for name, value in {**request.terms, **plan.terms}.items() if value}
        if "NumCPUs" in plan.terms:
            terms.pop("Billing", None)
        requests = {id_: (replace(request, terms=terms),)} if plan.terms else {}
        self.budget.spend(len(self.cluster.pending) // 50)
        cluster = self.cluster.changed(Changes(settings=plan.settings, end=plan.end, requests=requests))
        simulate(cluster, self.budget, [*self._rivals(cluster), [self.app]], until=id_)
        if cluster.has_started(id_):
            return None
        chance = best_chance(cluster, self.app)
        return Stopped(chance, next(iter(chance.obstacles), None) or chance.kept_for_others())

    def adjustments(self, stopped: Stopped) -> Iterable[Adjustment]:
        if not stopped.obstacle:
            return ()
        found = list(suggestions.adjustments(stopped.chance, stopped.obstacle))
        # Where those ahead would take what a change frees.
        if stopped.chance.cluster.granted:
            found.append(suggestions.first_in_line(stopped.chance))
        return [one for one in found if one.title not in {always.title for always, _ in self._always}]

    def holders(self, stopped: Stopped) -> list[str]:
        self.budget.spend(len(self.cluster.nodes))
        return suggestions.holders(stopped.chance, stopped.obstacle) if stopped.obstacle else []

    def as_fix(self, plan: Plan) -> Fix:
        parts = [(one.say(one.steps[step]), self._as_changes(one, step)) for one, step in plan.adjustments]
        return fix_of(
            [*parts, *self.endings(plan, "cancel")],
            commands(self.app, plan.settings, plan.terms, plan.end),
            scripted=not any(name.startswith("licence.") for name in plan.settings),
        )

    def _as_changes(self, adjustment: Adjustment, index: int) -> list[dict[str, Any]]:
        step = adjustment.steps[index]
        if not adjustment.of_request:
            return [
                {"node": parts_of(name).name, "action": "restore"}
                if name.startswith("node.")
                else {"setting": name, "value": value}
                for name, value in step.items()
            ]
        old = self.cluster.request_of(self.app)
        new = JobRequest.of({name: value for name, value in {**old.terms, **step}.items() if value})
        sizes = {
            name: new.size[name]
            for name in (CPUS, MEMORY)
            if new.size.get(name) != old.size.get(name) and name in new.size
        }
        return [{"request": {**sizes, **({RUNTIME: new.time_limit} if "TimeLimit" in step else {}), **step}}]

    def _rivals(self, cluster: SlurmCluster) -> list[list[Application]]:
        """Those ahead that could take its nodes, its licences or what its limits leave."""
        request, rank = cluster.request_of(self.app), cluster.rank(self.app)
        if (key := (rank, request.term("Partition"))) not in self._ahead:
            line = line_of(self.cluster)
            line = line[: bisect_left(line, rank, key=lambda part: part[0])]
            self.budget.spend(len(line))
            near = {
                name
                for name in cluster.snapshot.queues
                if any(
                    (cluster.table.of_partition(name) & cluster.table.of_partition(one)).any()
                    for one in request.partitions
                )
            }
            limited = any(cap.pool for cap in best_chance(cluster, self.app).caps) or request.licences
            self._ahead[key] = [
                apps[: bisect_left(apps, rank, key=self.cluster.rank)]
                for _, apps in line
                if limited or not near.isdisjoint(self.cluster.request_of(apps[0]).partitions)
            ]
            self._ahead[key] = [[app for app in apps if app.id != self.app.id] for apps in self._ahead[key]]
        return self._ahead[key]
