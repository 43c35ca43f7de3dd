"""Look-ups that pages, API and commands share."""

from django.db.models import QuerySet

from .filters import within
from .models import AllocationAttempt, Application, Cluster, Node, Queue


def applications_of(cluster: Cluster) -> QuerySet[Application]:
    return cluster.applications.prefetch_related("blocker").defer("ending")


def find_application(cluster: Cluster, id_: str) -> Application | None:
    return applications_of(cluster).filter(scheduler_id=id_).order_by("pk").last()


def find_queue(cluster: Cluster, path: str) -> Queue | None:
    return cluster.queues.filter(path=path).first()


def find_node(cluster: Cluster, id_: str) -> Node | None:
    """By its id, or by its host name alone."""
    return cluster.nodes.filter(scheduler_id=id_).first() or cluster.nodes.filter(host=id_).order_by("up", "pk").last()


def attempts_of(subject: Application | Queue | Node) -> QuerySet[AllocationAttempt]:
    if isinstance(subject, Queue):
        return AllocationAttempt.objects.filter(queue__in=subject.cluster.queues.filter(within("path", subject.path)))
    return subject.allocation_attempts.all()
