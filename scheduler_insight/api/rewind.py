"""`?at=` in the API."""

from datetime import datetime

from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request

from scheduler_insight.history.models import Cluster
from scheduler_insight.history.moments import rewind, site_now
from scheduler_insight.history.times import UnreadableTime, read_time, stamp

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


def as_asked(request: Request, cluster: Cluster, *, gaps_too: bool = False) -> Cluster:
    """The cluster, or a copy whose clock stands at the moment asked for."""
    if not (at := asked_at(request, cluster.now)):
        return cluster
    moment = rewind(cluster, at)
    if not (moment.observed or gaps_too):
        nearest = {"observed_before": moment.before, "observed_after": moment.after}
        raise NotFound({"detail": moment.why_unobserved} | {key: stamp(at) for key, at in nearest.items() if at})
    return moment.cluster
