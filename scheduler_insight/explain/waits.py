"""The verdict on a live application. Numbers decide; the scheduler's words confirm, or stand in for them."""

import heapq
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.board import Board
from scheduler_insight.domain.causes import Basis, Cause, State
from scheduler_insight.domain.limits import Limit, Policy
from scheduler_insight.domain.resources import MEMORY, SLOTS
from scheduler_insight.domain.rules import Catalogue, Match
from scheduler_insight.domain.seat_policy import SeatPolicy
from scheduler_insight.domain.snapshot import Application, Fact, Request
from scheduler_insight.domain.soundness import shortened
from scheduler_insight.domain.verdict import MOST_HOLDERS, Evidence, Fix, FunnelStep, Further, Gauge, Holder, Verdict

from . import hindrances, seat_findings
from .finding import Finding
from .findings import describe, gauge, prefixed
from .fixes import find_fixes
from .hall import Hall
from .obstacles import Examiner, Obstacle
from .reported import from_match
from .room import NoRoom, funnel, request_shape
from .testimony import Testimony, Witness, as_evidence, confirming
from .trial import Effort, shape

FINE = Verdict(cause=Cause.NONE, summary="It runs, and the scheduler shows no waiting request of it.")
LASTING = (Cause.NEVER_FITS, Cause.ACCESS_DENIED, Cause.NODE_UNAVAILABLE)
# A reason from one node proves nothing about the others.
WHOLE_REQUEST_LEVELS = ("queue", "application", "request")
# Attempts kept from earlier polls are older than this.
ACTIVITY_SLACK = timedelta(seconds=5)
NEXT_STEPS = {
    Cause.NODE_UNAVAILABLE: "Repair or start a node that could take it.",
    Cause.NEVER_FITS: "Change the request, or give its queue or partition room for it.",
    Cause.CLUSTER_FULL: "It starts when enough of the holders have ended.",
    Cause.NO_NODE_FITS: "It starts when one node has emptied far enough.",
}
NEXT_STEPS_WITH_SEATS = NEXT_STEPS | {
    Cause.NODE_UNAVAILABLE: "It starts when one of those is back in service.",
    Cause.NEVER_FITS: "Change the request, or give a queue what it asks for.",
    Cause.ACCESS_DENIED: "Send it to a queue that is open to it, or change who may use this one.",
    Cause.OUTRANKED: "It starts when the reservation has ended.",
}


