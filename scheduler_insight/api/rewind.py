"""`?at=` in the API."""

from datetime import datetime

from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import ClusterState, site_now, state_at
from scheduler_insight.clusters.times import UnreadableTime, read_time, stamp

AT = OpenApiParameter(
    "at",
    description="Read the past: a time such as 2026-12-25T03:10:00Z, or 2h ago. One that no poll observed gives 404.",
)


def asked_at(request: Request, now: datetime | None = None) -> datetime | None:
    if not (typed := request.query_params.get("at", "").strip()):
        return None
    try:
        return read_time(typed, now or site_now())
    except UnreadableTime as error:
        raise ValidationError({"at": [str(error)]}) from error


def as_asked(request: Request, cluster: Cluster, *, gaps_too: bool = False) -> ClusterState:
    state = state_at(cluster, asked_at(request, cluster.now))
    if not (state.observed or gaps_too):
        nearest = {"observed_before": state.read_at, "observed_after": state.next_read_at}
        raise NotFound({"detail": state.why_unobserved} | {key: stamp(at) for key, at in nearest.items() if at})
    return state
