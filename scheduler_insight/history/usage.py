"""What each owner or project has used, by the accounting records."""

from datetime import UTC, date, datetime
from typing import NamedTuple

from django.db.models import F, Sum

from .models import Cluster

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


def usage_by(cluster: Cluster, group: str, since: datetime | None = None) -> list[Used]:
    """`since` counts from the start of its day, in UTC. A rewound cluster counts the days that were over by then."""
    days = cluster.daily_use.filter(by=group)
    if since:
        days = days.filter(day__gte=day_of(since))
    if cluster.at:
        days = days.filter(day__lt=day_of(cluster.at))
    sums = days.values_list("name").annotate(**{f"total_{name}": Sum(name) for name in SUMS})
    return [Used(*row) for row in sums.order_by(F("total_cpu_s").desc(), "name")]
