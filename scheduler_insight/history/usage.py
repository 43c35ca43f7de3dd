"""What each owner or project has used, by the accounting records."""

from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import Sum

from .models import Cluster

GROUPS = ("user", "project", "queue", "node")


class Used(NamedTuple):
    name: str
    runs: int
    wallclock_s: float
    slot_s: float
    cpu_s: float


SUMS = Used._fields[1:]


def usage_by(cluster: Cluster, group: str, since: datetime | None = None) -> list[Used]:
    """`since` counts from the start of its day, in UTC."""
    days = cluster.daily_use.filter(by=group)
    if since:
        days = days.filter(day__gte=since.astimezone(UTC).date())
    sums = days.values_list("name").annotate(*map(Sum, SUMS))
    return [Used(*row) for row in sums.order_by("-cpu_s__sum", "name")]
