"""All that is kept of a job beside its row. It is stored, so a new field goes last and needs a default."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from scheduler_insight.clusters.models import Name
from scheduler_insight.clusters.series import Series
from scheduler_insight.clusters.usage import Usage
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Facts, Record, Run
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import explain_run
from scheduler_insight.storage.intervals import moment

from .verdicts import restored, stored_form

# PostgreSQL cannot index a longer one.
MAX_NAME = 600


class VerdictSpan(Struct, frozen=True, array_like=True, gc=False):
    """For how long one state, cause and blocker held. The verdict stays as it was first told."""

    state: str
    cause: str
    blocker: str
    basis: str
    fault: str
    rule: str
    catalogue_version: str
    summary: str
    # Empty for an ending whose facts are just those of the scheduler's statement.
    facts: Facts
    start: float
    end: float | None = None

    @property
    def started_at(self) -> datetime:
        return moment(self.start)

    @property
    def ended_at(self) -> datetime | None:
        return None if self.end is None else moment(self.end)

    def covers(self, at: float) -> bool:
        return self.start <= at and (self.end is None or self.end > at)


class ExitState(Struct, frozen=True, array_like=True, gc=False):
    """How the catalogue reads the end of one run."""

    cause: str
    rule: str
    summary: str

    @classmethod
    def of(cls, verdict: Verdict) -> "ExitState":
        return cls(verdict.cause.value, verdict.rule or "", verdict.summary)


class LaterReading(Struct, frozen=True, array_like=True, gc=False):
    """An ending as a later catalogue read it. The first reading stays in its span."""

    at: datetime
    catalogue_version: str
    cause: str
    rule: str
    summary: str


class Detail(Record, frozen=True, kw_only=True):
    # See `kept_of`.
    app: Application
    # That of its row, once it has been live.
    key: int = 0
    held: Resources = field(default_factory=dict)
    asking: Resources = field(default_factory=dict)
    # The waiting tasks of an array that it stands for.
    task_count: int = 1
    changed: float = 0
    # See `verdicts.stored_form`. The verdict of a live job is in its cluster's live list.
    verdict: dict[str, Any] | None = None
    # For each run; None while it runs.
    exits: tuple[ExitState | None, ...] = ()
    # The latest ones, in order. The last span is open.
    spans: tuple[VerdictSpan, ...] = ()
    usage: tuple[Usage, ...] = ()
    # When it was first seen, if it has changed so often that older spans or usage have gone to the series below.
    spilled_since: float | None = None
    readings: tuple[LaterReading, ...] = ()
    records: tuple[AccountingRecord, ...] = ()

    @property
    def since(self) -> float:
        return self.spans[-1].start

    @property
    def watched(self) -> tuple[float, float] | None:
        """From its first span to the end of the last one that has ended. None if it has only one."""
        ends = [span.end for span in self.spans if span.end is not None]
        return (self.spilled_since or min(span.start for span in self.spans), max(ends)) if ends else None

    @property
    def ending(self) -> Verdict:
        assert self.verdict is not None
        return restored(self.verdict, self.app)

    @property
    def was_charged(self) -> bool:
        """Whether the ledger has charged it for anything."""
        return bool(self.app.resource_seconds or self.spilled_since or any(use.amounts["used"] for use in self.usage))


# By the job's key.
OLDER_SPANS = Series(Name.Of.JOB_VERDICTS, VerdictSpan)
OLDER_USAGE = Series(Name.Of.JOB_USAGE, Usage)
_KEPT = (
    *("id", "state", "incarnation", "user", "queue", "kind", "scheduler_state", "final_state", "priority"),
    *("submitted", "started", "ended", "tracking_url", "logs_url", "diagnostics", "runs", "resource_seconds"),
    *("preempted_containers", "vanished", "redacted", "project", "array", "tasks"),
    *("error_file", "driver_outside", "logged"),
)


def short_name(name: str) -> str:
    return name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 1]}…"


def kept_of(app: Application) -> Application:
    """What pages show of it, and what `explain.endings` needs to read its ending again."""
    said: dict[str, Any] = {} if app.live else {"statement": app.statement, "refusal": app.refusal, "use": app.use}
    return Application(name=short_name(app.name), **said, **{name: getattr(app, name) for name in _KEPT})


def span_of(app: Application, verdict: Verdict, catalogue_version: str, start: float) -> VerdictSpan:
    facts = verdict.facts if app.live else stored_form(verdict, app).get("facts", {})
    told = verdict.cause.value, verdict.blocker, verdict.basis.value, verdict.fault.value if app.live else ""
    return VerdictSpan(str(app.state), *told, verdict.rule or "", catalogue_version, verdict.summary, facts, start)


def exits_of(app: Application, verdict: Verdict | None, catalogue: Catalogue) -> tuple[ExitState | None, ...]:
    """`verdict` is the job's own, which a run that succeeded with it shares."""

    def exit_of(run: Run) -> ExitState:
        shared = verdict if run.state == app.state == State.SUCCEEDED and run.statement == app.statement else None
        return ExitState.of(shared or explain_run(run, catalogue))

    return tuple(None if run.state == State.RUNNING else exit_of(run) for run in app.runs)


def with_ending(detail: Detail, verdict: Verdict, at: datetime, catalogue_version: str) -> Detail:
    """With its ending as another catalogue reads it. A change of cause, rule or summary adds a reading."""
    old, new = ExitState.of(detail.ending), ExitState.of(verdict)
    reading = () if new == old else (LaterReading(at, catalogue_version, new.cause, new.rule, new.summary),)
    return replace(detail, verdict=stored_form(verdict, detail.app), readings=(*detail.readings, *reading))
