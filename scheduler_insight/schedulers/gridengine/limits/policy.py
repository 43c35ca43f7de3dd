"""Grid Engine's arithmetic: where a request can go, and in which order jobs are tried."""

import heapq
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import SLOTS, Resources
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.explain.plans import Adjustment

from .. import unread
from ..reading.amounts import whole
from . import jsv, typed
from .cell import Cell, parts_of
from .cluster import SimulatedCell
from .instances import BOOKED, Exclusion, Obstacle, Pool, Requirements, fit
from .order import Order
from .pools import ARRAY_CAP, USER_CAP
from .remedies import Remedies, precedence
from .requirements import RequirementsBuilder
from .wants import PRIORITY, RESERVES, SCOPED, JobRequest

# Each booking costs a search over time, and those further back seldom decide anything.
MAX_BOOKERS = 16
# Requirements are large where there are many queue instances.
MAX_INSTANCES_KEPT = 200_000
WITHOUT_SETTINGS = (
    "qconf is refused on this host, so access lists, parallel environments, maxujobs and quota rules that are not in "
    "use are not known, and capacities are worked out from what is left."
)


class GridEnginePolicy:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.cell = Cell(snapshot.settings)
        refused = not self.cell.known and unread.UNREAD not in snapshot.settings
        self._assumed = (*([WITHOUT_SETTINGS] if refused else []), *unread.assumptions(snapshot))
        self._builders: dict[Any, RequirementsBuilder] = {}
        self._alternatives: dict[Any, tuple[list[Requirements], list[Requirements]]] = {}
        self._order = Order(snapshot, self.cell)
        self._most_bookers = min(whole(snapshot.settings.get("scheduler.max_reservation")), MAX_BOOKERS)
        apps = snapshot.applications.values() if self._most_bookers else ()
        self._reserving = [app for app in apps if app.requests and app.requests[0].terms.get(RESERVES)]

    def requirements(self, cluster: SimulatedCell, application: Application, request: Request) -> Requirements:
        layout = self._layout(cluster)
        if (key := (layout, application.user, *request.terms.items())) not in self._alternatives:
            if sum(builder.instances_made for builder in self._builders.values()) > MAX_INSTANCES_KEPT:
                self._builders, self._alternatives = {}, {}
            if layout not in self._builders:
                settings = {**self._snapshot.settings, **dict(layout[0])}
                self._builders[layout] = RequirementsBuilder(settings, self._snapshot.nodes, layout[1])
            builder, want = self._builders[layout], JobRequest(application.user, request.terms)
            self._alternatives[key] = builder.alternatives(want), builder.master_alternatives(want)
        choices, for_master = self._alternatives[key]
        if len(choices) == 1 and not for_master:
            return choices[0]
        promise = partial(self._promise, cluster)
        # Both the job and its master task need room, so the one that is further from it is explained.
        return min((max(some, key=promise) for some in (choices, for_master) if some), key=promise)

    def caps(self, cluster: SimulatedCell) -> Mapping[str, float]:
        """By setting, the caps of pools that the changes have moved."""
        if "caps" not in cluster.memo:
            changed = self._changed(cluster)
            cluster.memo["caps"] = {name: cap for name, value in changed if (cap := self._cap(name, value)) is not None}
        caps: Mapping[str, float] = cluster.memo["caps"]
        return caps

    def bookers(self, cluster: SimulatedCell) -> list[Application]:
        """The waiting jobs that the scheduler reserves room for, in its order."""
        waiting = (app for app in self._reserving if cluster.pending.get(app.id))
        return heapq.nsmallest(self._most_bookers, waiting, key=lambda app: self.rank(cluster, app))

    def remedies(
        self, cluster: SimulatedCell, application: Application, obstacles: Sequence[Obstacle]
    ) -> list[Adjustment]:
        """In the order of the obstacles that they lift."""
        want = JobRequest(application.user, application.requests[0].terms)
        remedies = Remedies(cluster, self.cell, self.caps(cluster), want, obstacles)
        rivals = cluster.allocated or any(
            isinstance(s.what, Exclusion) and s.what.kind == BOOKED and s.what.holders for s in obstacles
        )
        jump = self.precedence(application)
        return [*remedies.all(), *([jump] if rivals and obstacles and jump.steps else ())]

    def precedence(self, application: Application) -> Adjustment:
        """Moves it up the line."""
        jump = precedence(application.priority)
        return replace(jump, steps=()) if jsv.refuses(self.cell, [PRIORITY]) else jump

    def request_from(self, queue: str, size: Resources, options: str) -> Request:
        """`options` are typed as for qsub. Raises `BadSetting`."""
        want = JobRequest("", typed.read_terms(self.cell, self._snapshot.nodes, queue, size, options))
        return Request(size=want.size(self.cell, want.slots), terms=want.terms)

    def rank(self, cluster: SimulatedCell, application: Application) -> tuple[Any, ...]:
        job, _, task = application.id.partition(".")
        if not (changed := cluster.changes.requests.get(application.id)):
            return -self._order.precedence(application, None), whole(job) or math.inf, whole(task)
        terms = changed[0].terms
        anew = self.needs_new_job(application, dict(terms.items() - application.requests[0].terms.items()))
        precedence = self._order.precedence(application, JobRequest("", terms), anew=anew)
        return -precedence, math.inf if anew else whole(job) or math.inf, whole(task)

    def assumptions(self, application: Application) -> tuple[str, ...]:
        found = list(self._assumed)
        if scoped := scoped_requests(application):
            found.append(
                f"It asks for {scoped} for only some of its tasks. That is not fully checked, and may hold it back too."
            )
        return tuple(found)

    def needs_new_job(self, application: Application, terms: Mapping[str, str]) -> bool:
        """Whether it must be submitted again to have these terms. A what-if's job is not submitted yet."""
        return application.id in self._snapshot.applications and jsv.refuses(self.cell, terms)

    def _changed(self, cluster: SimulatedCell) -> list[tuple[str, str]]:
        return [
            item for item in cluster.changes.settings.items() if item[1] != self._snapshot.settings.get(item[0], "")
        ]

    def _layout(self, cluster: SimulatedCell) -> tuple[tuple[tuple[str, str], ...], tuple[str, ...]]:
        """The changes that requirements depend on. A cap is looked up when it is needed, so it is none."""
        if "layout" not in cluster.memo:
            caps = self.caps(cluster)
            changed = tuple(item for item in self._changed(cluster) if item[0] not in caps)
            cluster.memo["layout"] = changed, cluster.changes.drain
        layout: tuple[tuple[tuple[str, str], ...], tuple[str, ...]] = cluster.memo["layout"]
        return layout

    def _cap(self, setting: str, value: str) -> float | None:
        _, _, attribute, item = parts_of(setting)
        if setting not in self._snapshot.settings:
            # No pool goes by it yet.
            return None
        if setting in (USER_CAP, ARRAY_CAP):
            return whole(value) or math.inf
        resource = self.cell.complex(item or attribute)
        return resource.amount(value) if attribute in (SLOTS, "complex_values", "limit") and resource.consumed else None

    def _promise(self, cluster: SimulatedCell, requirements: Requirements) -> tuple[bool, ...]:
        """Of the parallel environments that a wildcard matches: one that it could start in now, else some day."""
        caps = self.caps(cluster)

        def cap(pool: Pool) -> float:
            return caps.get(pool.setting, pool.cap)

        def free(pool: Pool) -> float:
            return cap(pool) - cluster.used(Account(pool.key)).get(pool.unit, 0)

        return tuple(bool(fit(requirements, requirements.open_nodes, room)) for room in (free, cap))


def scoped_requests(application: Application) -> str:
    return application.requests[0].terms.get(SCOPED, "") if application.requests else ""
