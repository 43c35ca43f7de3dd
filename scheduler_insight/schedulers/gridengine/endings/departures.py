"""Jobs that have left the listing. Records come late, so one without a record is given time."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Statement

from ..limits.cell import Cell
from ..reading.amounts import number
from ..reading.configuration import pairs
from .lives import ended_by, finished_runs, left
from .messages import DELETED, Messages
from .runs import AGAIN, failed_code

LATE = Statement(families=("failed",), text="no accounting record yet", facts={"record_late": 1})
NEVER = Statement(families=("failed",), text="no accounting record", facts={"record_late": 0})
DEFAULT_FLUSH_S = 15
SLACK = timedelta(seconds=45)


def flush_s(cell: Cell) -> float:
    params = pairs(cell.settings.get("cluster.reporting_params", ""))
    found = number(params.get("accounting_flush_time") or params.get("flush_time", ""))
    return DEFAULT_FLUSH_S if found is None else found


def departed(app: Application, now: datetime, cell: Cell, messages: Messages) -> Application:
    """One that was live at the poll before, and has no new record."""
    runs, letters = finished_runs(app), app.scheduler_state
    last = runs[-1] if runs and runs[-1] == app.runs[-1] else None
    if last and ("E" in letters or failed_code(last) not in AGAIN):
        return ended_by(app, last)
    gone = replace(left(app), ended=now, runs=runs)
    if not app.held and (deleted := messages.last(app.id, DELETED)):
        said = Statement(
            families=("failed",), text=deleted.string, facts={"deleted_by": deleted[1], "deleted_waiting": 1}
        )
        return replace(gone, state=State.KILLED, statement=said, diagnostics=said.text)
    if not app.held and ("h" in letters or "E" in letters or flush_s(cell) <= 1):
        return given_up(gone)
    return replace(gone, statement=LATE, runs=app.runs)


def overdue(app: Application, now: datetime, cell: Cell) -> bool:
    return app.statement == LATE and now - (app.ended or now) > timedelta(seconds=2 * flush_s(cell)) + SLACK


def given_up(app: Application) -> Application:
    runs = tuple(replace(run, state=State.UNKNOWN) if run.state == State.RUNNING else run for run in app.runs)
    if runs and runs[-1].statement and failed_code(runs[-1]) != 25:
        return ended_by(app, runs[-1])
    return replace(app, statement=NEVER, runs=runs)
