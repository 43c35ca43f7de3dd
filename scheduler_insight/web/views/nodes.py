from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from scheduler_insight.domain.causes import Cause
from scheduler_insight.history import queries
from scheduler_insight.history.filters import NodeFilter, held_back
from scheduler_insight.history.models import Application, Node, Run
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.listing import counts, listing
from scheduler_insight.web.window import recent

from .common import cluster_named, found, page

COLUMNS = {
    "host": "host",
    "state": "up",
    "partition": "partition",
    "rack": "rack",
    "load": "load",
    "containers": "containers",
}
LACK_OF_ROOM = (Cause.CLUSTER_FULL, Cause.NO_NODE_FITS, Cause.PLACEMENT, Cause.OUTRANKED)
RECENT_RUNS = 15


def nodes(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    filterset = NodeFilter(request.GET, cluster.nodes.all())
    context = listing(request, filterset, COLUMNS, "state") | {
        "states": counts(request, filterset, "state"),
        "partitions": [(partition, count) for partition, count in counts(request, filterset, "partition") if partition],
    }
    return page(request, "nodes.html", cluster, context)


def node(request: HttpRequest, name: str, id_: str) -> HttpResponse:
    cluster = cluster_named(name)
    subject = found(queries.find_node(cluster, id_), f"a node called {id_}")
    window = recent(request, cluster)
    spans = strips.spans_within(window, subject.spans.all())
    runs = Run.objects.filter(node=subject.scheduler_id, application__cluster=cluster).select_related(
        "application", "exit"
    )
    context = {
        "node": subject,
        "held_back": folding.wait_groups(_waiting_for(subject)),
        "window": window,
        "spans": spans,
        "timeline": strips.state_timeline(window, spans),
        "attempts": folding.attempt_groups(window, queries.attempts_of(subject)),
        "chart": charts.usage_chart(request, window, subject.usage.all()),
        "runs": runs.order_by("-pk")[:RECENT_RUNS],
    }
    return page(request, "node.html", cluster, context)


def _waiting_for(subject: Node) -> QuerySet[Application]:
    """Those that lack room in its partition, unless they are pinned to another node."""
    causes = LACK_OF_ROOM if subject.up else (*LACK_OF_ROOM, Cause.NODE_UNAVAILABLE)
    partition = (
        Q(verdict__facts__partition=subject.partition) if subject.partition else ~Q(verdict__facts__has_key="partition")
    )
    unpinned = ~Q(verdict__facts__has_key="node") | Q(verdict__facts__node=subject.host)
    unpinned &= ~Q(verdict__facts__has_key="host") | Q(verdict__facts__host=subject.host)
    served = Q(queue__in=("", *subject.queues)) if subject.queues else Q()
    return held_back(subject.cluster.applications.all()).filter(partition, unpinned, served, cause__in=causes)
