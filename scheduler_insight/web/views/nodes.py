from collections import Counter

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat
from django.http import HttpRequest, HttpResponse

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.facts import CLUSTER_WIDE, HOSTS, SCOPE
from scheduler_insight.domain.resources import GPUS
from scheduler_insight.history import queries
from scheduler_insight.history.filters import NodeFilter
from scheduler_insight.history.models import Application, Cluster, Node
from scheduler_insight.history.past import nodes_of
from scheduler_insight.history.told import FOR_ANY_QUEUE, could_go_to, live, with_facts
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.listing import filtering, paged, sort_of
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.window import recent

from .common import found, own_in, page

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


@in_cluster()
def nodes(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    filterset, sort = NodeFilter(request.GET), sort_of(request, COLUMNS, "state")
    context = filtering(request, filterset, sort)
    if filterset.is_valid():
        every, column = nodes_of(cluster), COLUMNS[sort.removeprefix("-")]
        rows = sorted(filterset.sift(every), key=lambda row: row.host)
        rows.sort(key=lambda row: (bool(getattr(row, column)), getattr(row, column) or 0), reverse=sort.startswith("-"))
        context |= {
            "page": paged(request, rows),
            "states": Counter(row.state for row in filterset.sift(every, ignoring="state")).most_common(),
            "partitions": Counter(
                row.partition for row in filterset.sift(every, ignoring="partition") if row.partition
            ).most_common(),
        }
    return page(request, "nodes.html", cluster, context)


@in_cluster()
def node(request: HttpRequest, cluster: Cluster, id_: str) -> HttpResponse:
    own = own_in(request, cluster)
    subject = found(queries.find_node(cluster, id_), f"a node called {id_}", cluster)
    window = recent(request, cluster)
    spans = strips.spans_within(window, subject.spans.all())
    context = {
        "node": subject,
        "held_back": folding.wait_groups(cluster, _waiting_for(subject), own),
        "window": window,
        "spans": spans,
        "timeline": strips.state_timeline(window, spans),
        "attempts": folding.attempt_groups(window, queries.attempts_of(subject, own)),
        "chart": charts.usage_chart(request, window, subject.usage.all()),
        "runs": queries.latest_runs(subject, own, RECENT_RUNS),
    }
    return page(request, "node.html", cluster, context)


def _waiting_for(subject: Node) -> QuerySet[Application]:
    """Those that room on this node could help."""
    causes = LACK_OF_ROOM if subject.up else (*LACK_OF_ROOM, Cause.NODE_UNAVAILABLE)
    facts = ("partition", "node", "host", HOSTS, SCOPE, "requested_gpus")
    waiting = with_facts(subject.cluster, live(subject.cluster), *facts)
    waiting = waiting.alias(hosts=Concat(Value(" "), f"fact_{HOSTS}", Value(" "), output_field=TextField()))
    conditions = [
        Q(told_cause__in=causes, fact_partition=subject.partition),
        ~Q(**{f"fact_{SCOPE}": CLUSTER_WIDE}),
        Q(fact_node__in=("", subject.host), fact_host__in=("", subject.host)),
        Q(**{f"fact_{HOSTS}": ""}) | Q(hosts__contains=f" {subject.host} "),
    ]
    if subject.queues:
        conditions.append(
            Q(FOR_ANY_QUEUE, *map(could_go_to, subject.queues), queue__in=subject.queues, _connector=Q.OR)
        )
    if subject.total and not subject.total.get(GPUS):
        conditions.append(Q(fact_requested_gpus__in=("", "0", "0.0")))
    return waiting.filter(*conditions)