class WaitExplainer:
    def __init__(self, board: Board, policy: Policy, catalogue: Catalogue) -> None:
        self._board = board
        self._policy = policy
        self._catalogue = catalogue
        self._examiner = Examiner(board, policy)
        self._witness = Witness(catalogue)
        self._standing: dict[tuple[Any, ...], list[Obstacle]] = {}
        self._readings: dict[tuple[Any, ...], Verdict] = {}
        self._alike: dict[tuple[Any, ...], Verdict] = {}
        # Looking over all nodes is the costly part, and is the same for every queue and user.
        self._of_rooms: dict[tuple[Any, ...], Finding] = {}
        self._funnels: dict[tuple[Any, ...], tuple[FunnelStep, ...]] = {}
        self._holders: dict[tuple[str, ...], tuple[Holder, ...]] = {}

    def explain(self, app: Application, effort: Effort) -> Verdict:
        if (key := self._likeness(app, effort)) is None:
            return self._explain(app, effort)
        if key not in self._alike:
            self._alike[key] = self._explain(app, effort)
        return self._alike[key]

    def _likeness(self, app: Application, effort: Effort) -> tuple[Any, ...] | None:
        """All that its verdict depends on, for one that only waits, when nothing is said of it and no fix is sought."""
        if (
            effort.left > 0
            or app.statement
            or app.refusal
            or app.heard
            or app.held
            or app.id not in self._board.pending
        ):
            return None
        # Where nothing stands in the way of its shape, its own place in the line decides.
        standing = self._standing.get(shape(self._board, app))
        if not standing or standing[0].cause == Cause.OUTRANKED:
            return None
        return id(standing), app.state, app.scheduler_state, *app.facts.items()

    def _explain(self, app: Application, effort: Effort) -> Verdict:
        verdict = self._troubled(app) or self._waiting(app, effort)
        if any(said.at == self._board.snapshot.at for said in verdict.evidence):
            # Left undated, what is said again at each poll is no change to store.
            undated = (
                replace(said, at=None) if said.at == self._board.snapshot.at else said for said in verdict.evidence
            )
            verdict = replace(verdict, evidence=tuple(undated))
        return replace(verdict, facts={**app.facts, **verdict.facts}) if app.facts else verdict

    def _troubled(self, app: Application) -> Verdict | None:
        if not isinstance(self._policy, SeatPolicy):
            return None
        if not (trouble := self._policy.trouble(app, self._catalogue.match(app.statement))):
            return None
        verdict, said = trouble.verdict, app.statement.text if app.statement else ""
        finding = Finding(verdict.summary, verdict.fault, verdict.blocker, holders=trouble.holders)
        return replace(
            verdict,
            facts=({"queue": app.queue} if app.queue else {}) | dict(verdict.facts),
            holders=self._largest_holders(finding),
            holder_count=len(trouble.holders),
            evidence=(Evidence("diagnostics", said),) if said else (),
        )

    def _waiting(self, app: Application, effort: Effort) -> Verdict:
        obstacles = self.obstacles(app)
        testimonies = self._witness.hear(app)
        if not obstacles:
            return self._without_numbers(app, testimonies)
        verdict = self._from_numbers(app, obstacles)
        if overruled := self._overruled(app, verdict, obstacles, testimonies):
            return overruled
        if isinstance(self._policy, SeatPolicy):
            # Its messages speak of one queue or host each, so they confirm only what is said of that one.
            if match := confirming((t for t in testimonies if t.agrees_with(verdict.facts)), verdict.cause):
                verdict = replace(verdict, basis=Basis.REPORTED, rule=match.rule.key)
            offers = (t.match.facts for t in testimonies if t.match and t.match.rule.level == "request")
            offered = {name: fact for facts in offers for name, fact in facts.items() if name.startswith("offered_")}
            verdict = replace(verdict, facts={**offered, **verdict.facts})
        elif match := confirming(testimonies, verdict.cause):
            verdict = replace(
                verdict, basis=Basis.REPORTED, rule=match.rule.key, facts={**match.facts, **verdict.facts}
            )
        if refused := self._catalogue.match(app.refusal):
            verdict = replace(verdict, further=(*verdict.further, Further(refused.rule.cause, refused.summary)))
        causes = [verdict.cause, *(further.cause for further in verdict.further)]
        verdict = replace(verdict, evidence=(*verdict.evidence, *as_evidence(testimonies, causes)))
        return self._with_fixes(app, obstacles[0], verdict, effort)

    def obstacles(self, app: Application) -> list[Obstacle]:
        if not (requests := self._board.pending.get(app.id)):
            return []
        if (key := shape(self._board, app)) not in self._standing:
            found = [obstacle for request in requests for obstacle in self._examiner.standing(app, request)]
            self._standing[key] = sorted(found, key=lambda o: o.cause not in LASTING) if len(requests) > 1 else found
        passed_over = None if self._standing[key] else self._examiner.passed_over(app, requests[0])
        return [passed_over] if passed_over else self._standing[key]

    def _from_numbers(self, app: Application, obstacles: list[Obstacle]) -> Verdict:
        # An application that holds something may be its own limit's only holder, which the sentence says.
        key = (shape(self._board, app), app.id if app.held or obstacles[0].cause == Cause.OUTRANKED else None)
        if key in self._readings:
            return self._readings[key]
        board, policy, (binding, *behind) = self._board, self._policy, obstacles
        finding = self._describe(app, binding)
        further = {
            (o.cause, summary): None for o in behind if (summary := self._describe(app, o).summary) != finding.summary
        }
        limits = [limit for limit in policy.limits(board, app, binding.request) if limit.cap]
        if isinstance(binding.stopper, Limit):
            limits = [binding.stopper, *(limit for limit in limits if limit.key != binding.stopper.key)]
        gauges: tuple[Gauge, ...] = ()
        if isinstance(stopper := binding.stopper, hindrances.Hindrance):
            gauges = seat_findings.gauges(stopper, stopper.hall.policy.seating(board, app, binding.request).own)
        self._readings[key] = Verdict(
            cause=binding.cause,
            summary=finding.summary,
            basis=Basis.INFERRED,
            fault=finding.fault,
            facts=_request_facts(app, binding.request) | finding.facts,
            blocker=shortened(finding.blocker),
            holders=self._largest_holders(finding),
            holder_count=len(finding.holders),
            further=tuple(Further(cause, summary) for cause, summary in further),
            evidence=(Evidence("numbers", "The queues, nodes and applications of the latest poll."),),
            limits=(*gauges, *map(gauge, limits)) if binding.cause != Cause.NODE_UNAVAILABLE else (),
            funnel=self._funnel(app, binding.request),
            assumptions=policy.assumptions(app),
        )
        return self._readings[key]

    def _describe(self, app: Application, obstacle: Obstacle) -> Finding:
        if isinstance(obstacle.stopper, hindrances.Hindrance):
            key: tuple[Any, ...] = (obstacle.stopper,)
        elif not isinstance(obstacle.stopper, NoRoom) or obstacle.cause == Cause.OUTRANKED:
            return describe(self._board, self._policy, app, obstacle)
        else:
            key = (obstacle.cause, request_shape(obstacle.request), obstacle.request.constraint)
        if key not in self._of_rooms:
            self._of_rooms[key] = describe(self._board, self._policy, app, obstacle)
        return self._of_rooms[key]

    def _funnel(self, app: Application, request: Request) -> tuple[FunnelStep, ...]:
        if isinstance(self._policy, SeatPolicy):
            return Hall(self._board, self._policy, app, request).remembered(hindrances.funnel)
        if (key := request_shape(request)) not in self._funnels:
            self._funnels[key] = funnel(self._board, self._policy, request)
        return self._funnels[key]

    def _overruled(
        self, app: Application, ours: Verdict, obstacles: list[Obstacle], testimonies: list[Testimony]
    ) -> Verdict | None:
        """A user's limit is worked out by formula. Where the scheduler has just refused on it, the formula is wrong."""
        if isinstance(self._policy, SeatPolicy) and not ours.assumptions:
            return None
        causes = {obstacle.cause for obstacle in obstacles}
        said = (t for t in testimonies if t.source == "activities" and t.cause == Cause.USER_LIMIT)
        match = next((t.match for t in said if self._believable(t, has_numbers=True)), None)
        if not match or causes & {Cause.USER_LIMIT, *LASTING}:
            return None
        evidence = as_evidence(testimonies, [Cause.USER_LIMIT, *causes])
        verdict = from_match(match, _request_facts(app, obstacles[0].request), evidence)
        return replace(verdict, further=(Further(ours.cause, ours.summary), *ours.further), funnel=ours.funnel)

    def _largest_holders(self, finding: Finding) -> tuple[Holder, ...]:
        if (key := (finding.blocker, *finding.short)) not in self._holders:
            held, ranked_by = finding.holders, (*finding.short, SLOTS, MEMORY)
            largest = heapq.nsmallest(
                MOST_HOLDERS,
                held,
                key=lambda id_: ([-held[id_].get(name, 0) for name in ranked_by], len(id_), id_),
            )
            apps = map(self._board.standing_for, largest)
            self._holders[key] = tuple(
                Holder(app.id, app.user, app.name, resources.positive(held[app.id]), app.started or app.submitted)
                for app in apps
            )
        return self._holders[key]

    def _with_fixes(self, app: Application, binding: Obstacle, verdict: Verdict, effort: Effort) -> Verdict:
        if not binding.request.sized:
            return replace(verdict, next_step="Its request is hidden from the collector, so no fix can be checked.")
        if effort.left <= 0:
            return replace(verdict, fixes_deferred=True)
        # The obstacle may be that of another application of its shape, whose count of containers differs.
        own = next(r for r in self._board.pending[app.id] if request_shape(r) == request_shape(binding.request))
        fixes = find_fixes(self._board, self._policy, app, Obstacle(binding.cause, binding.stopper, own), effort)
        steps = NEXT_STEPS_WITH_SEATS if isinstance(self._policy, SeatPolicy) else NEXT_STEPS
        next_step = (
            "" if fixes else steps.get(verdict.cause, "No change that was tried starts it before those ahead of it.")
        )
        return replace(verdict, fixes=fixes, fixes_deferred=effort.left < 0, next_step=next_step)

    def _without_numbers(self, app: Application, testimonies: list[Testimony]) -> Verdict:
        requests = self._board.pending.get(app.id, ())
        facts = _request_facts(app, requests[0]) if requests else {"queue": app.queue}
        if refused := self._catalogue.match(app.refusal):
            return self._refused(app, refused, as_evidence(testimonies, [refused.rule.cause]))
        if app.state == State.RUNNING and not requests:
            return FINE
        if believed := next((t.match for t in testimonies if self._believable(t, bool(requests))), None):
            verdict = from_match(believed, facts, as_evidence(testimonies, [believed.rule.cause]))
            return self._launching(app, verdict) if verdict.cause == Cause.LAUNCHING else verdict
        evidence = as_evidence(testimonies, [])
        if app.held and not requests:
            summary = "Its master has a container, and has not registered yet."
            return self._launching(
                app, Verdict(cause=Cause.LAUNCHING, summary=summary, basis=Basis.INFERRED, evidence=evidence)
            )
        if requests:
            summary = "It waits, although it passes every limit that can be seen and a node has room for it."
            next_step = "That is usual for a few seconds after asking. If it lasts, read its allocation attempts."
        else:
            summary = f"It is {app.scheduler_state}, and the scheduler shows neither a request nor a reason."
            next_step = "If it lasts, read the scheduler's log for this application."
        return Verdict(
            cause=Cause.AWAITING_RESOURCES,
            summary=summary,
            basis=Basis.UNKNOWN,
            next_step=next_step,
            facts=facts,
            evidence=evidence,
            funnel=self._funnel(app, requests[0]) if requests else (),
            assumptions=self._policy.assumptions(app) if requests else (),
        )

    def _believable(self, testimony: Testimony, has_numbers: bool) -> bool:
        if not testimony.match or not testimony.cause or testimony.cause == Cause.INVALID_REQUEST:
            return False
        if testimony.source == "activities":
            fresh = testimony.statement.at and testimony.statement.at >= self._board.snapshot.at - ACTIVITY_SLACK
            return bool(fresh) and testimony.match.rule.level in WHOLE_REQUEST_LEVELS
        return testimony.statement.current or not has_numbers

    def _launching(self, app: Application, verdict: Verdict) -> Verdict:
        node = app.runs[-1].node.partition(":")[0] if app.runs else ""
        advice = Fix(
            f"Read the master's log{' on ' + node if node else ''}: no setting of the scheduler holds it back.",
            command=self._policy.logs_command(app),
        )
        return replace(verdict, fixes=(advice,), facts={**verdict.facts, **({"node": node} if node else {})})

    def _refused(self, app: Application, match: Match, evidence: tuple[Evidence, ...]) -> Verdict:
        verdict = from_match(match, {"queue": app.queue}, evidence)
        allowed = {
            name.removeprefix("maximum_"): most
            for name, most in match.facts.items()
            if name.startswith("maximum_")
            and not isinstance(most, str)
            and isinstance(asked := match.facts.get(name.replace("maximum", "requested")), int | float)
            and asked > most
        }
        fix = Fix(f"Ask for {wording.at_most(allowed)}.", ({"request": allowed},))
        return replace(verdict, fixes=(fix,)) if allowed else verdict


def _request_facts(app: Application, request: Request) -> dict[str, Fact]:
    facts = prefixed("requested", request.size) if request.sized else {}
    return facts | {name: place for name, place in (("queue", app.queue), ("partition", request.partition)) if place}
