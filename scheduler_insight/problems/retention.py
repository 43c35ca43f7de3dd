from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from scheduler_insight.clusters.models import Cluster

from .models import Change, Failure, NodeOutcomes, Problem, ProblemState
from .queries import in_force


def expired(cluster: Cluster, before: datetime) -> list[QuerySet[Any]]:
    """A problem that is older than that and still open keeps the reading that was in force then."""
    old = Problem.objects.filter(cluster=cluster, opened_at__lt=before)
    lasting = old.exclude(closed_at__lt=before).annotate(reading=in_force(before)).exclude(reading=None)
    return [
        Failure.objects.filter(problem__in=old, seen_at__lt=before),
        ProblemState.objects.filter(problem__in=old, at__lt=before).exclude(pk__in=lasting.values("reading")),
        # After their rows, of which there may be more than fit a batch.
        old.filter(closed_at__lt=before),
        Change.objects.filter(cluster=cluster, at__lt=before),
        NodeOutcomes.objects.filter(cluster=cluster, at__lt=before),
    ]
