"""A job as pages, the API and commands show it: now, or as it was told at a past moment."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.urls import reverse
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.series import Position
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.usage import Usage
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Use
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.storage.intervals import moment

from . import store
from .details import OLDER_SPANS, OLDER_USAGE, Detail, LaterReading, VerdictSpan
from .efficiency import Efficiency, efficiency_of
from .forecasts import with_forecast
from .live import LiveJobs, amounts_at, live_jobs, span_at
from .masking import Own, masked_summary
from .store import StoredJob
from .summaries import JobSummary, Outlook
from .verdicts import DatedVerdict, dated, restored

NEWEST: Position = (math.inf, 0)


@dataclass(kw_only=True)
class JobView:
    cluster: Cluster
    key: int
    scheduler_id: str
    incarnation: str
    name: str
    user: str
    queue: str
    project: str
    array: str
    tasks: str
    task_count: int
    kind: str
    priority: int
    state: str
    scheduler_state: str
    final_state: str
    submitted_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    tracking_url: str
    logs_url: str
    diagnostics: str
    redacted: bool
    held: Resources
    asking: Resources
    resource_seconds: Resources
    preempted_containers: int
    verdict: DatedVerdict
    # As it is stored now, whatever the moment.
    stored: Detail
    # What it has been seen to use while it ran.
    use: Use | None = None
    outlook: Outlook | None = None
    score: tuple[float | None, int] = (None, 0)

    def __str__(self) -> str:
        return self.name or self.scheduler_id

    def get_absolute_url(self) -> str:
        return reverse("application", args=[self.cluster.name, self.scheduler_id])

    @property
    def live(self) -> bool:
        return self.state in LIVE_STATES

    @property
    def cause(self) -> str:
        return self.verdict.cause.value

    @property
    def since(self) -> datetime:
        return self.verdict.since

    @property
    def efficiency(self) -> Efficiency | None:
        app, ran_s = self.stored.app, sum(one.wallclock_s for one in self.stored.records)
        if self.live != app.live:
            return None
        size = self.held or {name: amount / (ran_s or 1) for name, amount in app.resource_seconds.items()}
        return efficiency_of(app, next(reversed(self.stored.records), None), size, self.use or app.use)

    def with_forecast(self, verdict: DatedVerdict) -> DatedVerdict:
        waits = self.state == State.WAITING and not self.held
        return with_forecast(verdict, self.outlook, verdict.as_of, self.score) if waits else verdict

    @property
    def memory_mb(self) -> float:
        return self.held.get(MEMORY, 0)


@dataclass(frozen=True)
class ExitView:
    exit_code: int | None
    cause: str
    rule: str
    summary: str
    # Empty where it is the job's own text.
    diagnostics: str
    # The same, with the job's text in that case.
    all_diagnostics: str


@dataclass(frozen=True)
class RunView:
    application: JobView
    number: int
    scheduler_id: str
    node: str
    state: str
    started_at: datetime | None
    ended_at: datetime | None
    logs_url: str
    exit: ExitView | None


def views_of(state: ClusterState, jobs: Iterable[JobSummary]) -> list[JobView]:
    """In their order."""
    return views_of_stored(state, store.with_keys(state.cluster, [job.key for job in jobs]))


def views_of_stored(state: ClusterState, jobs: Sequence[StoredJob]) -> list[JobView]:
    if state.at:
        return [_as_told(state, job, state.at.timestamp()) for job in jobs]
    live = live_jobs(state) if any(job.place is None for job in jobs) else None
    return [_as_it_stands(state, job, live) for job in jobs]


def _as_it_stands(state: ClusterState, job: StoredJob, live: LiveJobs | None) -> JobView:
    detail = job.detail
    if detail.verdict:
        return _view(state, job, dated(detail.ending, moment(detail.since), moment(detail.changed)))
    # It is missing from the list if a poll has ended it just now.
    listed = live.by_key.get(job.key) if live else None
    verdict = live.verdict_of(listed) if live and listed else _verdict_of_span(detail.spans[-1])
    view = _view(state, job, dated(verdict, moment(detail.since), state.read_at or moment(detail.changed)))
    if live and listed:
        view.resource_seconds, view.use = listed.resource_seconds, listed.use
        view.outlook, view.score = listed.outlook, live.score
        view.verdict = view.with_forecast(view.verdict)
    return view


def _as_told(state: ClusterState, job: StoredJob, at: float) -> JobView:
    detail = job.detail
    span = span_at(state.cluster, detail, at) or detail.spans[-1]
    live, stands = span.state in LIVE_STATES, detail.verdict or {}
    if not live and (span.cause, span.summary) == (stands.get("cause"), stands.get("summary")):
        return _as_it_stands(state, job, None)
    as_of = (live and state.read_at) or moment(detail.changed)
    view = _view(state, job, dated(_verdict_of_span(span), span.started_at, as_of))
    view.scheduler_state = view.scheduler_state if span.state == view.state else ""
    amounts = amounts_at(state.cluster, detail, at) if live else {}
    view.state, view.held, view.asking = span.state, amounts.get("used", {}), amounts.get("pending", {})
    if live:
        view.started_at = view.started_at if view.started_at and view.started_at <= state.now else None
        view.ended_at, view.final_state, view.diagnostics = None, "", ""
        view.resource_seconds, view.preempted_containers = {}, 0
    return view


def _verdict_of_span(span: VerdictSpan) -> Verdict:
    told = {name: getattr(span, name) for name in ("cause", "summary", "basis", "facts", "blocker")}
    return restored({**told, "fault": span.fault or "none", "rule": span.rule or None})


_SAME_NAME = (
    *("incarnation", "name", "user", "queue", "project", "array", "tasks", "kind", "priority", "scheduler_state"),
    *("final_state", "tracking_url", "logs_url", "diagnostics", "redacted", "resource_seconds", "preempted_containers"),
)


def _view(state: ClusterState, job: StoredJob, verdict: DatedVerdict) -> JobView:
    detail, app = job.detail, job.detail.app
    return JobView(
        cluster=state.cluster,
        key=job.key,
        scheduler_id=app.id,
        state=app.state.value,
        submitted_at=app.submitted,
        started_at=app.started,
        ended_at=app.ended,
        task_count=detail.task_count,
        held=detail.held,
        asking=detail.asking,
        verdict=verdict,
        stored=detail,
        **{name: getattr(app, name) for name in _SAME_NAME},
    )


def runs_of(state: ClusterState, job: JobView) -> list[RunView]:
    """Without those that began after the moment, and without the ends that came after it."""
    app, found = job.stored.app, []
    for run, read in zip(app.runs, job.stored.exits, strict=True):
        began = run.started or run.ended
        if state.at and not (began and began <= state.at):
            continue
        run_state, ended, exit_ = run.state.value, run.ended, None
        if run.ended and run.ended > state.upto:
            run_state, ended = State.RUNNING.value, None
        elif read:
            own = "" if run.diagnostics == app.diagnostics else run.diagnostics
            with_the_job = run.state == app.state == State.SUCCEEDED and run.statement == app.statement
            whole = own or (app.diagnostics if run.statement and not with_the_job else "")
            code = run.statement.exit_code if run.statement else None
            exit_ = ExitView(code, read.cause, read.rule, read.summary, own, whole)
        found.append(RunView(job, run.number, run.id, run.node, run_state, run.started, ended, run.logs_url, exit_))
    return found


def spans_of(state: ClusterState, job: JobView, own: Own, count: int, skip: int = 0) -> list[VerdictSpan]:
    """Its verdicts over time, the newest first, as this reader may see them."""
    upto, wanted = state.upto.timestamp(), skip + count
    spans = [span for span in reversed(job.stored.spans) if span.start <= upto]
    if job.stored.spilled_since and len(spans) < wanted:
        older = OLDER_SPANS.latest(state.cluster, -math.inf, (upto, 1), wanted - len(spans), [str(job.key)])
        spans += [span for _, span in older]
    spans = [replace(span, end=None) if span.end and span.end > upto else span for span in spans[skip:wanted]]
    if own is None:
        return spans
    return [replace(s, summary=masked_summary(s.cause, s.blocker, s.summary), blocker="") for s in spans]


def usage_of(state: ClusterState, job: JobView, count: int, below: Position = NEWEST) -> list[Usage]:
    """What it held and asked for at each change, the newest first."""
    below = min(below, (state.upto.timestamp(), 1))
    found = sorted((use for use in reversed(job.stored.usage) if (use.start, 0) < below), key=lambda use: -use.start)
    if job.stored.spilled_since and len(found) < count:
        found += [use for _, use in OLDER_USAGE.latest(state.cluster, -math.inf, below, count, [str(job.key)])]
    return found[:count]


def readings_of(state: ClusterState, job: JobView) -> Sequence[LaterReading]:
    """How later catalogues read its ending, the newest first. There are none at a past moment."""
    return () if state.at else job.stored.readings[::-1]
