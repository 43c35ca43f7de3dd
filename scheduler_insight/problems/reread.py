"""Stored failures as a catalogue reads them now."""

from collections.abc import Iterator, Sequence

import msgspec

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.endings import explain_ending, explain_run
from scheduler_insight.history.models import Application, Cluster, ExitState
from scheduler_insight.history.record.rows import among, batches

from .models import Failure
from .record.endings import Failed, signature_of


def reread(cluster: Cluster, rows: Sequence[Failure], catalogue: Catalogue) -> Iterator[Failed]:
    """Leaves out those whose application is no longer stored."""
    for batch in batches(rows):
        stored = among(Application, cluster, "scheduler_id", {row.application for row in batch})
        apps = {
            (app.scheduler_id, app.incarnation): app
            for app in stored.only("scheduler_id", "incarnation", "ending", "diagnostics")
        }
        ended_runs = ExitState.objects.filter(run__application__in=list(apps.values())).select_related("run")
        exits = {(each.run.application_id, each.run.number): each for each in ended_runs}
        for row in batch:
            app = apps.get((row.application, row.incarnation))
            if app and (failed := _read(row, app, exits.get((app.pk, row.run)), catalogue)):
                yield failed


def _read(row: Failure, app: Application, exit_state: ExitState | None, catalogue: Catalogue) -> Failed | None:
    """As in a poll, the last run has its application's verdict, and a run that was retried has its own."""
    ending = msgspec.convert(app.ending, seen.Application | None)
    statement = msgspec.convert(exit_state.statement if exit_state else None, seen.Statement | None)
    is_last = ending and (not row.run or [run.number for run in ending.runs] == [row.run])
    killed_with_it = exit_state and exit_state.run.state != State.FAILED
    if ending and is_last and (ending.state == State.FAILED or killed_with_it or not row.run):
        verdict, statement = explain_ending(ending, catalogue), ending.statement or statement
    elif exit_state:
        run = seen.Run(number=row.run, node=row.node, state=State(exit_state.run.state), statement=statement)
        verdict = explain_run(run, catalogue)
    else:
        return None
    diagnostics = (exit_state.diagnostics or app.diagnostics) if exit_state else ""
    signature = signature_of(verdict, statement, diagnostics)
    return Failed(row, signature, verdict, statement.exit_code if statement else None)
