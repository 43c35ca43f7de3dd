"""What each owner or project has used, by the accounting records."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, F, Q, Sum

from .models import Cluster

GROUPS = ("user", "project", "queue", "node")


class Used(NamedTuple):
    name: str
    runs: int
    wallclock_s: float
    slot_s: float
    cpu_s: float


def usage_by(cluster: Cluster, group: str, since: datetime | None = None) -> list[Used]:
    """A part of a parallel run adds its CPU time, which is its own, and no wall clock, which is its job's."""
    whole = Q(part=False)
    receipts = cluster.receipts.filter(at__gte=since) if since else cluster.receipts.all()
    sums = receipts.values_list(group).annotate(
        runs=Count("pk", filter=whole),
        wallclock=Sum("wallclock_s", filter=whole, default=0),
        slot_seconds=Sum(F("wallclock_s") * F("slots"), filter=whole, default=0.0),
        cpu=Sum("cpu_s"),
    )
    return [Used(*row) for row in sums.order_by("-cpu", group)]
