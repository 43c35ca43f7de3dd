"""Look-ups that the poll, pages, API and alerts share."""

from datetime import datetime

from django.db.models import OuterRef, Q, QuerySet, Subquery

from scheduler_insight.clusters.models import Cluster

from .models import Failure, Kind, Problem, ProblemState
from .suspicion import MAY_BE_THE_NODE


def open_since(cluster: Cluster, moment: datetime) -> QuerySet[Problem]:
    """Those that were open at any time after the moment. Each side of the union is read from the index."""
    ids = Problem.objects.filter(cluster=cluster).values("pk")
    return Problem.objects.filter(Q(pk__in=ids.filter(closed_at=None)) | Q(pk__in=ids.filter(closed_at__gt=moment)))


def in_force(moment: datetime, field: str = "pk", problem: str = "pk") -> Subquery:
    readings = ProblemState.objects.filter(problem=OuterRef(problem), at__lte=moment).order_by("-at", "-pk")
    return Subquery(readings.values(field)[:1])


def readings_at(problems: QuerySet[Problem], moment: datetime) -> QuerySet[ProblemState]:
    return ProblemState.objects.filter(pk__in=problems.annotate(reading=in_force(moment)).values("reading"))


def failures_of(problem: Problem, at: datetime | None = None) -> QuerySet[Failure]:
    """As they were seen and grouped at that moment, or as they are now."""
    rows = Failure.objects.filter(replaced_at=None)
    if at:
        rows = Failure.objects.filter(seen_at__lte=at).exclude(reread_at__gt=at).exclude(replaced_at__lte=at)
    if problem.kind != Kind.NODE:
        return rows.filter(problem=problem)
    on_it = rows.filter(
        cluster=problem.cluster_id, node=problem.key, at__gte=problem.started_at, cause__in=MAY_BE_THE_NODE
    )
    return on_it.filter(seen_at__lte=problem.closed_at) if problem.closed_at else on_it
