"""A cluster's users, and what one of them runs and holds."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef

from scheduler_insight.clusters.models import Name, Queue
from scheduler_insight.clusters.queries import queues_of
from scheduler_insight.clusters.state import ClusterState, state_at
from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

from .lists import named
from .live import live_jobs
from .masking import Own, sees
from .models import ENDED, Job


class Activity(NamedTuple):
    waiting: int
    running: int


def users_of(state: ClusterState) -> list[str]:
    """All who have a job there, whatever the moment."""
    has_ended = Exists(Job.objects.filter(ENDED, user=OuterRef("pk")))
    ended = state.cluster.names.filter(has_ended, of=Name.Of.USER).values_list("text", flat=True)
    return sorted({*ended, *(job.user for job in live_jobs(state_at(state.cluster)))} - {""})


def knows_user(state: ClusterState, own: Own, user: str) -> bool:
    return sees(own, user) and (
        Job.objects.filter(ENDED, named(state.cluster, "user", user)).exists()
        or any(job.user == user for job in live_jobs(state_at(state.cluster)))
    )


def activity_of(state: ClusterState, user: str) -> Activity:
    waits = [job.held_back for job in live_jobs(state) if job.user == user]
    return Activity(sum(waits), len(waits) - sum(waits))


def holdings_of(state: ClusterState, user: str) -> list[tuple[Queue, Resources]]:
    held = ((queue, resources.total(queue.users.get(user, {}).values())) for queue in queues_of(state))
    return [(queue, amounts) for queue, amounts in held if amounts]
