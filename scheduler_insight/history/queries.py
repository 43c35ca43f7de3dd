"""Look-ups that pages, API and commands share."""

from django.db.models import F, QuerySet

from scheduler_insight.domain import ranges
from scheduler_insight.domain.causes import State

from .filters import within
from .models import AllocationAttempt, Application, Cluster, Node, Queue


def applications_of(cluster: Cluster) -> QuerySet[Application]:
    return cluster.applications.prefetch_related("blocker").defer("ending")


def find_application(cluster: Cluster, id_: str) -> Application | None:
    """The newest of that id. An array's id, or that of a task which waits with others, gives the row that has it."""
    apps = applications_of(cluster).order_by(F("submitted_at").asc(nulls_first=True), "pk")
    if found := apps.filter(scheduler_id=id_).last():
        return found
    array, _, task = id_.partition(".")
    tasks = apps.filter(array=array).exclude(array="")
    if not task:
        return (
            tasks.filter(state=State.WAITING).order_by("pk").first()
            or tasks.filter(state=State.RUNNING).first()
            or tasks.last()
        )
    waiting = tasks.exclude(tasks="") if task.isdecimal() and len(task) < 10 else ()
    return next((row for row in waiting if ranges.holds(row.tasks, int(task))), None)


def find_queue(cluster: Cluster, path: str) -> Queue | None:
    return cluster.queues.filter(path=path).first()


def find_node(cluster: Cluster, id_: str) -> Node | None:
    """By its id, or by its host name alone."""
    return cluster.nodes.filter(scheduler_id=id_).first() or cluster.nodes.filter(host=id_).order_by("up", "pk").last()


def attempts_of(subject: Application | Queue | Node) -> QuerySet[AllocationAttempt]:
    if isinstance(subject, Queue):
        queues = subject.cluster.queues.filter(within("path", subject.path, subject.cluster.kind))
        return AllocationAttempt.objects.filter(queue__in=queues)
    return subject.allocation_attempts.all()
