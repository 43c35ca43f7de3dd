"""Waits that share a binding limit, folded into one problem."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.problems.limits import Waiter, description_of, is_chosen, kind_of, limit_of
from scheduler_insight.problems.models import Kind, Problem
from scheduler_insight.storage.rows import BATCH

from .tracker import ProblemTracker, digest

# Every start passes through these, so each is timed by itself and not from submission.
PASSING = (Cause.LAUNCHING, Cause.AWAITING_RESOURCES)
# A long wait can meet another limit for a poll or two on its way out.
SETTLES_IN_S = 60


def record_waits(tracker: ProblemTracker, snapshot: Snapshot, verdicts: Mapping[str, Verdict]) -> None:
    watch, now, threshold = tracker.watch, tracker.at.timestamp(), tracker.thresholds.wait_s
    groups = _groups(tracker, snapshot, verdicts)
    watch.sightings = {key: watch.sightings.get(key, now) for _, key in groups}

    found: list[tuple[Problem, list[Waiter], float, datetime]] = []
    for (kind, key), waiters in groups.items():
        # Waiting will not help, so there is no reason to see how long it takes.
        least = 0 if kind == Kind.NEVER else threshold
        if not (overdue := [waiter for waiter in waiters if now - waiter.since >= least]):
            continue
        sighted, unseen = watch.sightings[key], watch.sightings[key] <= watch.unbroken_since.timestamp()
        first = min(waiter.since for waiter in overdue)
        start = datetime.fromtimestamp(max(sighted, first), UTC)
        if problem := tracker.recent(kind, key):
            joined = (waiter.since for waiter in overdue if waiter.since + least > tracker.last.timestamp())
        elif unseen or now - sighted >= min(least, SETTLES_IN_S):
            problem = tracker.new(kind, key, start, start_unseen=unseen and first <= sighted)
            joined = (waiter.since for waiter in overdue)
        else:
            continue
        # A wait that passes the threshold is charged from its start, as far as that was seen.
        seen_from = max(sighted, watch.unbroken_since.timestamp())
        found.append((problem, overdue, sum(now - max(since, seen_from) for since in joined), start))

    Problem.objects.bulk_create([problem for problem, *_ in found if problem.pk is None], BATCH)
    over = tracker.open_problems(Kind.WAIT, Kind.NEVER)
    for problem, overdue, more_lost_s, start in found:
        over.pop(problem.key, None)
        count, back_since = len(overdue), max(start, problem.closed_at) if problem.closed_at else None
        tracker.read(
            problem, description_of(overdue), count, more_lost_s=more_lost_s, rate=count, back_since=back_since
        )
    for problem in over.values():
        tracker.close(problem)


def _groups(
    tracker: ProblemTracker, snapshot: Snapshot, verdicts: Mapping[str, Verdict]
) -> dict[tuple[Kind, str], list[Waiter]]:
    watch, now = tracker.watch, tracker.at.timestamp()
    groups: defaultdict[tuple[Kind, str], list[Waiter]] = defaultdict(list)
    keys: dict[tuple[object, ...], tuple[Kind, str]] = {}
    clocks: dict[str, float | None] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for app in snapshot.applications.values():
        if not app.live or (verdict := verdicts[app.id]).cause == Cause.NONE:
            continue
        counts[verdict.cause.value, app.queue] += 1
        # An array's waiting tasks take a new id each time that one of them starts.
        id_ = app.array if app.tasks else app.id
        if is_chosen(verdict):
            clocks[id_] = None
            continue
        passing = verdict.cause in PASSING
        clock = f"{verdict.cause} {id_}" if passing else id_
        if clock in watch.clocks:
            since = clocks[clock] = watch.clocks[clock] or now
        elif app.submitted and _is_fresh(app) and (not passing or tracker.at == watch.first_at):
            since = min(app.submitted.timestamp(), now)
            clocks |= {clock: since} if passing else {}
        else:
            since = clocks[clock] = now
        if passing and id_ in watch.clocks:
            clocks[id_] = watch.clocks[id_]
        if (like := (verdict.cause, verdict.blocker, verdict.rule, verdict.fault, app.queue, app.state)) not in keys:
            kind = kind_of(app, verdict)
            keys[like] = kind, digest(kind.value, limit_of(app, verdict))
        groups[keys[like]].append(Waiter(since, app, verdict))
    watch.clocks = clocks
    watch.waiting = [[cause, queue, count] for (cause, queue), count in sorted(counts.items())]
    return groups


def _is_fresh(app: Application) -> bool:
    """It has never had anything, so it has waited since it was submitted."""
    return app.state == State.WAITING and not app.held and all(run.state == State.RUNNING for run in app.runs)
