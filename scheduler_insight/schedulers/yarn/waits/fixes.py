"""What can be tried for a YARN application: settings, nodes, a smaller or looser request, and endings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Changes
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Application, Node, Request
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.explain.advice import Harm
from scheduler_insight.explain.fixes import FixSearch, Part, fix_of
from scheduler_insight.explain.plans import Adjustment, Plan

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from ..limits.limit import KeptRoom, Limit
from .holders import Holders
from .nodes import NoRoom, candidates, demand
from .obstacles import Stopper
from .simulation import Simulation

MAX_NODES_TRIED = 4


class Stopped(NamedTuple):
    cluster: YarnCluster
    app: Application
    by: Stopper


@dataclass
class YarnFixSearch(FixSearch[Stopped]):
    cluster: YarnCluster
    policy: YarnPolicy
    stopper: Stopper
    request: Request

    def plans(self) -> Iterator[Plan | None]:
        found = False
        for way in (self.by_settings, self._by_nodes, self._by_request, self.by_ending, self._by_fewer_containers):
            for plan in filter(None, way()):
                found = True
                yield plan
        if not found:
            yield from self._by_last_resorts()

    def harm(self, plan: Plan) -> tuple[int, ...]:
        """Settling for fewer containers comes last."""
        kind, *rest = super().harm(plan)
        return Harm.LAST_RESORT if plan.instead and plan.instead.count != self.request.count else kind, *rest

    def play(self, plan: Plan) -> Stopped | None:
        simulation, app = self._simulated(plan)
        if simulation.cluster.has_started(app.id):
            return None
        _, result = simulation.attempt(app)
        # A simulation that ends with room to spare was cut short by a rival of the same shape.
        return Stopped(simulation.cluster, app, KeptRoom((), {}, "") if isinstance(result, str) else result)

    def adjustments(self, stopped: Stopped) -> Iterable[Adjustment]:
        limit = stopped.by.behind if isinstance(stopped.by, KeptRoom) else stopped.by
        return self.policy.adjustments(stopped.cluster, limit, stopped.app) if isinstance(limit, Limit) else ()

    def holders(self, stopped: Stopped) -> list[str]:
        return Holders(self.cluster, self.policy, self.budget).worth_ending(*stopped)

    def is_refused(self, plan: Plan) -> bool:
        return bool(plan.adjustments and self.policy.refusals(self.cluster, plan.settings))

    def as_fix(self, plan: Plan) -> Fix:
        moves = (self.policy.move(self.cluster.nodes[node].host, partition) for node, partition in plan.move.items())
        fix = fix_of([*self._parts(plan), *self.endings(plan)], (move.command for move in moves if move))
        # What the masters that start first go on to ask for cannot be known, and so cannot be simulated.
        simulation, app = self._simulated(plan)
        asked = (self.cluster.pending.get(id_) for id_ in simulation.cluster.granted if id_ != app.id)
        if not (others := sum(bool(requests and requests[0].master) for requests in asked)):
            return fix
        risk = f"That first starts {wording.counted(others, 'other application')}, whose requests may take the room."
        return structs.replace(fix, summary=f"{fix.summary} {risk}")

    def _by_request(self) -> Iterator[Plan | None]:
        request = self.request
        if smaller := self._largest_that(self.starts):
            yield Plan(instead=smaller)
        elif self.cause == Cause.NEVER_FITS and (smaller := self._largest_that(self._has_a_node)):
            yield self.completed(Plan(instead=smaller))
        if self.cause in (Cause.PLACEMENT, Cause.NEVER_FITS, Cause.NODE_UNAVAILABLE):
            yield from self._on_any_node()
            if request.partition and self.starts(elsewhere := Plan(instead=structs.replace(request, partition=""))):
                yield elsewhere

    def _on_any_node(self) -> Iterator[Plan | None]:
        if self.request.places or self.request.barred:
            loose = structs.replace(self.request, places=(), barred=(), constraint="", one_per_node=False)
            yield self.completed(Plan(instead=loose))

    def _by_nodes(self) -> Iterator[Plan | None]:
        stopper, request, cluster = self.stopper, self.request, self.cluster
        if not isinstance(stopper, NoRoom):
            return
        size = demand(self.policy, request)
        down = [n for n in stopper.candidates.in_place if not n.up and n.total and n.id not in cluster.changes.drain]
        # Somebody meant those to be out, which is questioned only where no other node could ever serve.
        down = [node for node in down if not node.taken_out or stopper.cause == Cause.NODE_UNAVAILABLE]
        down.sort(key=lambda node: (not resources.fits(size, node.total), node.taken_out, -node.total.get(MEMORY, 0)))
        counts = [n for n in range(1, len(down) + 1) if n <= MAX_NODES_TRIED or n == len(down)]
        batches = [Plan(restore=tuple(node.id for node in down[:n])) for n in counts]
        if enough := next(filter(self.starts, batches), None):
            yield enough
        elif batches and stopper.cause == Cause.NODE_UNAVAILABLE:
            yield self.completed(batches[-1])
        if not stopper.eligible and not request.places and self.policy.move("", ""):
            idle = (node for node in cluster.nodes.values() if node.up and not node.used)
            if able := [n for n in idle if n.partition != request.partition and resources.fits(size, n.total)]:
                smallest = min(able, key=lambda node: node.total.get(MEMORY, 0))
                yield self.completed(Plan(move={smallest.id: request.partition}))

    def _by_last_resorts(self) -> Iterator[Plan | None]:
        if smaller := self._largest_that(lambda plan: self.grown(plan, adjust=True, end_holders=False)[1] is None):
            yield self.completed(Plan(instead=smaller))
        yield from self._on_any_node()
        yield from self._by_fewer_containers(end_holders=True)

    def _by_fewer_containers(self, *, end_holders: bool = False) -> Iterator[Plan | None]:
        """For a request that is more than the cluster has room for: as many containers as can be had."""
        if self.request.count < 2 or len(self.cluster.pending[self.app.id]) > 1:
            return
        plan, stopped = self.grown(Plan(), adjust=True, end_holders=end_holders)
        if stopped and (got := self.request.count - stopped.cluster.pending[stopped.app.id][0].count):
            yield self.completed(replace(plan, instead=structs.replace(self.request, count=got)))

    def _largest_that(self, works: Callable[[Plan], bool]) -> Request | None:
        """The request with as little taken off each resource as will do. None if that is nothing, or never enough."""
        asked = demand(self.policy, self.request)

        def sized(amounts: Resources) -> Request:
            return structs.replace(self.request, size={**self.request.size, **amounts})

        best = {name: min(amount, self.policy.step(name)) for name, amount in asked.items()}
        if best == asked or not works(Plan(instead=sized(best))):
            return None
        for name, amount in asked.items():
            step = self.policy.step(name)
            low, high = 1, int(amount // step)
            while low < high:
                middle = (low + high + 1) // 2
                fine = works(Plan(instead=sized(best | {name: middle * step})))
                low, high = (middle, high) if fine else (low, middle - 1)
            best[name] = min(low * step, amount)
        return sized(best) if best != asked else None

    def _has_a_node(self, plan: Plan) -> bool:
        return bool(plan.instead and any(node.up for node in candidates(self.cluster, self.policy, plan.instead).large))

    def _simulated(self, plan: Plan) -> tuple[Simulation, Application]:
        cluster, app = self.cluster, self.app
        changes = Changes(settings=plan.settings, end=plan.end, restore=plan.restore, move=plan.move)
        if plan.instead and plan.instead.master:
            # A master can only be changed by submitting again, which goes to the back of the line.
            changes = changes.then(Changes(end=(app.id,)))
            cluster = cluster.joined_by(app := cluster.newcomer(app.queue, app.user, plan.instead))
        elif plan.instead:
            requests = tuple(plan.instead if one is self.request else one for one in cluster.pending[app.id])
            changes = changes.then(Changes(requests={app.id: requests}))
        simulation = Simulation(cluster.changed(changes), self.policy, self.budget)
        simulation.run(self._contenders(simulation.cluster, plan), until_started=app.id)
        return simulation, app

    def _contenders(self, cluster: YarnCluster, plan: Plan) -> Iterator[Application]:
        """Those whom the plan could set going too. All others stay blocked, since use only grows in a simulation."""
        reach = {self.app.queue, *(adjustment.queue for adjustment, _ in plan.adjustments)}
        everyone = plan.end or plan.restore or plan.move or "" in reach or (plan.instead and plan.instead.master)
        for queue, waiters in cluster.waiters.items():
            if everyone or queue in reach or reach.intersection(cluster.lineage(queue)):
                yield from waiters

    def _parts(self, plan: Plan) -> Iterator[Part]:
        if restored := [self.cluster.nodes[node] for node in plan.restore]:
            yield _restoring_words(restored), [{"node": node.host, "action": "restore"} for node in restored]
        for node, partition in plan.move.items():
            host = self.cluster.nodes[node].host
            how = f" {move.how}" if (move := self.policy.move(host, partition)) and move.how else ""
            words = f"move the idle node {host} to {wording.partition_name(partition)}{how}"
            yield words, [{"node": host, "action": "move", "partition": partition}]
        for adjustment, index in plan.adjustments:
            step = adjustment.steps[index]
            yield adjustment.say(step), [{"setting": name, "value": value} for name, value in step.items()]
        if plan.instead:
            yield _request_part(plan.instead, self.request)


def _restoring_words(nodes: list[Node]) -> str:
    words = f"bring back {wording.listing([node.host for node in nodes])}"
    if not (meant := [node.host for node in nodes if node.taken_out]):
        return words
    who = "it was" if len(nodes) == 1 else f"{wording.listing(meant)} {'was' if len(meant) == 1 else 'were'}"
    return f"{words}, unless {who} taken out of service for good"


def _request_part(instead: Request, asked: Request) -> Part:
    verb = "submit it again" if asked.master else "ask"
    if smaller := {name: amount for name, amount in instead.size.items() if amount != asked.size[name]}:
        sizes = f"{wording.amounts(smaller)} instead of {wording.amounts(asked.size, smaller)}"
        words = f"{verb} with a master of {sizes}" if asked.master else f"{verb} for containers of {sizes}"
        return words, [{"request": smaller}]
    if instead.count != asked.count:
        words = f"settle for {instead.count} of the {asked.count} containers, which is all that there is room for"
        return words, [{"request": {"containers": instead.count}}]
    if instead.partition != asked.partition:
        return f"{verb} in the default partition", [{"request": {"partition": ""}}]
    return f"{verb} without ruling out any node", [{"request": {"nodes": "any"}}]
