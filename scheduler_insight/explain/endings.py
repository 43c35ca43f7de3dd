"""The verdict on an application or a run that has ended. The first rule that matches its Statement decides.

Where that only says that the program failed, an earlier refusal or an error in its logs says why.
"""

from datetime import datetime

from msgspec.structs import replace

from scheduler_insight.domain.causes import LIVE_STATES, Basis, Cause, State
from scheduler_insight.domain.rules import Catalogue, Rule
from scheduler_insight.domain.snapshot import Application, Fact, Facts, Run, Statement
from scheduler_insight.domain.verdict import Evidence, Verdict

from .logs.verdicts import with_logged_error
from .reported import from_match

VANISHED = Verdict(
    cause=Cause.VANISHED,
    summary="It left the scheduler's memory, and its outcome was never seen.",
    basis=Basis.UNKNOWN,
    next_step="Check its output or its history server. The scheduler restarted, or keeps too few ended applications.",
)
# Causes that come back unless their rule says otherwise. Of a job that somebody killed, that cannot be said.
RECURRING = {
    *(Cause.INVALID_REQUEST, Cause.ACCESS_DENIED, Cause.REJECTED, Cause.APPLICATION_ERROR, Cause.LAUNCH_FAILURE),
    *(Cause.MEMORY_LIMIT, Cause.TIME_LIMIT, Cause.DISK_LIMIT),
}
WITHOUT_A_RULE = {
    State.SUCCEEDED: Verdict(cause=Cause.SUCCEEDED, summary="It succeeded."),
    State.KILLED: Verdict(cause=Cause.KILLED, summary="It was killed, and the scheduler does not say by whom."),
    State.FAILED: Verdict(
        cause=Cause.OTHER,
        summary="It failed, and the scheduler gives no reason that the catalogue knows.",
        basis=Basis.UNKNOWN,
        next_step="Read the scheduler's own words and the application's log.",
    ),
    State.UNKNOWN: Verdict(cause=Cause.OTHER, summary="It ended, and how is not known.", basis=Basis.UNKNOWN),
}


def explain_ending(app: Application, catalogue: Catalogue) -> Verdict:
    verdict = _as_the_scheduler_has_it(app, catalogue)
    return with_logged_error(verdict, app.logged, catalogue) if app.logged else verdict


def _as_the_scheduler_has_it(app: Application, catalogue: Catalogue) -> Verdict:
    if app.vanished:
        return VANISHED
    verdict = _explain(app.state, app.statement, plain_facts(app), plain_evidence(app), catalogue)
    refused = catalogue.match(app.refusal) if verdict.cause == Cause.APPLICATION_ERROR else None
    if not refused or not app.refusal:
        return verdict
    # The program failed while the scheduler was refusing what it asked for.
    earlier = Evidence("diagnostics", app.refusal.text, app.ended)
    root = from_match(refused, verdict.facts, (earlier, *verdict.evidence))
    return replace(
        root,
        basis=Basis.INFERRED,
        summary=f"{root.summary} It failed after that refusal.",
        retry_helps=retry_helps(refused.rule, app.state),
    )


def explain_run(run: Run, catalogue: Catalogue) -> Verdict:
    facts = {**_where(run), **(run.statement.facts if run.statement else {})}
    return _explain(run.state, run.statement, facts, _evidence(run.statement, None), catalogue)


def retry_helps(rule: Rule, state: State | None) -> bool | None:
    if state in (*LIVE_STATES, State.SUCCEEDED):
        return None
    return rule.retry_helps or (False if rule.blocks and rule.cause in RECURRING else None)


def plain_facts(app: Application) -> Facts:
    """What is known of an ending before any rule has read it."""
    words = (("queue", app.queue), ("state", app.scheduler_state), ("final_state", app.final_state))
    facts: dict[str, Fact] = {name: word for name, word in words if word}
    if app.runs:
        facts["attempts"] = app.runs[-1].number
        facts |= _where(app.runs[-1])
    if app.statement:
        facts.update(app.statement.facts)
    return facts


def plain_evidence(app: Application) -> tuple[Evidence, ...]:
    return _evidence(app.statement, app.ended)


def _evidence(statement: Statement | None, at: datetime | None) -> tuple[Evidence, ...]:
    if not statement:
        return ()
    said = (Evidence("diagnostics", statement.text, at),) if statement.text else ()
    return (*said, Evidence("output", statement.output, at)) if statement.output else said


def _where(run: Run) -> dict[str, Fact]:
    return {"node": run.node.partition(":")[0]} if run.node else {}


def _explain(
    state: State, statement: Statement | None, facts: Facts, evidence: tuple[Evidence, ...], catalogue: Catalogue
) -> Verdict:
    if match := catalogue.match(statement):
        basis = Basis.REPORTED if match.rule.blocks else Basis.UNKNOWN
        return replace(from_match(match, facts, evidence), basis=basis, retry_helps=retry_helps(match.rule, state))
    return replace(WITHOUT_A_RULE[state], facts=facts, evidence=evidence)
