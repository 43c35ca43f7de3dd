"""Which waits share a binding limit, and what to say of them together."""

import heapq
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from scheduler_insight.domain import wording
from scheduler_insight.domain.blockers import NO_ROOM, BlockerKey
from scheduler_insight.domain.causes import Cause, Fault, State
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Fix, Verdict

from .description import MAX_LISTED, Group, Job, ProblemDescription, tally
from .holdings import held_by, holdings
from .models import Kind

# Only a person can end these.
FOR_GOOD = (
    Cause.NEVER_FITS,
    Cause.ACCESS_DENIED,
    Cause.INVALID_REQUEST,
    Cause.REJECTED,
    Cause.LAUNCH_FAILURE,
    Cause.APPLICATION_ERROR,
)
CAPS = (Cause.APP_COUNT_LIMIT, Cause.USER_LIMIT, Cause.QUEUE_LIMIT)
OWN_CAPS = ("-tc", "ArrayTaskThrottle")
OF_THE_CLUSTER = {"setting", "node", "end"}
TITLES = {
    Cause.OUTRANKED: "Room is kept for others",
    Cause.NODE_UNAVAILABLE: "No node is available",
    Cause.PLACEMENT: "Held back by placement",
    Cause.NOT_ASKING: "Not asking for resources",
    Cause.AWAITING_RESOURCES: "Waits with no known cause",
    Cause.LAUNCHING: "Slow to start",
    Cause.PREEMPTED: "Suspended",
}


class Waiter(NamedTuple):
    since: float
    app: Application
    verdict: Verdict


def is_chosen(verdict: Verdict) -> bool:
    """Its owner wants it to wait: a hold, an array's own cap, or a framework that has no work."""
    idle = verdict.cause == Cause.NOT_ASKING and verdict.fault == Fault.NONE
    return verdict.cause == Cause.HELD or idle or verdict.facts.get("rule") in OWN_CAPS


def kind_of(app: Application, verdict: Verdict) -> Kind:
    for_good = verdict.cause == Cause.NEVER_FITS or (verdict.cause in FOR_GOOD and app.state == State.WAITING)
    return Kind.NEVER if for_good else Kind.WAIT


def limit_of(app: Application, verdict: Verdict) -> str:
    """The key of its problem."""
    subject = (verdict.blocker,) if verdict.blocker else (str(verdict.rule), app.queue)
    return verdict.blocker_group or BlockerKey(verdict.cause, subject).id


def best_fix(verdict: Verdict, waiters: int) -> Fix | None:
    """The smallest. But changing one request does nothing for the others, and mends no fault of the cluster's."""
    for_all = (
        fix
        for fix in verdict.fixes
        if not fix.harmful and any(change.keys() & OF_THE_CLUSTER for change in fix.changes)
    )
    fix = next(for_all, None) if waiters > 1 or verdict.fault == Fault.CLUSTER else None
    return fix or next(iter(verdict.fixes), Fix(verdict.next_step) if verdict.next_step else None)


def description_of(waiters: Sequence[Waiter]) -> ProblemDescription:
    oldest = heapq.nsmallest(MAX_LISTED, waiters, key=lambda waiter: (waiter.since, waiter.app.id))
    example = next((waiter for waiter in oldest if waiter.verdict.fixes), oldest[0])
    verdict = example.verdict
    users, queues = tally(w.app.user for w in waiters), tally(w.app.queue for w in waiters)
    groups = Counter((w.verdict.cause, w.verdict.blocker, "" if w.verdict.blocker else w.app.queue) for w in waiters)
    return ProblemDescription(
        cause=verdict.cause,
        title=_title(verdict, list(users), list(queues)),
        summary=verdict.summary,
        example=_job(example),
        basis=verdict.basis,
        fault=verdict.fault,
        rule=verdict.rule or "",
        fix=best_fix(verdict, len(waiters)),
        fix_deferred=verdict.fixes_deferred and not verdict.fixes,
        jobs=tuple(map(_job, oldest)),
        groups=tuple(
            Group(cause=cause, blocker=blocker, queue=queue, count=count)
            for (cause, blocker, queue), count in sorted(groups.items(), key=lambda g: (-g[1], g[0]))[:MAX_LISTED]
        ),
        holders=verdict.holders[:MAX_LISTED],
        holder_count=verdict.holder_count,
        holdings=holdings(verdict.holders),
        held_by=held_by(verdict.holders),
        users=users,
        queues=queues,
        subjects=_subjects(verdict),
    )


def _subjects(verdict: Verdict) -> tuple[str, ...]:
    # The host of a job in error is only where it was tried.
    places = ("queue", "role", "parallel_environment", *(() if verdict.cause in FOR_GOOD else ("node", "host")))
    named = [
        *(gauge.setting for gauge in verdict.limits if gauge.blocks),
        *(change.get(key) for fix in verdict.fixes for change in fix.changes for key in ("setting", "node")),
        *(verdict.facts.get(name) for name in places),
    ]
    return tuple(sorted({str(subject) for subject in named if subject}))


def _job(waiter: Waiter) -> Job:
    app = waiter.app
    return Job(
        id=app.id, name=app.name, user=app.user, queue=app.queue, since=datetime.fromtimestamp(waiter.since, UTC)
    )


def _title(verdict: Verdict, users: Sequence[str], queues: Sequence[str]) -> str:
    cause, facts = verdict.cause, verdict.facts
    what = TITLES.get(cause, cause.label)
    if cause in NO_ROOM:
        free = [name.removeprefix("free_") for name in facts if name.startswith("free_")]
        short = [name for name in free if name in verdict.short or not verdict.short]
        names = short or [str(facts[name]) for name in ("resource",) if name in facts]
        what = f"Short of {wording.listing([wording.resource_name(name) for name in names]) or 'room'}"
    if cause in (*NO_ROOM, Cause.OUTRANKED, Cause.NODE_UNAVAILABLE, Cause.NODE_LOST):
        if node := facts.get("host") or facts.get("node"):
            return f"{node} is out of service" if cause == Cause.NODE_UNAVAILABLE else f"{what} on {node}"
        return f"{what} in partition {facts['partition']}" if facts.get("partition") else what
    personal = cause in (Cause.USER_LIMIT, *FOR_GOOD) or "user" in facts
    whom = f" for {users[0]}" if len(users) == 1 and personal else ""
    if cause in CAPS and "rule" in facts:
        # Such a rule can span queues, or cover a project.
        return f"Limit {facts['rule']}{f' of {place}' if (place := facts.get('set_on')) else ''} is reached{whom}"
    where = facts.get("queue") or (queues[0] if len(queues) == 1 else "")
    return f"{what}{whom}{f' in {where}' if where else ''}"
