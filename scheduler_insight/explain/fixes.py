"""Searches for the least that has to change for one application to start.

A plan grows until a simulation starts the application, with each setting at its top. Then every part that is not needed
is dropped, and every setting is bisected down. So no formula has to be inverted, and each fix has passed a simulation
exactly as it stands.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from msgspec import structs

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.domain.cluster import SimulatedCluster
from scheduler_insight.domain.resources import MEMORY, SLOTS
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Fix

from .advice import IDLE_ENDED, Harm, harm_of, idle_for, with_consequences
from .budget import OutOfBudget, SearchBudget
from .plans import Adjustment, Cost, Plan

MAX_FIXES = 4
MAX_FIRST_ADJUSTMENTS = 8
MAX_SMALLER_HOLDERS = 4

# What still stops the application after a plan, in the scheduler's own terms.
S = TypeVar("S")
# Some words of a fix, with the changes that they stand for.
Part = tuple[str, list[dict[str, Any]]]


@dataclass
class FixSearch(ABC, Generic[S]):
    cluster: SimulatedCluster
    app: Application
    cause: Cause
    budget: SearchBudget

    # How many times a plan may grow.
    max_parts = 16

    @abstractmethod
    def play(self, plan: Plan) -> S | None:
        """None if the application starts."""

    @abstractmethod
    def adjustments(self, stopped: S) -> Iterable[Adjustment]:
        """The most promising first."""

    @abstractmethod
    def holders(self, stopped: S) -> list[str]:
        """Whose ending helps most comes first."""

    @abstractmethod
    def as_fix(self, plan: Plan) -> Fix: ...

    def is_refused(self, plan: Plan) -> bool:
        """Whether the scheduler would refuse its settings."""
        return False

    def as_offered(self, plan: Plan, fix: Fix) -> Fix:
        """With what the simulation leaves out."""
        return fix

    def endings_at_once(self, plan: Plan) -> int:
        return 1

    def plans(self) -> Iterator[Plan | None]:
        yield from self.by_settings()
        yield from self.by_ending()

    def fixes(self) -> tuple[Fix, ...]:
        """As many as the budget reaches, the least harmful first. `budget.left` is below zero if it ran out."""
        planned = self.planned_fixes()
        fixes = tuple(fix for _, fix in planned)
        if fixes and fixes[0].harmful and self.cause in (Cause.NEVER_FITS, Cause.NODE_UNAVAILABLE):
            with suppress(OutOfBudget):
                return (*self._enough_to_queue([plan for plan, _ in planned]), *fixes)
        return fixes

    def _enough_to_queue(self, plans: Sequence[Plan]) -> list[Fix]:
        """The part of a plan that lets it run at all. That does not start it at once, so the fix lists no changes."""
        parts = [
            part
            for plan in plans
            if (part := plan.in_its_turn) not in (plan, Plan())
            and (plans[0].in_its_turn != plans[0] or self.harm(part)[0] == Harm.REPAIR)
        ]
        if not parts:
            return []
        # One job's request is no reason to change a setting for all.
        plan = min(parts, key=lambda part: (self.harm(part)[0] != Harm.REPAIR, bool(part.settings)))
        fix = with_consequences(self.as_fix(plan), plan, self.cluster, self.app)
        return [structs.replace(fix, summary=f"{fix.summary} It then takes its turn.", changes=())]

    def planned_fixes(self) -> list[tuple[Plan, Fix]]:
        found: list[tuple[Plan, Fix]] = []
        with suppress(OutOfBudget):
            for plan in filter(None, self.plans()):
                found.append((plan, self.as_fix(plan)))
        kept: list[tuple[Plan, Fix]] = []
        for plan, fix in sorted(found, key=lambda pair: self.harm(pair[0])):
            # One that only adds to a smaller fix is no further choice.
            if fix.changes and not any(all(change in fix.changes for change in other.changes) for _, other in kept):
                kept.append((plan, fix))
        offered = ((plan, self.as_offered(plan, fix)) for plan, fix in kept[:MAX_FIXES])
        return [(plan, with_consequences(fix, plan, self.cluster, self.app)) for plan, fix in offered]

    def harm(self, plan: Plan) -> tuple[int, ...]:
        return harm_of(plan, self.cluster, self.app), self.jumps(plan), len(plan.end), len(plan.adjustments)

    def jumps(self, plan: Plan) -> bool:
        return any(adjustment.jumps for adjustment, _ in plan.adjustments)

    def by_settings(self) -> Iterator[Plan | None]:
        for adjustment in self._untried(self.play(Plan()), Plan())[:MAX_FIRST_ADJUSTMENTS]:
            yield self.completed(Plan().adding(adjustment.utmost))

    def by_ending(self) -> Iterator[Plan | None]:
        if self.cause != Cause.NEVER_FITS:
            yield self.completed(Plan(), adjust=False)
            # Ending a holder may only bring the next limit into play.
            if not self._untried(self.play(Plan()), Plan()):
                yield self.completed(Plan())

    def starts(self, plan: Plan) -> bool:
        return self.play(plan) is None and not self.is_refused(plan)

    def completed(self, plan: Plan, *, adjust: bool = True) -> Plan | None:
        """The smallest plan that grows out of this one and starts the application."""
        plan, stopped = self.grown(plan, adjust=adjust, end_holders=True)
        if stopped is not None:
            return None
        plan = self._shrunk(plan)
        return None if self.is_refused(plan) else plan

    def grown(self, plan: Plan, *, adjust: bool, end_holders: bool) -> tuple[Plan, S | None]:
        stopped = self.play(plan)
        for _ in range(self.max_parts):
            best = min(self._untried(stopped, plan) if adjust else (), key=lambda one: one.cost, default=None)
            harmless = best and best.cost <= Cost.SETTING
            if end_holders and not harmless and (holders := self._worth_ending(stopped, plan)):
                plan = replace(plan, end=(*plan.end, *holders[: self.endings_at_once(plan)]))
            elif best:
                plan = plan.adding(best.utmost)
            else:
                break
            stopped = self.play(plan)
        return plan, stopped

    def _untried(self, stopped: S | None, plan: Plan) -> list[Adjustment]:
        tried = {adjustment.title for adjustment, _ in plan.adjustments}
        return [] if stopped is None else [a for a in self.adjustments(stopped) if a.steps and a.title not in tried]

    def _worth_ending(self, stopped: S | None, plan: Plan) -> list[str]:
        spared = {self.app.id, *self.cluster.changes.end, *plan.end}
        holders = () if stopped is None else dict.fromkeys(self.holders(stopped))
        # One that only the simulation has made up is nobody's to end.
        found = [id_ for id_ in holders if id_ not in spared and self.cluster.named(id_)]
        return sorted(found, key=lambda id_: not self._is_idle(id_))

    @property
    def _asked(self) -> Mapping[str, str]:
        return self.app.requests[0].terms if self.app.requests else {}

    def _is_idle(self, id_: str) -> bool:
        return all(idle_for(app, self.cluster) >= IDLE_ENDED for app in self.cluster.named(id_))

    def _shrunk(self, plan: Plan) -> Plan:
        plan = self._without_spare_endings(plan)
        for index in reversed(range(len(plan.adjustments))):
            if self.starts(plan.with_step(index, None)):
                plan = plan.with_step(index, None)
        # One that only undid another, which has now gone.
        for index, (one, step) in reversed(list(enumerate(plan.adjustments))):
            if one.of_request and all(self._asked.get(name) == value for name, value in one.steps[step].items()):
                plan = plan.with_step(index, None)
        for index in reversed(range(len(plan.adjustments))):
            low, high = 0, plan.adjustments[index][1]
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if self.starts(plan.with_step(index, middle)) else (middle + 1, high)
            plan = plan.with_step(index, high)
        if plan.adjustments:
            plan = self._without_spare_endings(plan)
        return self._with_smallest_holder(plan) if len(plan.end) == 1 and not self._is_idle(plan.end[0]) else plan

    def _without_spare_endings(self, plan: Plan) -> Plan:
        for holder in plan.end:
            if self.starts(fewer := replace(plan, end=tuple(other for other in plan.end if other != holder))):
                plan = fewer
        return plan

    def _with_smallest_holder(self, plan: Plan) -> Plan:
        def size(id_: str) -> tuple[float, float]:
            held = resources.total(app.holding for app in self.cluster.named(id_))
            return held.get(SLOTS, held.get("cpus", 0)), held.get(MEMORY, 0)

        without = replace(plan, end=())
        others = [id_ for id_ in self._worth_ending(self.play(without), without) if size(id_) < size(plan.end[0])]
        swaps = (replace(plan, end=(id_,)) for id_ in sorted(others, key=size)[:MAX_SMALLER_HOLDERS])
        return next(filter(self.starts, swaps), plan)

    def endings(self, plan: Plan, or_else: str = "") -> list[Part]:
        """`or_else` is the scheduler's verb for ending a job by force, if the fix has the command for it."""
        holders = [self.cluster.standing_for(id_) for id_ in plan.end]
        running, waiting = (
            wording.listing([_named(app) for app in holders if app.state == state])
            for state in (State.RUNNING, State.WAITING)
        )
        by_force = f" or {or_else} {'them' if len(holders) > 1 else 'it'}" if or_else else ""
        # One that has not started will not end by itself.
        if holders and all(map(self._is_idle, plan.end)):
            return [(f"end {running}, which {'are' if holders[1:] else 'is'} idle", [{"end": sorted(plan.end)}])]
        words = [running and f"wait for {running} to end{by_force}", waiting and f"withdraw {waiting}"]
        return [(", and ".join(filter(None, words)), [{"end": sorted(plan.end)}])] if holders else []


def fix_of(parts: Sequence[Part], commands: Iterable[str | None], *, scripted: bool = False) -> Fix:
    *first, last = (words for words, _ in parts or [("", [])])
    sentence = ", and ".join(filter(None, [", ".join(first), last]))
    return Fix(
        summary=f"{sentence[:1].upper()}{sentence[1:]}.",
        changes=tuple(change for _, changes in parts for change in changes),
        command="\n".join(filter(None, commands)) or None,
        scripted=scripted,
    )


def _named(app: Application) -> str:
    """The tasks of an array share a name."""
    return f"{app.name} {app.id} ({app.user})" if app.array else f"{app.name or app.id} ({app.user})"
