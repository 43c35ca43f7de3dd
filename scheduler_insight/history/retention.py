"""The rows of history that may go with age, apart from applications and accounting records."""

from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from .models import Cluster, StateSpan, Usage
from .models.places import GONE


def expired(cluster: Cluster, before: datetime) -> list[QuerySet[Any]]:
    """Whatever still speaks for the moment `before` stays, and so do the polls that mark gaps."""
    last_good = cluster.polls.filter(ok=True, at__lte=before).order_by("at").last()
    found: list[QuerySet[Any]] = [
        cluster.polls.filter(at__lt=last_good.at if last_good else before, gap_since=None),
        cluster.allocation_attempts.filter(application=None, last_at__lt=before),
    ]
    for of in ("queue", "node"):
        ours = {f"{of}__cluster": cluster}
        replaced = Usage.objects.filter(**{of: OuterRef(of)}, at__gt=OuterRef("at"), at__lte=before)
        found.append(Usage.objects.filter(Exists(replaced), at__lt=before, **ours))
        found.append(StateSpan.objects.filter(ended_at__lt=before, **ours))
    # Queues stay even when gone: the shares of a parent are summed over them.
    return [*found, cluster.nodes.filter(state=GONE, spans__ended_at=None, spans__started_at__lt=before)]


def with_expired_snapshots(cluster: Cluster, before: datetime) -> QuerySet[Any]:
    return cluster.polls.filter(gap_since__isnull=False, at__lt=before, snapshot__isnull=False)
