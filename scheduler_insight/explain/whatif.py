"""Would this request start? Who would start, and who never could, with these settings changed or nodes drained?"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scheduler_insight.domain.causes import Basis, Cause
from scheduler_insight.domain.cluster import Changes, SimulatedCluster
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Fix, Forecast, Verdict

from .budget import OutOfBudget, SearchBudget
from .model import Simulator
from .verdicts import BUDGET_ON_DEMAND, explain_one
from .waits import LASTING

CUT_SHORT = "So much would move that the simulation was cut short: more may start than are listed."
STARTS_NOW = "It would start now: it passes every limit, and there is room for it."


class Affected(Struct, frozen=True):
    id: str
    name: str
    user: str
    queue: str
    summary: str


class Prospect(Struct, frozen=True):
    starts: Literal["now", "later", "never"]
    verdict: Verdict


class Alternative(Struct, frozen=True):
    """The same request in another queue, or with another option. Without a forecast, it would start now."""

    queue: str
    option: str
    forecast: Forecast | None


class Answer(Struct, frozen=True):
    request: Prospect | None
    start: list[Affected]
    impossible: list[Affected]
    still_waiting: int
    ignores: tuple[str, ...]
    # The soonest first.
    alternatives: tuple[Alternative, ...] = ()


def what_if(
    simulator: Simulator[Any], catalogue: Catalogue, changes: Changes, new: Application | None = None
) -> Answer:
    seen: SimulatedCluster = simulator.cluster
    changed, waiters = seen.changed(changes), [app for app in seen.applications.values() if app.requests]
    anyway, _ = _played(simulator, seen)
    taken = simulator.submit(changed, new) if new else None
    # One simulation for the request and for those who wait, or both could be promised the same room.
    after, whole = _played(simulator, changed.joined_by(taken) if isinstance(taken, Application) else changed)

    start = []
    for app in waiters:
        asked, left = _still_asked(seen, app), _still_asked(after, app)
        if left < _still_asked(anyway, app):
            gets = f"{asked - left} of the {asked} {simulator.counts}" if left else "all"
            start.append(_affected(app, f"Gets {gets} that it waits for."))
    before, now = simulator.model_of(seen), simulator.model_of(changed)
    impossible = [
        _affected(app, found[0].summary)
        for app in waiters
        if (found := now.blockers(app))
        and found[0].cause in LASTING
        and not any(blocker.cause in LASTING for blocker in before.blockers(app))
    ]
    return Answer(
        request=_prospect(simulator, after, catalogue, taken) if taken else None,
        start=start,
        impossible=impossible,
        still_waiting=sum(bool(after.pending[app.id]) for app in waiters),
        ignores=simulator.ignores if whole else (CUT_SHORT, *simulator.ignores),
    )


def _played(simulator: Simulator[Any], cluster: SimulatedCluster) -> tuple[SimulatedCluster, bool]:
    """Also says whether it was played to its end."""
    after = cluster.changed(Changes())
    with suppress(OutOfBudget):
        simulator.run(after, SearchBudget(BUDGET_ON_DEMAND))
        return after, True
    return after, False


def _still_asked(cluster: SimulatedCluster, app: Application) -> int:
    return sum(request.count for request in cluster.pending[app.id])


def _affected(app: Application, summary: str) -> Affected:
    return Affected(app.id, app.name, app.user, app.queue, summary)


def _prospect(
    simulator: Simulator[Any], after: SimulatedCluster, catalogue: Catalogue, app: Application | Verdict
) -> Prospect:
    if isinstance(app, Verdict):
        return Prospect("never", app)
    model, asked = simulator.model_of(after.changed(Changes())), app.requests[0].count
    if not after.pending[app.id]:
        assumed = model.assumptions(app)
        return Prospect("now", Verdict(cause=Cause.NONE, summary=STARTS_NOW, basis=Basis.INFERRED, assumptions=assumed))
    verdict = explain_one(model, catalogue, app.id)
    # A command must not name a job that does not exist.
    fixes = (replace(fix, command=None) if app.id in (fix.command or "") else fix for fix in verdict.fixes)
    verdict = replace(verdict, fixes=tuple(fixes))
    if got := asked - _still_asked(after, app):
        verdict = replace(verdict, summary=f"It would get {got} of {asked} {simulator.counts} now. {verdict.summary}")
    return Prospect("never" if verdict.cause in (Cause.NEVER_FITS, Cause.ACCESS_DENIED) else "later", verdict)


class SharedFix(NamedTuple):
    fix: Fix
    starts: int
    of: int


def fix_for_all(simulator: Simulator[Any], apps: Sequence[Application]) -> SharedFix | None:
    """The change of settings or nodes that starts most of these. One for a job late in line serves those before it."""
    best, seen = None, simulator.cluster
    anyway, _ = _played(simulator, seen)
    for app in {app.id: app for app in (apps[0], apps[len(apps) // 4], apps[len(apps) // 2], apps[-1])}.values():
        for plan, fix in simulator.fix_search(app, SearchBudget(BUDGET_ON_DEMAND // 2)).planned_fixes():
            if not (fix.harmful or plan.terms or plan.instead):
                changes = Changes(settings=plan.settings, end=plan.end, restore=plan.restore)
                after, _ = _played(simulator, seen.changed(changes))
                starts = sum(after.has_started(one.id) and not anyway.has_started(one.id) for one in apps)
                best = SharedFix(fix, starts, len(apps)) if starts > (best.starts if best else 0) else best
                break
    return best
