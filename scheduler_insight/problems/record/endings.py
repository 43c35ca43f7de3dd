"""The runs that have ended since the poll before, and the signature of each that failed."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import Basis, Cause, State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application, Run, Snapshot, Statement
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import explain_run
from scheduler_insight.explain.logs.verdicts import masked_text
from scheduler_insight.problems.models import Failure
from scheduler_insight.problems.suspicion import MAY_BE_THE_NODE, Outcome
from scheduler_insight.storage.rows import batches

from .tracker import digest

# A first poll finds whatever the scheduler remembers. Older endings are history, and no news.
NEWS_FOR = timedelta(days=1)
PARTICULAR = regex.compile(r"""'[^']*'|"[^"]*"|[^\s\d/@'"]*[\d/@]\S*""")
SIGNATURE_WORDS = 12
LONGEST_LINE = 400

RunKey = tuple[str, str, int]


class Failed(NamedTuple):
    row: Failure
    signature: str
    verdict: Verdict
    exit_code: int | None


class Endings(NamedTuple):
    failures: list[Failed]
    outcomes: list[Outcome]


def new_endings(
    cluster: Cluster, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict], catalogue: Catalogue
) -> Endings:
    ended = [
        (app, run, at)
        for app, run in _ended(before, snapshot)
        if (at := min(run.ended or app.ended or snapshot.at, snapshot.at)) > snapshot.at - NEWS_FOR
    ]
    known = _counted(cluster, {app.id for app, run, _ in ended if run.state != State.SUCCEEDED})
    found = Endings([], [])
    for app, run, at in ended:
        if run.state == State.SUCCEEDED and run.node:
            found.outcomes.append(Outcome(at.timestamp(), run.node, app.user, ""))
        # A scheduler may report a job that outlived its limit as killed, though nobody chose that.
        timed_out = app.state == State.KILLED and verdicts[app.id].cause == Cause.TIME_LIMIT
        decides = (app.state == State.FAILED or timed_out) and (not run.number or run is app.runs[-1])
        failed = run.state == State.FAILED or (timed_out and decides)
        if not failed or (app.id, app.incarnation, run.number) in known:
            continue
        verdict = verdicts[app.id] if decides or not run.number else explain_run(run, catalogue)
        statement = (app.statement if decides else None) or run.statement
        signature = signature_of(verdict, statement, run.diagnostics)
        row = Failure(
            cluster=cluster,
            application=app.id,
            incarnation=app.incarnation,
            run=run.number,
            name=app.name,
            user=app.user,
            queue=app.queue,
            node=run.node,
            cause=verdict.cause.value,
            summary=verdict.summary,
            lost_s=max((at - run.started).total_seconds(), 0) if run.started else 0,
            at=at,
        )
        found.failures.append(Failed(row, signature, verdict, statement.exit_code if statement else None))
        if run.node and verdict.cause in MAY_BE_THE_NODE:
            found.outcomes.append(Outcome(at.timestamp(), run.node, app.user, signature))
    return found


def logged_error(verdict: Verdict) -> str:
    """Without its numbers and paths. Empty where the scheduler's own words gave the verdict."""
    return masked_text(verdict.root_cause.text) if verdict.root_cause and verdict.basis == Basis.INFERRED else ""


def signature_of(verdict: Verdict, statement: Statement | None, diagnostics: str) -> str:
    if error := logged_error(verdict):
        return digest(verdict.cause, error)
    words = "" if verdict.rule else template(statement.text if statement else diagnostics)
    return digest(verdict.cause, verdict.rule, statement.exit_code if statement else None, words)


def _counted(cluster: Cluster, ids: set[str]) -> set[RunKey]:
    known: set[RunKey] = set()
    for batch in batches(ids):
        counted = cluster.failures.filter(application__in=batch, replaced_at=None)
        known |= set(counted.values_list("application", "incarnation", "run"))
    return known


def template(text: str) -> str:
    """The first line of a message that no rule knows, without its ids, numbers, paths and quotations."""
    words = text.strip()[:LONGEST_LINE].partition("\n")[0].split()[:SIGNATURE_WORDS]
    return PARTICULAR.sub("*", " ".join(words))


def _ended(before: Snapshot | None, snapshot: Snapshot) -> Iterator[tuple[Application, Run]]:
    earlier = before.applications if before else {}
    for app in snapshot.applications.values():
        if not app.runs and app.state != State.FAILED:
            continue
        old = same if (same := earlier.get(app.id)) and same.incarnation == app.incarnation else None
        if old and old.runs == app.runs and old.state == app.state:
            continue
        seen = {(run.number, run.state) for run in old.runs} if old else set()
        yield from (
            (app, run) for run in app.runs if run.state != State.RUNNING and (run.number, run.state) not in seen
        )
        if app.state == State.FAILED and not any(run.state == State.FAILED for run in app.runs):
            yield app, Run(number=0, state=State.FAILED, started=app.started, ended=app.ended)
