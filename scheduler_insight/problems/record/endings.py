"""The runs that have ended since the poll before, and the signature of each that failed."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from scheduler_insight.catalogue import layers
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import Basis, Cause, Fault, State
from scheduler_insight.domain.snapshot import Application, Run, Snapshot, Statement
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.history import models as history
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.record.rows import among, batches
from scheduler_insight.problems.models import Failure
from scheduler_insight.problems.suspicion import MAY_BE_THE_NODE, Outcome

from .desk import digest

# A first poll finds whatever the scheduler remembers. Older endings are history, and no news.
NEWS_FOR = timedelta(days=1)
PARTICULAR = regex.compile(r"""'[^']*'|"[^"]*"|[^\s\d/@]*[\d/@]\S*""")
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
    cluster: Cluster, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict]
) -> Endings:
    ended = [
        (app, run, at)
        for app, run in _ended(before, snapshot)
        if (at := min(run.ended or app.ended or snapshot.at, snapshot.at)) > snapshot.at - NEWS_FOR
    ]
    known, exits = _stored(cluster, {app.id for app, run, _ in ended if run.state != State.SUCCEEDED})
    found = Endings([], [])
    rules = cache(lambda: layers.entries(cluster.kind, stored_edits(), cluster.name))
    for app, run, at in ended:
        if run.state == State.SUCCEEDED and run.node:
            found.outcomes.append(Outcome(at.timestamp(), run.node, app.user, ""))
        # A scheduler may report a job that outlived its limit as killed, though nobody chose that.
        timed_out = app.state == State.KILLED and verdicts[app.id].cause == Cause.TIME_LIMIT
        decides = (app.state == State.FAILED or timed_out) and (not run.number or run is app.runs[-1])
        failed = run.state == State.FAILED or (timed_out and decides)
        if not failed or (key := (app.id, app.incarnation, run.number)) in known:
            continue
        verdict = verdicts[app.id] if decides or key not in exits else _of_earlier_run(rules(), *exits[key])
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


def signature_of(verdict: Verdict, statement: Statement | None, diagnostics: str) -> str:
    words = "" if verdict.rule else template(statement.text if statement else diagnostics)
    return digest(verdict.cause, verdict.rule, statement.exit_code if statement else None, words)


def _stored(cluster: Cluster, ids: set[str]) -> tuple[set[RunKey], dict[RunKey, tuple[str, str, str]]]:
    """The failures that are counted already, and how history has read each run."""
    known: set[RunKey] = set()
    for batch in batches(ids):
        counted = cluster.failures.filter(application__in=batch, replaced_at=None)
        known |= set(counted.values_list("application", "incarnation", "run"))
    columns = (
        "scheduler_id",
        "incarnation",
        "runs__number",
        "runs__exit__cause",
        "runs__exit__rule",
        "runs__exit__summary",
    )
    rows = among(history.Application, cluster, "scheduler_id", ids).values_list(*columns)
    return known, {row[:3]: row[3:] for row in rows if row[3]}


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


def _of_earlier_run(rules: Mapping[str, layers.Entry], cause: str, key: str, summary: str) -> Verdict:
    rule = rules[key].rule if key in rules else None
    return Verdict(
        cause=Cause(cause),
        summary=summary,
        rule=key or None,
        basis=Basis.REPORTED if key else Basis.UNKNOWN,
        fault=rule.fault if rule else Fault.NONE,
        next_step=rule.next_step if rule else "",
    )
