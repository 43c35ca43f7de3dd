"""Who held resources and did not use them. Only runs whose use was measured count."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, Sum

from scheduler_insight.clusters.state import ClusterState

from .masking import Own
from .models import DailyWaste
from .usage import day_of

GROUPS = ("user", "queue", "job")
# With the start of its columns' names, its unit, and how many of the stored unit's seconds that is.
RESOURCES = {"cpus": ("cpu", "CPU-hours", 3600), "memory_mb": ("memory", "GB-hours", 3600 * 1024)}
MEASURES = ("held", "unused", "contended")
SUMS = ("cpu_held", "cpu_unused", "cpu_contended", "memory_held", "memory_unused", "memory_contended")
MAX_ROWS = 1000


class Wasted(NamedTuple):
    name: str
    # Of a recurring job.
    user: str
    held_hours: float
    unused_hours: float
    while_others_waited_hours: float

    @property
    def unused_percent(self) -> int:
        return round(100 * self.unused_hours / (self.held_hours or 1))


def wasted(state: ClusterState, own: Own, by: str, resource: str, days: int) -> list[Wasted]:
    """The largest first."""
    rows = _sums(_days(state, own, by, days), "name", resource).filter(unused__gt=0).order_by("-unused", "name")
    found = []
    for name, *sums in rows[:MAX_ROWS]:
        user, _, job = name.partition(" ")
        found.append(Wasted(job if by == "job" else name, user if by == "job" else "", *_in_hours(sums, resource)))
    return found


def by_day(state: ClusterState, own: Own, resource: str, days: int) -> list[tuple[date, list[float]]]:
    rows = _sums(_days(state, own, "queue" if own is None else "user", days), "day", resource).order_by("day")
    return [(day, _in_hours(sums, resource)) for day, *sums in rows]


def _days(state: ClusterState, own: Own, by: str, days: int) -> QuerySet[DailyWaste]:
    """A past moment counts the days that were over by then."""
    rows = state.cluster.daily_waste.filter(by=by, day__gte=day_of(state.now - timedelta(days=days)))
    if own is not None and by != "queue":
        names = (Q(name=user) if by == "user" else Q(name__startswith=f"{user} ") for user in own)
        rows = rows.filter(Q(*names, Q(pk=None), _connector=Q.OR))
    return rows.filter(day__lt=day_of(state.at)) if state.at else rows


def _sums(rows: QuerySet[DailyWaste], of: str, resource: str) -> Any:
    return rows.values_list(of).annotate(
        **{measure: Sum(f"{RESOURCES[resource][0]}_{measure}") for measure in MEASURES}
    )


def _in_hours(sums: list[float], resource: str) -> list[float]:
    return [round(amount / RESOURCES[resource][2], 3) for amount in sums]
