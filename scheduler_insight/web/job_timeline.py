"""A job's life as rows on one time axis: its waits by cause, its runs by node, allocation attempts, and its ending."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import LIVE_STATES, Cause, State
from scheduler_insight.jobs.details import VerdictSpan
from scheduler_insight.jobs.view import JobView, RunView

from .folding import AttemptGroup
from .strips import Segment, between
from .tones import tone
from .window import SHORTEST, Window

MAX_NODES = 8
MAX_ATTEMPT_ROWS = 5
Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class Marker:
    """Something that happened at one moment, at `x` percent of the axis."""

    x: float
    tone: str
    sign: str
    label: str


@dataclass(frozen=True)
class Row:
    label: str
    # How long or how often.
    figure: str
    bars: Sequence[Segment] = ()
    markers: Sequence[Marker] = ()
    node: str = ""
    # Only its first and last moments are known.
    dotted: bool = False


@dataclass(frozen=True)
class Timeline:
    # Each heading with its rows. None is empty.
    parts: list[tuple[str, list[Row]]]
    gaps: list[Segment]
    middle: datetime


def job_timeline(
    window: Window,
    job: JobView,
    spans: Sequence[VerdictSpan],
    runs: Sequence[RunView],
    attempts: Sequence[AttemptGroup],
) -> Timeline:
    """The spans are in order."""
    live = [span for span in spans if span.state in LIVE_STATES]
    parts = {
        "Waiting": [*_unexplained(window, job, spans, runs), *_by_cause(window, live, State.WAITING, runs)],
        "Running": _by_node(window, runs) or list(_without_runs(window, job, live)),
        "Held up while running": list(_by_cause(window, live, State.RUNNING)),
        "Allocation attempts": [_attempts(window, one) for one in attempts[:MAX_ATTEMPT_ROWS]],
        "Ending": [] if job.live else [_ending(job)],
    }
    return Timeline(
        [(heading, rows) for heading, rows in parts.items() if rows],
        [between(window, start, end, "gap", "No poll succeeded") for start, end in window.gaps],
        window.start + (window.end - window.start) / 2,
    )


def _row(window: Window, label: str, colour: str, periods: Sequence[Period]) -> Row:
    bars = [between(window, *period, colour, _length([period])) for period in _joined(periods)]
    return Row(label, _length(periods), bars)


def _length(periods: Sequence[Period]) -> str:
    return wording.duration(sum((end - start).total_seconds() for start, end in _joined(periods)))


def _joined(periods: Iterable[Period]) -> list[Period]:
    """Those that touch or overlap become one."""
    found: list[Period] = []
    for start, end in sorted(periods):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, max(start, end)))
    return found


def _period(window: Window, span: VerdictSpan) -> Period:
    return min(span.started_at, window.end), min(span.ended_at or window.end, window.end)


def _unexplained(window: Window, job: JobView, spans: Sequence[VerdictSpan], runs: Sequence[RunView]) -> Iterator[Row]:
    """From its submission until it started or a poll first saw it."""
    later = [job.started_at, *(run.started_at for run in runs), *(span.started_at for span in spans[:1]), window.end]
    if job.submitted_at and (end := min(filter(None, later))) - job.submitted_at >= SHORTEST:
        yield _row(window, "Cause not recorded", "unrecorded", [(job.submitted_at, end)])


def _by_cause(
    window: Window, spans: Sequence[VerdictSpan], state: State, runs: Sequence[RunView] = ()
) -> Iterator[Row]:
    periods: dict[str, list[Period]] = {}
    for span in (one for one in spans if one.state == state and one.cause != Cause.NONE):
        start, end = _period(window, span)
        # A span lasts until the next poll, but the wait was over when a run began.
        began = (run.started_at for run in runs if run.started_at and start < run.started_at < end)
        over = min(began, default=end) if span.cause != Cause.LAUNCHING else end
        lasted = all(run.ended_at is None or run.ended_at >= end for run in runs if run.started_at == over)
        periods.setdefault(span.cause, []).append((start, over if lasted else end))
    return (_row(window, Cause(cause).label, tone(cause), own) for cause, own in periods.items())


def _without_runs(window: Window, job: JobView, spans: Sequence[VerdictSpan]) -> Iterator[Row]:
    """Of one that runs on no single node, such as a Mesos framework."""
    periods = [_period(window, span) for span in spans if span.state == State.RUNNING]
    if not periods and job.started_at and not job.live:
        periods = [(job.started_at, job.ended_at or window.end)]
    if periods:
        yield _row(window, "On no named node", "run", periods)


def _by_node(window: Window, runs: Sequence[RunView]) -> list[Row]:
    nodes: dict[str, list[RunView]] = {}
    for run in (one for one in runs if one.started_at or one.ended_at):
        nodes.setdefault(run.node, []).append(run)
    listed = list(nodes.items())
    earlier = listed[: 1 - MAX_NODES] if len(listed) > MAX_NODES else []
    rows = [_runs(window, f"{len(earlier)} other nodes", "", [r for _, own in earlier for r in own])] if earlier else []
    return rows + [_runs(window, "Node not known", node, own) for node, own in listed[len(earlier) :]]


def _runs(window: Window, label: str, node: str, runs: Sequence[RunView]) -> Row:
    periods, bars, markers = [], [], []
    for run in runs:
        start = run.started_at or run.ended_at or window.end
        periods.append(period := (start, run.ended_at or window.end))
        bars.append(between(window, *period, "run", f"Run {run.number} · {_length([period])}"))
        if run.exit and run.ended_at:
            words = f"Run {run.number}: {Cause(run.exit.cause).label}"
            markers.append(_end(window.percent(run.ended_at), run.exit.cause, words))
    return Row(label, _length(periods), bars, markers, node)


def _attempts(window: Window, group: AttemptGroup) -> Row:
    newest = group.newest
    label = ": ".join(filter(None, [newest.outcome.capitalize(), newest.reason]))
    moments = dict.fromkeys((group.first_at, newest.last_at))
    markers = [Marker(round(window.percent(at), 2), group.tone, "", label) for at in moments]
    bars = [group.segment] if group.segment and len(moments) > 1 else []
    return Row(label, f"{group.count:,}{'+' * group.at_least} ×", bars, markers, dotted=True)  # noqa: RUF001


def _ending(job: JobView) -> Row:
    label = job.verdict.cause.label
    return Row(label, "", markers=[_end(100, job.cause, label)])


def _end(x: float, cause: str, label: str) -> Marker:
    sign = {Cause.SUCCEEDED.value: "\N{CHECK MARK}", Cause.VANISHED.value: "?"}.get(cause, "\N{MULTIPLICATION SIGN}")
    return Marker(round(x, 2), tone(cause), sign, label)
