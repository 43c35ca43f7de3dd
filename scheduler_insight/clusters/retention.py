"""The rows of a cluster's polls, queues and nodes that may go with age."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from .models import Cluster, Node, StateSpan
from .models.places import GONE
from .usage import USAGE


def expired(cluster: Cluster, before: datetime) -> list[QuerySet[Any]]:
    """Whatever still speaks for the moment `before` stays, and so do the polls that mark gaps."""
    last_good = cluster.polls.filter(ok=True, at__lte=before).order_by("at").last()
    # Queues stay even when gone: the shares of a parent are summed over them.
    gone = cluster.nodes.filter(state=GONE, spans__ended_at=None, spans__started_at__lt=before)
    return [
        cluster.polls.filter(at__lt=last_good.at if last_good else before, gap_since=None),
        *(series.blocks_before(cluster, before.timestamp()) for series in USAGE.values()),
        *(StateSpan.objects.filter(ended_at__lt=before, **{f"{of}__cluster": cluster}) for of in ("queue", "node")),
        USAGE[Node].blocks_of(cluster, gone.values_list("scheduler_id", flat=True)),
        gone,
    ]


def with_expired_snapshots(cluster: Cluster, before: datetime) -> QuerySet[Any]:
    return cluster.polls.filter(gap_since__isnull=False, at__lt=before, snapshot__isnull=False)
