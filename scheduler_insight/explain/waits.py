"""The verdict on a live application. Numbers decide; the scheduler's words confirm, or stand in for them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.blockers import Blocker, request_facts
from scheduler_insight.domain.causes import Basis, Cause, State
from scheduler_insight.domain.rules import Catalogue, Match
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Evidence, Fix, Further, Holder, Verdict

from .advice import CUTS, note_on_holders, with_own_use, with_patience
from .budget import SearchBudget
from .logs.verdicts import losing_processes
from .messages import MessageReader, SchedulerMessage, as_evidence
from .model import WaitModel
from .reported import from_match

FINE = Verdict(cause=Cause.NONE, summary="It runs, and the scheduler shows no waiting request of it.")
LASTING = (Cause.NEVER_FITS, Cause.ACCESS_DENIED, Cause.NODE_UNAVAILABLE)
# A reason from one node proves nothing about the others.
WHOLE_REQUEST_LEVELS = ("queue", "application", "request")
# Attempts kept from earlier polls are older than this.
ACTIVITY_SLACK = timedelta(seconds=5)
MAX_LOOKED_AT = 20
NO_FIX = "No change that was tried starts it before those ahead of it."


class WaitExplainer:
    def __init__(self, model: WaitModel, catalogue: Catalogue) -> None:
        self._model, self._simulator, self._catalogue = model, model.simulator(), catalogue
        self._now, self._reader = model.cluster.snapshot.at, MessageReader(catalogue)
        # By the id of a list of blockers, which is kept so that its id is not used again.
        self._from_blockers: dict[int, tuple[Sequence[Blocker], Verdict]] = {}
        self._alike: dict[tuple[Any, ...], Verdict] = {}
        self._own: dict[tuple[Any, ...], tuple[Verdict, Verdict]] = {}
        self._holders: dict[tuple[Any, ...], tuple[Holder, ...]] = {}

    def explain(self, app: Application, budget: SearchBudget) -> Verdict:
        if app.logged:
            return losing_processes(app.logged, self._catalogue)
        verdict = self._explained(app, budget)
        return with_own_use(verdict, app, self._model.cluster) if app.use and verdict.cause == Cause.NONE else verdict

    def _explained(self, app: Application, budget: SearchBudget) -> Verdict:
        if verdict := self._model.own_verdict(app, self._catalogue):
            if (key := (id(verdict), *app.facts.items())) not in self._own:
                self._own[key] = verdict, self._finished(app, verdict)
            return self._own[key][1]
        if not (blockers := self._model.blockers(app)):
            return self._finished(app, self._without_numbers(app))
        if budget.left > 0 or app.refusal or app.heard:
            return self._finished(app, self._blocked(app, blockers, budget))
        # No fix is sought, so this is all that its verdict depends on.
        if (key := (id(blockers), id(app.statement), *app.facts.items())) not in self._alike:
            self._alike[key] = self._finished(app, self._blocked(app, blockers, budget))
        return self._alike[key]

    def _finished(self, app: Application, verdict: Verdict) -> Verdict:
        if any(said.at == self._now for said in verdict.evidence):
            # Left undated, what is said again at each poll is no change to store.
            undated = (replace(said, at=None) if said.at == self._now else said for said in verdict.evidence)
            verdict = replace(verdict, evidence=tuple(undated))
        return replace(verdict, facts={**app.facts, **verdict.facts}) if app.facts else verdict

    def _blocked(self, app: Application, blockers: Sequence[Blocker], budget: SearchBudget) -> Verdict:
        if id(blockers) not in self._from_blockers:
            self._from_blockers[id(blockers)] = blockers, self._from_numbers(app, blockers)
        verdict, messages = self._from_blockers[id(blockers)][1], self._reader.messages_of(app)
        if overruled := self._overruled(app, verdict, blockers, messages):
            return overruled
        verdict = self._model.with_messages(verdict, messages)
        if refused := self._catalogue.match(app.refusal):
            verdict = replace(verdict, further=(*verdict.further, Further(refused.rule.cause, refused.summary)))
        causes = [verdict.cause, *(further.cause for further in verdict.further)]
        verdict = replace(verdict, evidence=(*verdict.evidence, *as_evidence(messages, causes)))
        return self._with_fixes(app, blockers[0], verdict, budget)

    def _from_numbers(self, app: Application, blockers: Sequence[Blocker]) -> Verdict:
        model, (binding, *behind) = self._model, blockers
        if (ranking := (binding.key, binding.short)) not in self._holders:
            self._holders[ranking] = model.largest_holders(binding.holders, binding.short)
        largest = self._holders[ranking][:MAX_LOOKED_AT] if binding.cause != Cause.HELD else ()
        holding = [one for holder in largest for one in model.cluster.named(holder.id)[:1] if one.use]
        facts = {**(request_facts(app, binding.request) if binding.request else {}), **binding.facts}
        return Verdict(
            cause=binding.cause,
            summary=binding.summary + note_on_holders(holding, model.cluster),
            not_before=binding.not_before,
            basis=binding.basis,
            fault=binding.fault,
            facts=facts,
            blocker=binding.key.id,
            blocker_group=binding.key.group(facts.get("partition", "")),
            short=binding.short,
            holders=self._holders[ranking],
            holder_count=len(binding.holders),
            further=tuple(dict.fromkeys(Further(b.cause, b.summary) for b in behind if b.summary != binding.summary)),
            evidence=(Evidence("numbers", model.numbers_from),),
            limits=binding.limits if binding.cause != Cause.NODE_UNAVAILABLE else (),
            funnel=model.funnel(app),
            assumptions=model.assumptions(app),
        )

    def _overruled(
        self, app: Application, ours: Verdict, blockers: Sequence[Blocker], messages: list[SchedulerMessage]
    ) -> Verdict | None:
        """A user's limit is worked out by formula. Where the scheduler has just refused on it, the formula is wrong."""
        causes, request = {blocker.cause for blocker in blockers}, blockers[0].request
        said = (one for one in messages if one.source == "activities" and one.cause == Cause.USER_LIMIT)
        match = next((one.match for one in said if self._believable(one, has_numbers=True)), None)
        if (
            not match
            or not request
            or causes & {Cause.USER_LIMIT, *LASTING}
            or not self._model.trusts_reported_user_limit(app)
        ):
            return None
        verdict = from_match(match, request_facts(app, request), as_evidence(messages, [Cause.USER_LIMIT, *causes]))
        return replace(verdict, further=(Further(ours.cause, ours.summary), *ours.further), funnel=ours.funnel)

    def _with_fixes(self, app: Application, binding: Blocker, verdict: Verdict, budget: SearchBudget) -> Verdict:
        if not self._simulator or not binding.request:
            return replace(verdict, fixes=binding.advice, next_step=binding.next_step)
        if not binding.request.sized:
            return replace(verdict, next_step="Its request is hidden from the collector, so no fix can be checked.")
        if budget.left <= 0:
            return replace(verdict, fixes_deferred=True)
        fixes = self._simulator.fix_search(app, budget).fixes() or binding.advice
        next_step = "" if fixes else binding.next_step or NO_FIX
        verdict = replace(verdict, fixes=fixes, fixes_deferred=budget.left < 0, next_step=next_step)
        return replace(verdict, fixes=with_patience(verdict, app))

    def _without_numbers(self, app: Application) -> Verdict:
        model, requests = self._model, self._model.cluster.pending.get(app.id, ())
        if not (refused := self._catalogue.match(app.refusal)) and app.state == State.RUNNING and not requests:
            return FINE
        messages = self._reader.messages_of(app)
        if refused:
            return _refused(app, refused, as_evidence(messages, [refused.rule.cause]))
        facts = request_facts(app, requests[0]) if requests else {"queue": app.queue}
        if believed := next((one.match for one in messages if self._believable(one, bool(requests))), None):
            verdict = from_match(believed, facts, as_evidence(messages, [believed.rule.cause]))
            return model.without_blockers(app, verdict)
        if requests:
            summary = "It waits, although it passes every limit that can be seen and a node has room for it."
            next_step = "That is usual for a few seconds after asking. If it lasts, read its allocation attempts."
        else:
            summary = f"It is {app.scheduler_state}, and the scheduler shows neither a request nor a reason."
            next_step = "If it lasts, read the scheduler's log for this application."
        unknown = Verdict(
            cause=Cause.AWAITING_RESOURCES,
            summary=summary,
            basis=Basis.UNKNOWN,
            next_step=next_step,
            facts=facts,
            evidence=as_evidence(messages, []),
            funnel=model.funnel(app) if requests else (),
            assumptions=model.assumptions(app) if requests else (),
        )
        return model.without_blockers(app, unknown)

    def _believable(self, message: SchedulerMessage, has_numbers: bool) -> bool:
        if not message.match or not message.cause or message.cause == Cause.INVALID_REQUEST:
            return False
        if message.source == "activities":
            fresh = message.statement.at and message.statement.at >= self._now - ACTIVITY_SLACK
            return bool(fresh) and message.match.rule.level in WHOLE_REQUEST_LEVELS
        return message.statement.current or not has_numbers


def _refused(app: Application, match: Match, evidence: tuple[Evidence, ...]) -> Verdict:
    verdict = from_match(match, {"queue": app.queue}, evidence)
    allowed = {
        name.removeprefix("maximum_"): most
        for name, most in match.facts.items()
        if name.startswith("maximum_")
        and not isinstance(most, str)
        and isinstance(asked := match.facts.get(name.replace("maximum", "requested")), int | float)
        and asked > most
    }
    fix = Fix(
        f"Ask for {wording.at_most(allowed)}.",
        ({"request": allowed},),
        by="owner",
        risk="may-fail",
        cost=CUTS,
        harmful=True,
    )
    return replace(verdict, fixes=(fix,)) if allowed else verdict
