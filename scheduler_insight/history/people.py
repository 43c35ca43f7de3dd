"""What one cluster user runs and holds."""

from typing import NamedTuple

from django.db.models import Count, Q

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

from .imported_filters import imported
from .masking import Own, sees
from .models import Cluster, Queue
from .past import queues_of
from .told import HELD_BACK, live


class Activity(NamedTuple):
    waiting: int
    running: int


def knows_user(cluster: Cluster, own: Own, user: str) -> bool:
    theirs = Q(user=user)
    return sees(own, user) and (cluster.applications.filter(theirs).exists() or imported(cluster, theirs).exists())


def activity_of(cluster: Cluster, user: str) -> Activity:
    counts = live(cluster).filter(user=user).aggregate(all=Count("pk"), held=Count("pk", filter=HELD_BACK))
    return Activity(counts["held"], counts["all"] - counts["held"])


def holdings_of(cluster: Cluster, user: str) -> list[tuple[Queue, Resources]]:
    held = ((queue, resources.total(queue.users.get(user, {}).values())) for queue in queues_of(cluster))
    return [(queue, amounts) for queue, amounts in held if amounts]
