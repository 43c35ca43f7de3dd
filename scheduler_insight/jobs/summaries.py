"""What lists need of a job to filter, count, fold and sort it. Only the jobs that are shown are then read whole."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet
from msgspec import Struct, field

from scheduler_insight.domain.causes import LIVE_STATES, Cause, State
from scheduler_insight.domain.facts import QUEUES
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Facts, Use

from .models import Job

ORDERS = {"name": "name", "user": "user", "queue": "queue", "cause": "cause", "memory": "memory_mb", "since": "since"}
_COLUMNS = (
    *("pk", "scheduler_id", "incarnation", "name", "user__text", "queue__text", "project__text", "array"),
    *("state", "cause", "since", "submitted"),
)


class Outlook(Struct, frozen=True, array_like=True, gc=False):
    """What was foreseen for a job when its wait began, and what is known for sure. Times are since 1970, or zero."""

    since: float
    # In seconds; see `forecast.network.QUANTILES`. Empty with too little history.
    quantiles: tuple[int, ...]
    earliest: float
    latest: float


class JobSummary(Struct, array_like=True, gc=False):
    """Those of live jobs are stored, and are shared between requests, which must not change them."""

    key: int
    scheduler_id: str
    incarnation: str
    name: str
    user: str
    queue: str
    project: str
    array: str
    state: str
    cause: str
    since: float
    submitted: float | None
    tasks: str = ""
    task_count: int = 1
    memory_mb: float = 0
    # Where it has a run now.
    node: str = ""
    resource_seconds: Resources = field(default_factory=dict)
    # Its verdict's place in the live list, and two parts of that verdict.
    verdict: int = -1
    blocker: str = ""
    facts: Facts = field(default_factory=dict)
    outlook: Outlook | None = None
    use: Use | None = None

    @property
    def live(self) -> bool:
        return self.state in LIVE_STATES

    @property
    def held_back(self) -> bool:
        """It waits, to start or for more."""
        return self.cause != Cause.NONE and self.state in LIVE_STATES

    @property
    def possible_queues(self) -> list[str]:
        """Of one that waits and names no queue, or several: each that could take it."""
        return self.fact(QUEUES).split() if self.state == State.WAITING else []

    def fact(self, name: str) -> str:
        return str(self.facts.get(name, ""))


def summaries_of(jobs: QuerySet[Job]) -> list[JobSummary]:
    return [JobSummary(*row) for row in jobs.values_list(*_COLUMNS)]


def one_row_per_array(jobs: Sequence[JobSummary]) -> list[JobSummary]:
    """Each array is shown by the task that was seen last, which is the waiting one while there is one."""
    last: dict[str, tuple[bool, int]] = {}
    for job in jobs:
        if job.array:
            last[job.array] = max(last.get(job.array, (False, 0)), (job.live, job.key))
    return [job for job in jobs if not job.array or last[job.array][1] == job.key]


def task_counts(jobs: Iterable[JobSummary], shown: Iterable[Any]) -> dict[str, list[tuple[str, int]]]:
    """For each array that is shown: how many of its tasks are in each state."""
    counts: dict[str, Counter[str]] = {job.array: Counter() for job in shown if job.array}
    for job in jobs if counts else ():
        if job.array in counts:
            counts[job.array][job.state] += job.task_count
    return {array: sorted(states.items(), key=lambda item: (-item[1], item[0])) for array, states in counts.items()}


def sorted_by(jobs: Iterable[JobSummary], sort: str) -> list[JobSummary]:
    """One of `ORDERS`, with a minus for the largest first."""
    return sorted(jobs, key=attrgetter(ORDERS[sort.removeprefix("-")], "key"), reverse=sort.startswith("-"))
