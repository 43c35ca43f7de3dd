"""Stored failures as a catalogue reads them now."""

from collections.abc import Iterator, Sequence

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.explain.endings import explain_ending, explain_run
from scheduler_insight.explain.logs.verdicts import with_logged_error
from scheduler_insight.jobs import store
from scheduler_insight.storage.rows import batches

from .models import Failure
from .record.endings import Failed, signature_of


def reread(cluster: Cluster, rows: Sequence[Failure], catalogue: Catalogue) -> Iterator[Failed]:
    """Leaves out those whose job is no longer stored."""
    for batch in batches(rows):
        apps = {job.identity: job.detail.app for job in store.with_ids(cluster, {row.application for row in batch})}
        for row in batch:
            if (app := apps.get((row.application, row.incarnation))) and (failed := _read(row, app, catalogue)):
                yield failed


def _read(row: Failure, app: Application, catalogue: Catalogue) -> Failed | None:
    """As in a poll, the last run has its job's verdict, and a run that was retried has its own."""
    run = next((run for run in app.runs if run.number == row.run and run.state != State.RUNNING), None)
    statement = run.statement if run else None
    is_last = not app.live and (not row.run or (app.runs and app.runs[-1].number == row.run))
    killed_with_it = run and run.state != State.FAILED
    if is_last and (app.state == State.FAILED or killed_with_it or not row.run):
        verdict, statement = explain_ending(app, catalogue), app.statement or statement
    elif run:
        verdict = explain_run(run, catalogue)
        if app.logged and len(app.runs) - app.runs.index(run) <= app.logged.attempts:
            verdict = with_logged_error(verdict, app.logged, catalogue)
    else:
        return None
    signature = signature_of(verdict, statement, (run.diagnostics or app.diagnostics) if run else "")
    return Failed(row, signature, verdict, statement.exit_code if statement else None)
