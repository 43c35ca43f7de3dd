"""What each owner or project has used, by the accounting records."""

from datetime import UTC, date, datetime
from typing import NamedTuple

from django.db.models import F, Sum

from scheduler_insight.clusters.state import ClusterState

GROUPS = ("user", "project", "queue", "node")


class Used(NamedTuple):
    name: str
    runs: int
    wallclock_s: float
    slot_s: float
    cpu_s: float


SUMS = Used._fields[1:]


def day_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date()


def usage_by(state: ClusterState, group: str, since: datetime | None = None) -> list[Used]:
    """`since` counts from the start of its day, in UTC. A past moment counts the days that were over by then."""
    days = state.cluster.daily_usage.filter(by=group)
    if since:
        days = days.filter(day__gte=day_of(since))
    if state.at:
        days = days.filter(day__lt=day_of(state.at))
    sums = days.values_list("name").annotate(**{f"total_{name}": Sum(name) for name in SUMS})
    return [Used(*row) for row in sums.order_by(F("total_cpu_s").desc(), "name")]
