"""Reads the buckets of a period. A past moment counts those that were over by then."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, time
from typing import NamedTuple

from django.db.models import Sum

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.jobs.usage import day_of
from scheduler_insight.storage.intervals import moment

from . import sums
from .sums import DAY, WHOLE_CLUSTER, Sums

MAX_STEPS = 300


class Question(NamedTuple):
    start: float
    end: float
    # "queue", "user", or empty for the whole cluster.
    by: str = ""
    name: str = ""
    # Narrows the time lost and the failures.
    cause: str = ""


class Step(NamedTuple):
    """One bucket, or several as one."""

    start: float
    end: float
    sums: Sums
    # The time that its use and its capacity were summed over.
    used_over_s: float
    polled_s: float

    @property
    def at(self) -> datetime:
        return moment(self.start)

    @property
    def started(self) -> int:
        return round(self.total(sums.WAITS))

    @property
    def ended(self) -> int:
        return round(self.total(sums.ENDED))

    @property
    def failed(self) -> int:
        return round(self.total(sums.FAILED))

    @property
    def failure_rate(self) -> float | None:
        return self.failed / self.ended if self.ended else None

    @property
    def median_wait_s(self) -> int | None:
        return sums.wait_within(self.sums, 0.5)

    @property
    def p90_wait_s(self) -> int | None:
        return sums.wait_within(self.sums, 0.9)

    @property
    def lost_s(self) -> float:
        return self.total(sums.LOST)

    @property
    def waiting(self) -> float | None:
        """How many jobs did, on average."""
        return self.lost_s / self.used_over_s if self.polled_s else None

    @property
    def used(self) -> Resources:
        return {name: amount / self.used_over_s for name, amount in self.of(sums.USED).items() if self.used_over_s}

    @property
    def capacity(self) -> Resources:
        return {name: amount / self.polled_s for name, amount in self.of(sums.CAPACITY).items() if self.polled_s}

    def in_use(self, resource: str) -> float | None:
        whole = self.capacity.get(resource)
        return self.used.get(resource, 0) / whole if whole else None

    def of(self, measure: str) -> dict[str, float]:
        return self.sums.get(measure, {})

    def total(self, measure: str) -> float:
        return sum(self.of(measure).values())


def together(steps: Sequence[Step]) -> Step:
    start, end = (steps[0].start, steps[-1].end) if steps else (0, 0)
    over_s, polled_s = sum(one.used_over_s for one in steps), sum(one.polled_s for one in steps)
    return Step(start, end, sums.total(one.sums for one in steps), over_s, polled_s)


def step_length(state: ClusterState, asked: Question) -> int:
    """The shortest buckets that are still kept, and of which the period has few enough."""
    age = state.cluster.now.timestamp() - asked.start
    fitting = (
        length
        for length in sums.LENGTHS
        if (asked.end - asked.start) / length <= MAX_STEPS and age < sums.kept_for(length, asked.by)
    )
    return next(fitting, DAY)


def steps_of(state: ClusterState, asked: Question, length: int) -> list[Step]:
    """Leaves out those of which nothing is known."""
    subject, now = sums.subject_of(asked.by, asked.name) if asked.by else WHOLE_CLUSTER, state.now.timestamp()
    last = min(asked.end, now - length if state.at else math.inf)
    rows = state.cluster.trend_buckets.filter(
        length_s=length, subject__in={subject, WHOLE_CLUSTER}, start__gt=asked.start - length, start__lte=last
    )
    found = {(name, start): sums.unpacked(data) for name, start, data in rows.values_list("subject", "start", "sums")}
    steps = []
    for start in sorted(
        start for name, start in found if name == WHOLE_CLUSTER and (start < asked.end or start == now)
    ):
        whole, end = found[WHOLE_CLUSTER, start], max(min(start + length, now), start)
        own = {**found.get((subject, start), {}), sums.CAPACITY: whole.get(sums.CAPACITY, {})}
        for measure in (sums.LOST, sums.FAILED) if asked.cause else ():
            own[measure] = {cause: amount for cause, amount in own.get(measure, {}).items() if cause == asked.cause}
        known = whole.get(sums.KNOWN, {})
        polled_s = known.get(sums.POLLED, 0)
        steps.append(Step(start, end, own, end - start if sums.FROM_RECORDS in known else polled_s, polled_s))
    return steps


def unused_by_day(state: ClusterState, asked: Question) -> dict[float, Resources]:
    """The resource-seconds that ended runs held and did not use, by the start of the day."""
    days = state.cluster.daily_waste.filter(
        by=asked.by or "queue", day__range=(day_of(moment(asked.start)), day_of(moment(asked.end)))
    )
    days = days.filter(name=asked.name) if asked.by else days
    days = days.filter(day__lt=day_of(state.at)) if state.at else days
    return {
        datetime.combine(day, time(), UTC).timestamp(): {"cpus": cpus, MEMORY: memory}
        for day, cpus, memory in days.values_list("day")
        .annotate(Sum("cpu_unused"), Sum("memory_unused"))
        .order_by("day")
    }
