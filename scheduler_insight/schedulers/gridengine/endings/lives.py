"""The records under one job number as jobs. A number comes back, and one job can have many runs."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Run
from scheduler_insight.schedulers.base import SoleRun

from ..limits.cell import Cell
from ..limits.wants import RESOURCE, JobRequest
from .limit_kills import requests_in
from .runs import AGAIN, Context, failed_code, run_of

# A job that bounces between hosts can have thousands.
MAX_RUNS = 100
UNSEEN = Application(id="", state=State.UNKNOWN)


def incarnation(submitted: datetime | None) -> str:
    return str(int(submitted.timestamp())) if submitted else ""


def finished_runs(app: Application | None) -> tuple[Run, ...]:
    return tuple(run for run in app.runs if run.state != State.RUNNING) if app and app.runs else ()


def continues(app: Application, user: str, submitted: datetime | None) -> bool:
    """Whether this is still the same job. The qmaster gives a job that it reschedules a new submission time."""
    runs = finished_runs(app)
    if app.user != user:
        return False
    if runs and not app.live and failed_code(runs[-1]) not in AGAIN:
        return incarnation(submitted) == app.incarnation
    return bool(runs) or app.live or not (submitted and app.incarnation) or incarnation(submitted) == app.incarnation


def with_record(app: Application | None, record: AccountingRecord, context: Context) -> Application:
    """The job as it stands if this record is its last."""
    if not app or not continues(app, record.user, record.submitted):
        app = UNSEEN
    runs = finished_runs(app)
    if runs and any(run.id == record.key for run in runs):
        return app
    run = run_of(record, runs[-1].number + 1 if runs else 1, context)
    runs = (*runs, run)[-MAX_RUNS:]
    wallclock_s = sum([float(each.statement.facts["wallclock_s"]) for each in runs if each.statement])
    size = context.cell.remembered(_size, record.request, record.slots)
    job, _, task = record.application.partition(".")
    return Application(
        id=record.application,
        # One that a poll has seen keeps the name that it was stored under.
        incarnation=app.incarnation if app.scheduler_state else app.incarnation or incarnation(record.submitted),
        state=run.state,
        name=record.name,
        user=record.user,
        project=record.project,
        queue=record.queue,
        array=job if task else app.array,
        kind=app.kind,
        error_file=app.error_file,
        scheduler_state="gone" if app.scheduler_state else "",
        priority=app.priority,
        submitted=app.submitted or record.submitted,
        started=run.started or app.started,
        ended=run.ended,
        statement=run.statement,
        diagnostics=run.diagnostics,
        runs=runs,
        resource_seconds={name: amount * wallclock_s for name, amount in size.items()} if wallclock_s > 0 else {},
    )


def _size(cell: Cell, category: str, slots: int) -> Resources:
    want = JobRequest("", {RESOURCE + name: value for name, value in requests_in(category).items()})
    return resources.positive(want.size(cell, slots))


def ended_by(app: Application, run: Run) -> Application:
    return replace(
        left(app),
        state=run.state,
        started=run.started or app.started,
        ended=run.ended,
        statement=run.statement,
        diagnostics=run.diagnostics,
    )


def left(app: Application) -> Application:
    """Without all that only a live job has."""
    kept = (
        "id",
        "incarnation",
        "name",
        "user",
        "queue",
        "project",
        "array",
        "kind",
        "error_file",
        "priority",
        "submitted",
        "started",
    )
    return Application(
        state=State.UNKNOWN,
        runs=app.runs,
        resource_seconds=app.resource_seconds,
        scheduler_state="gone" if app.scheduler_state else "",
        **{name: getattr(app, name) for name in kept},
    )


class History:
    """Makes applications of imported records."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._context = Context(Cell(settings))

    def sole_run(self, record: AccountingRecord) -> SoleRun:
        job, _, task = record.application.partition(".")
        size = self._context.cell.remembered(_size, record.request, record.slots)
        return SoleRun(run_of(record, 1, self._context), job if task else "", size)

    def __call__(self, records: Sequence[AccountingRecord]) -> Iterable[Application]:
        lives: list[Application] = []
        for record in records:
            if not record.part:
                last = lives[-1] if lives and continues(lives[-1], record.user, record.submitted) else None
                lives[len(lives) - bool(last) :] = [with_record(last, record, self._context)]
        return {app.incarnation: app for app in lives}.values() if len(lives) > 1 else lives
