"""Failures that share a signature, folded into one problem until they stop."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.jobs.recurring import without_numbers
from scheduler_insight.problems.description import MAX_LISTED, Job, ProblemDescription, Shared, tally
from scheduler_insight.problems.models import Failure, Kind, Problem
from scheduler_insight.problems.queries import failures_of
from scheduler_insight.problems.suspicion import MAY_BE_THE_NODE
from scheduler_insight.storage.rows import BATCH

from .endings import Failed, logged_error
from .tracker import ProblemTracker

QUIET = timedelta(minutes=30)
SAMPLE = 500
SHARED_BY = 0.8
ASPECTS = ("node", "user", "queue", "name")


def record_storms(tracker: ProblemTracker, failures: Sequence[Failed]) -> None:
    by_signature: defaultdict[str, list[Failed]] = defaultdict(list)
    for failed in sorted(failures, key=lambda failed: failed.row.at):
        by_signature[failed.signature].append(failed)

    standing = tracker.open_problems(Kind.FAILURE)
    problems = list(standing.values())
    for signature, alike in by_signature.items():
        problem = standing.get(signature)
        for burst in _bursts(alike):
            first = burst[0].row.at
            if not problem or first - (problem.last_failure_at or first) > QUIET:
                problems.append(problem := tracker.new(Kind.FAILURE, signature, first))
                problem.save()
            _add(tracker, problem, burst)
    for problem in problems:
        if problem.last_failure_at and tracker.at - problem.last_failure_at > QUIET:
            tracker.close(problem)


def _bursts(failures: Sequence[Failed]) -> list[list[Failed]]:
    bursts: list[list[Failed]] = []
    for failed in failures:
        if not bursts or failed.row.at - bursts[-1][-1].row.at > QUIET:
            bursts.append([])
        bursts[-1].append(failed)
    return bursts


def _add(tracker: ProblemTracker, problem: Problem, burst: Sequence[Failed]) -> None:
    rows = [failed.row for failed in burst]
    for row in rows:
        row.problem, row.seen_at = problem, tracker.at
    Failure.objects.bulk_create(rows, BATCH)
    last = max(rows[-1].at, problem.last_failure_at or rows[-1].at)
    tracker.amend(problem, started_at=min(problem.started_at, rows[0].at), last_failure_at=last)
    count = len(rows) + (old.count if (old := tracker.reading(problem)) else 0)
    tracker.read(problem, storm_description(problem, burst[-1]), count, more_lost_s=sum(row.lost_s for row in rows))


def storm_description(problem: Problem, latest: Failed) -> ProblemDescription:
    row, _, verdict, code = latest
    common = in_common(failures_of(problem))
    where = next(
        (f" on {shared.value.partition(':')[0]}" for shared in common["shared"] if shared.aspect == "node"), ""
    )
    known = "Failure" if verdict.cause == Cause.OTHER else verdict.cause.label
    what = known if verdict.rule else "Unexplained failure"
    # Where the scheduler ended the run, the code is its own and says no more than the cause.
    telling = code and (not verdict.rule or (code > 0 and verdict.cause in MAY_BE_THE_NODE))
    what = logged_error(verdict) or what + f" (exit {code})" * bool(telling)
    return ProblemDescription(
        cause=verdict.cause,
        title=what + where,
        summary=verdict.summary,
        example=Job(id=row.application, name=row.name, user=row.user, queue=row.queue, since=row.at),
        basis=verdict.basis,
        fault=verdict.fault,
        rule=verdict.rule or "",
        fix=next(iter(verdict.fixes), Fix(verdict.next_step) if verdict.next_step else None),
        subjects=tuple(shared.value for shared in common["shared"] if shared.aspect in ("node", "queue")),
        **common,
    )


def in_common(failures: QuerySet[Failure]) -> dict[str, Any]:
    """The fields of a description that say what the latest failures share. Names that differ in a number are alike."""
    rows = list(failures.order_by("-at", "-pk").values_list(*ASPECTS)[:SAMPLE])
    nodes, users, queues, names = (tally(row[place] for row in rows) for place in range(len(ASPECTS)))
    if len(names) > 1:
        names = tally(without_numbers(name) for *_, name in rows)
    shared = tuple(
        Shared(aspect=aspect, value=value, count=count)
        for aspect, counts in zip(ASPECTS, (nodes, users, queues, names), strict=True)
        for value, count in counts.items()
        if count >= max(SHARED_BY * len(rows), 2)
    )
    nodes = dict(list(nodes.items())[:MAX_LISTED])
    return {"users": users, "queues": queues, "nodes": nodes, "sample": len(rows), "shared": shared}
