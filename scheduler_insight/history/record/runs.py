"""Runs and their exit states."""

from collections.abc import Sequence

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import explain_run
from scheduler_insight.history.models import ExitState, Run

from .rows import Row, batches, insert, save


def record_runs(
    apps: Sequence[tuple[int, seen.Application, Verdict]], earlier: Sequence[int], catalogue: Catalogue
) -> None:
    """`earlier` has the keys of those applications that were stored before."""
    stored = {
        (application, number): (pk, state)
        for batch in batches(earlier)
        for application, number, pk, state in Run.objects.filter(application__in=batch)
        .order_by()
        .values_list("application", "number", "pk", "state")
    }
    verdicts = {pk: verdict for pk, _, verdict in apps}
    runs = [(pk, app, run) for pk, app, _ in apps for run in app.runs]
    olds = [stored.get((pk, run.number)) for pk, _, run in runs]
    rows = [run_row(pk, run) for pk, _, run in runs]
    keys = save(Run, rows, [old[0] if old else None for old in olds])
    # An ending may be told again in other words, or be taken back.
    for batch in batches(old[0] for old in olds if old and old[1] != State.RUNNING):
        ExitState.objects.filter(run__in=batch).delete()
    ended = ((key, *each) for key, each in zip(keys, runs, strict=True) if each[2].state != State.RUNNING)
    insert(ExitState, [exit_state_row(key, app, verdicts[pk], run, catalogue) for key, pk, app, run in ended])


def run_row(application: int, run: seen.Run) -> Row:
    return {
        "application_id": application,
        "number": run.number,
        "scheduler_id": run.id,
        "node": run.node,
        "state": str(run.state),
        "started_at": run.started,
        "ended_at": run.ended,
        "logs_url": run.logs_url,
    }


def exit_state_row(key: int, app: seen.Application, of_app: Verdict, run: seen.Run, catalogue: Catalogue) -> Row:
    repeated = run.state == app.state == State.SUCCEEDED and run.statement == app.statement
    verdict = of_app if repeated else explain_run(run, catalogue)
    return {
        "run_id": key,
        "exit_code": run.statement.exit_code if run.statement else None,
        "cause": str(verdict.cause),
        "rule": verdict.rule or "",
        "summary": verdict.summary,
        "diagnostics": "" if run.diagnostics == app.diagnostics else run.diagnostics,
        "statement": None if repeated else run.statement,
    }
