"""What an error in a job's logs adds to its verdict.

A log is the job's own words. It may say why the program failed, and never overrules what the scheduler did itself.
"""

from msgspec.structs import replace

from scheduler_insight.domain import regex, wording
from scheduler_insight.domain.causes import Basis, Cause, Fault
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import LoggedError
from scheduler_insight.domain.verdict import RootCause, Verdict

from .root_error import match_of

# The scheduler only knows that the program ended badly.
UNEXPLAINED = (Cause.APPLICATION_ERROR, Cause.OTHER)
# No rule can make a log say more than these. Above all, it cannot blame a node or another user.
FROM_A_LOG = (
    *(Cause.APPLICATION_ERROR, Cause.MEMORY_LIMIT, Cause.DISK_LIMIT, Cause.TIME_LIMIT, Cause.LAUNCH_FAILURE),
    *(Cause.INVALID_REQUEST, Cause.ACCESS_DENIED, Cause.REJECTED),
)
MEND_IT = "Mend that error in the job, and run it again."
PARTICULAR = regex.compile(r"""(?:\w+://|\.{0,2}/)[^\s'",;:)]*/[^\s'",;:)]*|\b0x[0-9a-f]+\b|\b\d[\d.,]*|_\d[\d_]*""")
MAX_TITLE = 100
# A shell adds this to the number of the signal that ended a program.
SIGNAL_BASE = 128


def masked_text(text: str) -> str:
    """Without its numbers and paths, so that like errors are equal."""
    return PARTICULAR.sub("#", text)[:MAX_TITLE]


def root_cause_of(error: LoggedError) -> RootCause:
    return RootCause(error.text, error.where, error.source, url=error.url)


def explained_by(verdict: Verdict, error: LoggedError, catalogue: Catalogue) -> Verdict:
    """The verdict, with the error in place of its cause, words and next step."""
    match = match_of(error.text, error.process, catalogue)
    rule = match.rule if match else None
    said = error.text.removesuffix(".") + (f" at {error.where.replace(', line', ' line')}" if error.where else "")
    if match and match.rule.summary:
        said = replace(match, facts={**match.facts, "error": said}).summary.removesuffix(".")
    elif error.process in ("executor", "task"):
        said += f", in {'an executor' if error.process == 'executor' else 'a task'}"
    if error.attempts > 1:
        said += ", in both attempts" if error.attempts == 2 else f", in {error.attempts} attempts"
    if error.like_runs:
        said = f"Probably, as in {wording.counted(error.like_runs, 'like run')} whose logs were read: {said}"
    if rule and rule.blocks:
        retry_helps: bool | None = rule.retry_helps
    else:
        retry_helps = False if error.attempts > 1 else None
    return replace(
        verdict,
        cause=rule.cause if rule and rule.cause in FROM_A_LOG else Cause.APPLICATION_ERROR,
        summary=f"{said}." + " A retry will not help." * (retry_helps is False),
        basis=Basis.INFERRED,
        fault=rule.fault if rule and rule.fault == Fault.CONFIGURATION else Fault.USER,
        rule=rule.key if rule else verdict.rule,
        next_step=(rule and rule.next_step) or MEND_IT,
        retry_helps=retry_helps,
        facts={**(match.facts if match else {}), **verdict.facts},
        root_cause=root_cause_of(error),
        evidence=tuple(said for said in verdict.evidence if said.source != "output"),
    )


def with_logged_error(verdict: Verdict, error: LoggedError, catalogue: Catalogue) -> Verdict:
    """Of a job that has ended."""
    if not error.text:
        return replace(verdict, summary=error.caveat, next_step="") if error.caveat else verdict
    told = explained_by(verdict, error, catalogue)
    if error.caveat:
        return replace(told, summary=f"{told.summary} {error.caveat}")
    if verdict.cause in UNEXPLAINED or (_may_have_killed_itself(verdict) and told.cause != Cause.APPLICATION_ERROR):
        return told
    return replace(verdict, root_cause=told.root_cause) if verdict.cause == Cause.LAUNCH_FAILURE else verdict


def _may_have_killed_itself(verdict: Verdict) -> bool:
    """As a JVM does when it runs out of heap, and MapReduce when its tasks can never fit."""
    code = verdict.facts.get("exit_code")
    signalled = "signal" in verdict.facts or (isinstance(code, int) and code > SIGNAL_BASE)
    return verdict.cause == Cause.KILLED and (signalled or not verdict.rule) and "deleted_by" not in verdict.facts


def losing_processes(error: LoggedError, catalogue: Catalogue) -> Verdict:
    """Of a job that still runs."""
    told = explained_by(Verdict(cause=Cause.APPLICATION_ERROR, summary=""), error, catalogue)
    summary = f"{error.caveat} {told.summary.removesuffix(' A retry will not help.')}"
    return replace(told, summary=summary, retry_helps=None)
