"""Searches for the least that has to change for one application to be served.

A plan grows until a trial serves the application, with each setting at its top. Then every part that is not needed
is dropped, and every setting is bisected down. So the formulas never have to be inverted, and each plan that is
returned has passed a trial exactly as it stands.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from msgspec import structs

from scheduler_insight.domain import resources
from scheduler_insight.domain.board import Board, Changes
from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.domain.limits import Kept, Knob, Limit, Policy
from scheduler_insight.domain.resources import MEMORY, SLOTS, Resources
from scheduler_insight.domain.seat_policy import Cost, Remedy
from scheduler_insight.domain.snapshot import Application, Request

from . import leads
from .hindrances import Hindrance
from .holders import Holders
from .obstacles import Obstacle, Stopper
from .room import NoRoom, candidates, demand
from .trial import Effort, Place, Trial, shape

MOST_PARTS = 16
# A parallel request may need something done at many seats.
MOST_PARTS_FOR_SEATS = 32
MOST_FIRST_KNOBS = 8
# In seats that one trial has to look at for those ahead.
LONG_LINE = 2000
MOST_NODES_TRIED = 4


@dataclass(frozen=True)
class Plan:
    # Each knob with the index of its chosen step.
    turns: tuple[tuple[Knob, int], ...] = ()
    end: tuple[str, ...] = ()
    instead: Request | None = None
    restore: tuple[str, ...] = ()
    move: dict[str, str] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, str]:
        return self._values(own=False)

    @property
    def terms(self) -> dict[str, str]:
        """Those of the request that change."""
        return self._values(own=True)

    def _values(self, *, own: bool) -> dict[str, str]:
        steps = (knob.steps[step] for knob, step in self.turns if (isinstance(knob, Remedy) and knob.own) == own)
        return {name: value for step in steps for name, value in step.items()}

    def turned(self, index: int, step: int | None) -> "Plan":
        turn = () if step is None else ((self.turns[index][0], step),)
        return replace(self, turns=(*self.turns[:index], *turn, *self.turns[index + 1 :]))


def cost_of(knob: Knob) -> Cost:
    return knob.cost if isinstance(knob, Remedy) else Cost.SETTING


@dataclass(frozen=True)
class Outcome:
    board: Board
    app: Application
    # None once the application is served.
    stopper: Stopper | None


class Planner:
    def __init__(self, board: Board, policy: Policy, app: Application, obstacle: Obstacle, effort: Effort) -> None:
        self._board = board
        self._policy = policy
        self._app = app
        self._obstacle = obstacle
        self._request = obstacle.request
        self._effort = effort
        self._always: tuple[tuple[Knob, int], ...] = ()
        self._seats = isinstance(obstacle.stopper, Hindrance)
        # By its own rank, which is the only one that a plan moves.
        self._ahead: dict[tuple[Any, ...], list[Application]] = {}

    def plans(self) -> Iterator[Plan]:
        if not (jump := self._jump()):
            yield from self._routes()
            return
        # Playing a long line for every trial would use up the effort, so each plan starts at its head.
        self._always = ((jump, len(jump.steps) - 1),)
        found = []
        for plan in self._routes():
            found.append(plan)
            yield replace(plan, turns=(*plan.turns, *self._always))
        self._always = ()
        yield from filter(self._serves, found)

    def others_started(self, plan: Plan) -> int:
        """Masters that the plan starts first. What they go on to ask for cannot be known, and so cannot be played."""
        if self._seats:
            return 0
        outcome = self._try(plan)
        asked = (self._board.pending.get(id_) for id_ in outcome.board.granted if id_ != outcome.app.id)
        return sum(bool(requests and requests[0].master) for requests in asked)

    def _jump(self) -> Remedy | None:
        if not isinstance(stopper := self._obstacle.stopper, Hindrance):
            return None
        shapes = {shape(self._board, app) for app in self._contenders(self._board, Plan())}
        jump = stopper.hall.policy.precedence(self._app)
        return jump if jump.steps and (len(shapes) - 1) * len(stopper.hall.seating.seats) > LONG_LINE else None

    def _routes(self) -> Iterator[Plan]:
        usual = (self._by_settings, self._by_nodes, self._by_request, self._by_ending, self._by_fewer_containers)
        found = False
        for route in usual:
            for plan in filter(None, route()):
                found = True
                yield plan
        if not found:
            yield from filter(None, self._by_last_resorts())

    # Routes

    def _by_settings(self) -> Iterator[Plan | None]:
        for knob in self._knobs(self._try(Plan()), Plan())[:MOST_FIRST_KNOBS]:
            yield self._completed(Plan(turns=((knob, len(knob.steps) - 1),)))

    def _by_ending(self) -> Iterator[Plan | None]:
        if self._obstacle.cause != Cause.NEVER_FITS:
            yield self._completed(Plan(), turn_knobs=False)
            # Ending a holder may only bring the next limit into play.
            if not self._knobs(self._try(Plan()), Plan()):
                yield self._completed(Plan())

    def _by_request(self) -> Iterator[Plan | None]:
        request, cause = self._request, self._obstacle.cause
        if smaller := self._largest_that(self._serves):
            yield Plan(instead=smaller)
        elif cause == Cause.NEVER_FITS and (smaller := self._largest_that(self._has_a_node)):
            yield self._completed(Plan(instead=smaller))
        if cause in (Cause.PLACEMENT, Cause.NEVER_FITS, Cause.NODE_UNAVAILABLE):
            if request.places or request.barred:
                yield self._completed(Plan(instead=_anywhere(request)))
            if request.partition and self._serves(elsewhere := Plan(instead=structs.replace(request, partition=""))):
                yield elsewhere

    def _by_nodes(self) -> Iterator[Plan | None]:
        stopper, request = self._obstacle.stopper, self._request
        if not isinstance(stopper, NoRoom):
            return
        size = demand(self._policy, request)
        down = [
            n for n in stopper.candidates.in_place if not n.up and n.total and n.id not in self._board.changes.drain
        ]
        # Somebody meant those to be out, which is questioned only where no other node could ever serve.
        down = [node for node in down if not node.taken_out or stopper.cause == Cause.NODE_UNAVAILABLE]
        down.sort(key=lambda node: (not resources.fits(size, node.total), node.taken_out, -node.total.get(MEMORY, 0)))
        batches = [
            Plan(restore=tuple(node.id for node in down[:n])) for n in range(1, len(down[:MOST_NODES_TRIED]) + 1)
        ]
        batches += [Plan(restore=tuple(node.id for node in down))] * (len(down) > MOST_NODES_TRIED)
        if enough := next(filter(self._serves, batches), None):
            yield enough
        elif batches and stopper.cause == Cause.NODE_UNAVAILABLE:
            yield self._completed(batches[-1])
        if not stopper.eligible and not request.places and self._policy.move("", ""):
            idle = [
                node
                for node in self._board.nodes.values()
                if node.up
                and not node.used
                and node.partition != request.partition
                and resources.fits(size, node.total)
            ]
            if idle:
                smallest = min(idle, key=lambda node: node.total.get(MEMORY, 0))
                yield self._completed(Plan(move={smallest.id: request.partition}))

    def _by_last_resorts(self) -> Iterator[Plan | None]:
        def works_with_settings(plan: Plan) -> bool:
            return self._grown(plan, turn_knobs=True, end_holders=False)[1].stopper is None

        if smaller := self._largest_that(works_with_settings):
            yield self._completed(Plan(instead=smaller))
        if self._request.places or self._request.barred:
            yield self._completed(Plan(instead=_anywhere(self._request)))
        yield from self._by_fewer_containers(end_holders=True)

    def _by_fewer_containers(self, *, end_holders: bool = False) -> Iterator[Plan | None]:
        """For a request that is more than the cluster has room for: as many containers as can be had."""
        if self._request.count < 2 or self._request.independent or len(self._board.pending[self._app.id]) > 1:
            return
        plan, outcome = self._grown(Plan(), turn_knobs=True, end_holders=end_holders)
        if outcome.stopper and (got := self._request.count - outcome.board.pending[outcome.app.id][0].count):
            yield self._completed(replace(plan, instead=structs.replace(self._request, count=got)))

    # Growing and shrinking

    def _completed(self, plan: Plan, *, turn_knobs: bool = True) -> Plan | None:
        plan, outcome = self._grown(plan, turn_knobs=turn_knobs, end_holders=True)
        if outcome.stopper:
            return None
        plan = self._shrunk(plan)
        return None if self._refused(plan) else plan

    def _grown(self, plan: Plan, *, turn_knobs: bool, end_holders: bool) -> tuple[Plan, Outcome]:
        outcome = self._try(plan)
        for _ in range(MOST_PARTS_FOR_SEATS if self._seats else MOST_PARTS):
            knob = min(self._knobs(outcome, plan) if turn_knobs else (), key=cost_of, default=None)
            harmless = knob and cost_of(knob) == Cost.SETTING
            if end_holders and not harmless and (holders := self._holders(outcome)):
                plan = replace(plan, end=(*plan.end, *holders[: 1 + self._seats * len(plan.end) // 4]))
            elif knob:
                plan = replace(plan, turns=(*plan.turns, (knob, len(knob.steps) - 1)))
            else:
                break
            outcome = self._try(plan)
        return plan, outcome

    def _shrunk(self, plan: Plan) -> Plan:
        plan = self._without_spare_endings(plan)
        for index in reversed(range(len(plan.turns))):
            if self._serves(plan.turned(index, None)):
                plan = plan.turned(index, None)
        for index in reversed(range(len(plan.turns))):
            low, high = 0, plan.turns[index][1]
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if self._serves(plan.turned(index, middle)) else (middle + 1, high)
            plan = plan.turned(index, high)
        if plan.turns:
            plan = self._without_spare_endings(plan)
        return self._with_smallest_holder(plan) if len(plan.end) == 1 else plan

    def _without_spare_endings(self, plan: Plan) -> Plan:
        for holder in plan.end:
            if self._serves(fewer := replace(plan, end=tuple(other for other in plan.end if other != holder))):
                plan = fewer
        return plan

    def _with_smallest_holder(self, plan: Plan) -> Plan:
        def size(id_: str) -> tuple[float, float]:
            held = resources.total(app.holding for app in self._board.named(id_))
            return held.get(SLOTS, 0), held.get(MEMORY, 0)

        others = [id_ for id_ in self._holders(self._try(replace(plan, end=()))) if size(id_) < size(plan.end[0])]
        swaps = (replace(plan, end=(id_,)) for id_ in sorted(others, key=size)[:MOST_NODES_TRIED])
        return next(filter(self._serves, swaps), plan)

    def _largest_that(self, works: Callable[[Plan], bool]) -> Request | None:
        """The request with as little taken off each resource as will do. None if that is nothing, or never enough."""
        asked = demand(self._policy, self._request)

        def sized(amounts: Resources) -> Request:
            return structs.replace(self._request, size={**self._request.size, **amounts})

        best = {name: min(amount, self._policy.step(name)) for name, amount in asked.items()}
        if best == asked or not works(Plan(instead=sized(best))):
            return None
        for name, amount in asked.items():
            step = self._policy.step(name)
            low, high = 1, int(amount // step)
            while low < high:
                middle = (low + high + 1) // 2
                fine = works(Plan(instead=sized(best | {name: middle * step})))
                low, high = (middle, high) if fine else (low, middle - 1)
            best[name] = min(low * step, amount)
        return sized(best) if best != asked else None

    def _has_a_node(self, plan: Plan) -> bool:
        return bool(plan.instead and any(node.up for node in candidates(self._board, self._policy, plan.instead).large))

    # What can be done about a stopper

    def _knobs(self, outcome: Outcome, plan: Plan) -> list[Knob]:
        turned = {knob.title for knob, _ in (*plan.turns, *self._always)}
        if isinstance(outcome.stopper, Hindrance):
            self._effort.spend(8 * len(outcome.stopper.hall.seating.seats))
            return [remedy for remedy in leads.remedies(outcome.stopper.hall) if remedy.title not in turned]
        limit = outcome.stopper.behind if isinstance(outcome.stopper, Kept) else outcome.stopper
        if not isinstance(limit, Limit):
            return []
        return [k for k in self._policy.knobs(outcome.board, limit, outcome.app) if k.steps and k.title not in turned]

    def _holders(self, outcome: Outcome) -> list[str]:
        return Holders(self._board, self._policy, self._effort).worth_ending(
            outcome.board, outcome.app, outcome.stopper
        )

    # Trying

    def _serves(self, plan: Plan) -> bool:
        return self._try(plan).stopper is None and not self._refused(plan)

    def _refused(self, plan: Plan) -> bool:
        """Remedies for seats are left out: they may do what no what-if can, such as enabling a queue."""
        return bool(plan.turns and not self._seats and self._policy.refusals(self._board, plan.settings))

    def _try(self, plan: Plan) -> Outcome:
        board, app, plan = self._board, self._app, replace(plan, turns=(*plan.turns, *self._always))
        changes = Changes(settings=plan.settings, end=plan.end, restore=plan.restore, move=plan.move)
        if plan.instead and plan.instead.master:
            # A master can only be changed by submitting again, which goes to the back of the line.
            changes = changes.then(Changes(end=(app.id,)))
            app = newcomer(board, app.queue, app.user, plan.instead)
            board = board.joined_by(app)
        elif plan.instead:
            requests = tuple(plan.instead if request is self._request else request for request in board.pending[app.id])
            changes = changes.then(Changes(requests={app.id: requests}))
        elif plan.terms:
            request = structs.replace(self._request, terms={**self._request.terms, **plan.terms})
            changes = changes.then(Changes(requests={app.id: (request,)}))
        trial = Trial(board.changed(changes), self._policy, self._effort)
        trial.run(self._contenders(trial.board, plan), until_served=app.id)
        if trial.served(app.id):
            return Outcome(trial.board, app, None)
        _, result = trial.attempt(app)
        # A trial that ends with room to spare was cut short by a rival of the same shape.
        return Outcome(trial.board, app, Kept((), {}, "") if isinstance(result, Place) else result)

    def _contenders(self, board: Board, plan: Plan) -> Iterator[Application]:
        """Those whom the plan could set going too. All others stay blocked, since use only grows in a trial."""
        if self._seats:
            # Seats are given out in one strict order, so those behind cannot get in the way.
            own = self._policy.rank(board, self._app)
            self._effort.spend(len(board.pending) // 2)
            if own not in self._ahead:
                waiting = (app for line in board.waiters.values() for app in line)
                self._ahead[own] = [app for app in waiting if self._policy.rank(board, app) <= own]
            yield from self._ahead[own]
            return
        reach = {self._app.queue, *(knob.queue for knob, _ in plan.turns)}
        everyone = plan.end or plan.restore or plan.move or "" in reach or (plan.instead and plan.instead.master)
        for queue, waiters in board.waiters.items():
            if everyone or queue in reach or reach.intersection(board.lineage(queue)):
                yield from waiters


def _anywhere(request: Request) -> Request:
    return structs.replace(request, places=(), barred=(), constraint="", one_per_node=False)


def newcomer(board: Board, queue: str, user: str, request: Request) -> Application:
    """An application that asks now. Unless it asks for a master, it is taken to be running already."""
    return Application(
        id=f"(new {len(board.applications)})",
        state=State.WAITING if request.master else State.RUNNING,
        queue=queue,
        user=user,
        submitted=max([board.snapshot.at, *(app.submitted for app in board.applications.values() if app.submitted)])
        + timedelta(seconds=1),
        requests=(request,),
    )
