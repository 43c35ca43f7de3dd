"""Plays the ResourceManager's next moves. Every fix and every what-if is checked by this."""

from bisect import insort
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import arrival
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Application, Request
from scheduler_insight.explain.budget import SearchBudget

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from ..limits.limit import Gate, Limit
from .nodes import NoRoom, find_node
from .obstacles import Stopper, kept_from


class Simulation:
    def __init__(self, cluster: YarnCluster, policy: YarnPolicy, budget: SearchBudget) -> None:
        """The simulated cluster is changed in place."""
        self.cluster = cluster
        self._policy = policy
        self._budget = budget
        # By application. Granting a container makes the scheduler look at no gate again.
        self._not_activated: dict[str, Limit] = {}

    def run(self, contenders: Iterable[Application], until_started: str = "") -> None:
        """Grants containers in the scheduler's order, until none can be or the one application has all of its own."""
        waiting = sorted((app for app in contenders if self.cluster.pending.get(app.id)), key=arrival)
        self._budget.spend(3 * len(waiting))
        self._open_gates(waiting)
        # What was kept from one application may be free once others are served.
        while self._round(waiting, until_started) and not self.cluster.has_started(until_started):
            waiting = [app for app in waiting if self.cluster.pending[app.id]]

    def attempt(self, app: Application) -> tuple[Request, str | Stopper]:
        """The next request with its node, or the first with what stops it."""
        requests = self.cluster.pending[app.id]
        first = requests[0], self._attempt(app, requests[0])
        if not isinstance(first[1], str) and not self._policy.serves_in_order:
            for request in requests[1:]:
                if isinstance(node := self._attempt(app, request), str):
                    return request, node
        return first

    def _attempt(self, app: Application, request: Request) -> str | Stopper:
        self._budget.spend()
        if limit := next((limit for limit in self._policy.limits(self.cluster, app, request) if limit.short), None):
            return limit
        if app.id in self._not_activated:
            return self._not_activated[app.id]
        node = find_node(self.cluster, self._policy, app, request)
        if isinstance(node, NoRoom):
            self._budget.spend(len(node.eligible))
            return node
        self._budget.spend(len(self.cluster.pending) // 4)
        return kept_from(self.cluster, self._policy, app, request) or node

    def _open_gates(self, waiting: list[Application]) -> None:
        """Admission and activation go by arrival, and come before any container is placed."""
        cluster = self.cluster
        shut: dict[tuple[Any, ...], Limit] = {}
        for app in waiting:
            request = cluster.pending[app.id][0]
            if not request.master or app.id in cluster.activated:
                continue
            alike = cluster.shape(app)
            if not (gate := shut.get(alike) or self._pass_gates(app, request)):
                continue
            # One that was only now admitted has another shape, and the next of its old one must be admitted too.
            if alike == cluster.shape(app):
                shut[alike] = gate
            if gate.gate == Gate.ACTIVATION:
                self._not_activated[app.id] = gate

    def _pass_gates(self, app: Application, request: Request) -> Limit | None:
        """Takes the application as far as it gets, and gives the limit that stops it."""
        self._budget.spend()
        limits = self._policy.limits(self.cluster, app, request)
        short = (limit for limit in limits if limit.short and limit.gate <= Gate.ACTIVATION)
        shut = min(short, key=lambda limit: limit.gate, default=None)
        if not shut or shut.gate > Gate.ADMISSION:
            self.cluster.admit(app)
        if not shut and any(limit.gate == Gate.ACTIVATION for limit in limits):
            self.cluster.activate(app, request)
        return shut

    def _round(self, waiting: list[Application], until_started: str) -> bool:
        cluster, granted = self.cluster, False

        def rank(app: Application) -> tuple[Any, ...]:
            return self._policy.rank(cluster, app)

        # Only an application's own turn can change its shape.
        shapes: dict[str, tuple[Any, ...]] = {}

        def shape_of(app: Application) -> tuple[Any, ...]:
            return shapes.get(app.id) or shapes.setdefault(app.id, cluster.shape(app))

        lines: dict[str, list[Application]] = {}
        for app in waiting:
            lines.setdefault(app.queue, []).append(app)
        for line in lines.values():
            line.sort(key=rank)
        # By queue. A user's limit grows with the queue's use, and the scheduler starts each turn at the line's head.
        over_their_limit: dict[str, list[Application]] = {}
        while lines and not self.cluster.has_started(until_started):
            line = min(lines.values(), key=lambda line: rank(line[0])) if len(lines) > 1 else next(iter(lines.values()))
            app = line.pop(0)
            shapes.pop(app.id, None)
            request, result = self.attempt(app)
            if isinstance(result, str):
                node = result if app.id == until_started else self._contested(app, request, until_started) or result
                cluster.grant(app, request, node, reservations_charged=self._policy.charges_reservations)
                granted = True
                for again in (*over_their_limit.pop(app.queue, ()), *([app] if cluster.pending[app.id] else ())):
                    insort(line, again, key=rank)
            else:
                refused = cluster.shape(app)
                self._budget.spend(len(line) + 4 * len(lines))
                if isinstance(result, Limit) and result.cause == Cause.USER_LIMIT:
                    alike = (other for other in line if shape_of(other) == refused)
                    over_their_limit.setdefault(app.queue, []).extend((app, *alike))
                line[:] = [other for other in line if shape_of(other) != refused]
                if app.id != until_started:
                    self._reserve(app, request, result)
            if not line:
                del lines[app.queue]
        return granted

    def _contested(self, app: Application, request: Request, by: str) -> str | None:
        """Which node reports first is chance, so a rival is taken to land where the one that is tied to it must."""
        places = tuple(place for tied in self.cluster.pending.get(by, ()) for place in tied.places)
        if not places or request.places:
            return None
        node = find_node(self.cluster, self._policy, app, replace(request, places=places))
        return None if isinstance(node, NoRoom) else node

    def _reserve(self, app: Application, request: Request, stopper: Stopper) -> None:
        cluster = self.cluster
        if not isinstance(stopper, NoRoom) or stopper.cause != Cause.NO_NODE_FITS:
            return
        open_nodes = [node.id for node in stopper.eligible if node.id not in cluster.reserved_nodes]
        if self._policy.charges_reservations and open_nodes and app.id not in cluster.reserved:
            cluster.reserve(app, request, max(open_nodes, key=lambda node: cluster.free[node].get(MEMORY, 0)))
