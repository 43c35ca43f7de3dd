"""A cluster's users, and what one of them runs and holds."""

from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Exists, OuterRef, Q

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

from .imported_filters import imported
from .masking import Own, sees
from .models import Cluster, Queue, Receipt
from .models.receipts import STANDS_FOR_A_JOB
from .past import queues_of
from .told import HELD_BACK, live

# One step along the index for each user, where DISTINCT would read an entry for each job.
EACH_USER = """
    WITH RECURSIVE users (name) AS (
        SELECT MIN("user") FROM history_application WHERE cluster_id = %s
        UNION ALL
        SELECT (SELECT MIN("user") FROM history_application WHERE cluster_id = %s AND "user" > users.name)
        FROM users WHERE name IS NOT NULL
    )
    SELECT name FROM users WHERE name <> ''
"""


class Activity(NamedTuple):
    waiting: int
    running: int


def users_of(cluster: Cluster) -> list[str]:
    """All who ever had a job there."""
    with connection.cursor() as cursor:
        cursor.execute(EACH_USER, [cluster.pk, cluster.pk])
        users = {name for (name,) in cursor.fetchall()}
    if cluster.scheduler.accounting:
        records = Receipt.objects.filter(STANDS_FOR_A_JOB, user=OuterRef("pk"))
        users.update(cluster.words.filter(Exists(records)).values_list("text", flat=True))
    return sorted(users)


def knows_user(cluster: Cluster, own: Own, user: str) -> bool:
    theirs = Q(user=user)
    return sees(own, user) and (cluster.applications.filter(theirs).exists() or imported(cluster, theirs).exists())


def activity_of(cluster: Cluster, user: str) -> Activity:
    counts = live(cluster).filter(user=user).aggregate(all=Count("pk"), held=Count("pk", filter=HELD_BACK))
    return Activity(counts["held"], counts["all"] - counts["held"])


def holdings_of(cluster: Cluster, user: str) -> list[tuple[Queue, Resources]]:
    held = ((queue, resources.total(queue.users.get(user, {}).values())) for queue in queues_of(cluster))
    return [(queue, amounts) for queue, amounts in held if amounts]
