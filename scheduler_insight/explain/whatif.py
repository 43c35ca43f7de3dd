"""Would this request start? Who would start, and who never could, with these settings changed or nodes drained?"""

import math
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.board import Board, Changes
from scheduler_insight.domain.causes import Basis, Cause, Fault
from scheduler_insight.domain.limits import Policy
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.seat_policy import SeatPolicy
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.domain.verdict import Fix, Verdict

from .findings import describe, prefixed
from .plans import newcomer
from .trial import Effort, OutOfEffort, Trial
from .verdicts import EFFORT_ON_DEMAND
from .waits import LASTING, WaitExplainer

IGNORES = (
    "What applications ask for after they start, and anything submitted or ended from now on.",
    "Preemption, access lists, and the cap on submissions to the whole cluster.",
    "Which node a container lands on, and the short waits for a node near its data.",
    "Containers on a drained node go on running.",
)
IGNORED_WITH_SEATS = (
    "Anything submitted or ended from now on, and priorities that shift as jobs start.",
    "The load that started jobs will cause, calendars, and queues that suspend others.",
    "Jobs on a drained host go on running.",
)
CUT_SHORT = "So much would move that the trial was cut short: more may start than are listed."


class Question(Struct, frozen=True):
    changes: Changes
    # All three or none.
    queue: str = ""
    user: str = ""
    request: Request | None = None


class Affected(Struct, frozen=True):
    id: str
    name: str
    user: str
    queue: str
    summary: str


class Prospect(Struct, frozen=True):
    starts: Literal["now", "later", "never"]
    verdict: Verdict


class Answer(Struct, frozen=True):
    request: Prospect | None
    start: list[Affected]
    impossible: list[Affected]
    still_waiting: int
    ignores: tuple[str, ...]


def what_if(snapshot: Snapshot, policy: Policy, catalogue: Catalogue, question: Question) -> Answer:
    seen = Board(snapshot)
    waiters = [app for app in seen.applications.values() if app.requests]
    changed = seen.changed(question.changes)
    anyway, _ = _played(seen, policy, waiters)
    # One trial for the request and for those who wait, or both could be promised the same room.
    new, refusal = _submitted(changed, policy, question)
    joined = changed.joined_by(new) if new else changed
    after, whole = _played(joined, policy, [*waiters, new] if new else waiters)
    prospect = _prospect(after, policy, catalogue, new) if new else Prospect("never", refusal) if refusal else None

    seats = isinstance(policy, SeatPolicy)
    start, ignores = [], IGNORED_WITH_SEATS if seats else IGNORES
    for app in waiters:
        asked, left = _containers(seen, app), _containers(after, app)
        if left < _containers(anyway, app):
            gets = (
                f"Gets {asked - left} of the {asked} {'tasks' if seats else 'containers'} that it waits for."
                if left
                else "Gets all that it waits for."
            )
            start.append(_affected(app, gets))
    before, now = WaitExplainer(seen, policy, catalogue), WaitExplainer(changed, policy, catalogue)
    impossible = [
        _affected(app, describe(changed, policy, app, found[0]).summary)
        for app in waiters
        if (found := now.obstacles(app))
        and found[0].cause in LASTING
        and not any(obstacle.cause in LASTING for obstacle in before.obstacles(app))
    ]
    return Answer(
        request=prospect,
        start=start,
        impossible=impossible,
        still_waiting=sum(bool(after.pending[app.id]) for app in waiters),
        ignores=ignores if whole else (CUT_SHORT, *ignores),
    )


def _played(board: Board, policy: Policy, waiters: list[Application]) -> tuple[Board, bool]:
    trial = Trial(board.changed(Changes()), policy, Effort(EFFORT_ON_DEMAND))
    with suppress(OutOfEffort):
        trial.run(waiters)
        return trial.board, True
    return trial.board, False


def _containers(board: Board, app: Application) -> int:
    return sum(request.count for request in board.pending[app.id])


def _affected(app: Application, summary: str) -> Affected:
    return Affected(app.id, app.name, app.user, app.queue, summary)


def _refusal(board: Board, policy: Policy, app: Application) -> Verdict | None:
    if rejection := policy.rejection(board, app):
        return Verdict(
            cause=rejection.cause,
            summary=f"It would be refused: {rejection.reason}.",
            basis=Basis.INFERRED,
            fault=Fault.CONFIGURATION,
            facts={"queue": app.queue} if app.queue else {},
            next_step=rejection.next_step,
        )
    if not (largest := policy.largest_request(board, app)).short:
        return None
    cap = {name: largest.cap[name] for name in largest.short}
    source = f"set by {largest.setting}" if largest.setting else "the size of the largest node"
    absent = [wording.resource_name(name) for name, most in cap.items() if not (most or largest.setting)]
    reason = f"one container may have at most {wording.amounts(cap)}, which is {source}"
    return Verdict(
        cause=Cause.INVALID_REQUEST,
        summary=f"It would be refused: {f'no node in service has {absent[0]}' if absent else reason}.",
        basis=Basis.INFERRED,
        fault=Fault.USER,
        facts=prefixed("requested", app.requests[0].size) | prefixed("maximum", cap),
        fixes=(Fix(f"Ask for {wording.at_most(cap)}, and try that here."),),
    )


def _submitted(board: Board, policy: Policy, question: Question) -> tuple[Application | None, Verdict | None]:
    """The question's request as the scheduler would take it, or else why it would not."""
    if not (asked := question.request):
        return None, None
    if refusal := _refusal(board, policy, newcomer(board, question.queue, question.user, asked)):
        return None, refusal
    rounded = {name: math.ceil(amount / policy.step(name)) * policy.step(name) for name, amount in asked.size.items()}
    return newcomer(board, question.queue, question.user, replace(asked, size=rounded)), None


def _prospect(after: Board, policy: Policy, catalogue: Catalogue, app: Application) -> Prospect:
    asked = app.requests[0]
    if not after.pending[app.id]:
        summary = "It would start now: it passes every limit, and there is room for it."
        return Prospect(
            "now", Verdict(cause=Cause.NONE, summary=summary, basis=Basis.INFERRED, assumptions=policy.assumptions(app))
        )
    verdict = WaitExplainer(after.changed(Changes()), policy, catalogue).explain(app, Effort(EFFORT_ON_DEMAND))
    if isinstance(policy, SeatPolicy):
        # A command would name a job that does not exist.
        fixes = (replace(fix, command=None) if app.id in (fix.command or "") else fix for fix in verdict.fixes)
        verdict = replace(verdict, fixes=tuple(fixes))
    if got := asked.count - _containers(after, app):
        verdict = replace(verdict, summary=f"It would get {got} of {asked.count} containers now. {verdict.summary}")
    return Prospect("never" if verdict.cause in (Cause.NEVER_FITS, Cause.ACCESS_DENIED) else "later", verdict)
