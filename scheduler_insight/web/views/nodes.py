from collections import Counter

from django.http import HttpRequest, HttpResponse

from scheduler_insight.clusters.filters import NodeFilter
from scheduler_insight.clusters.models import Node
from scheduler_insight.clusters.queries import find_node, nodes_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.usage import usage_during
from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.domain.facts import CLUSTER_WIDE, HOSTS, SCOPE
from scheduler_insight.domain.resources import GPUS
from scheduler_insight.jobs.attempts import attempts_of
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.queries import latest_runs
from scheduler_insight.jobs.summaries import JobSummary
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.listing import filtering, paged, sort_of
from scheduler_insight.web.pages import found, own_in, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.window import recent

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


@refreshes
@in_cluster()
def nodes(request: HttpRequest, state: ClusterState) -> HttpResponse:
    filterset, sort = NodeFilter(request.GET), sort_of(request, COLUMNS, "state")
    context = filtering(request, filterset, sort)
    if filterset.is_valid():
        every, column = nodes_of(state), COLUMNS[sort.removeprefix("-")]
        rows = sorted(filterset.sift(every), key=lambda row: row.host)
        rows.sort(key=lambda row: (bool(getattr(row, column)), getattr(row, column) or 0), reverse=sort.startswith("-"))
        context |= {
            "page": paged(request, rows),
            "states": Counter(row.state for row in filterset.sift(every, ignoring="state")).most_common(),
            "partitions": Counter(
                row.partition for row in filterset.sift(every, ignoring="partition") if row.partition
            ).most_common(),
        }
    return page(request, "nodes.html", state, context)


@refreshes
@in_cluster()
def node(request: HttpRequest, state: ClusterState, id_: str) -> HttpResponse:
    own = own_in(request, state)
    subject = found(find_node(state, id_), f"a node called {id_}", state)
    window = recent(request, state)
    spans = strips.spans_within(window, subject.spans.all())
    context = {
        "node": subject,
        "held_back": folding.wait_groups(state, _waiting_for(state, subject), own),
        "window": window,
        "spans": spans,
        "timeline": strips.state_timeline(window, spans),
        "attempts": folding.attempt_groups(window, attempts_of(state, subject, own)),
        "chart": charts.usage_chart(request, window, usage_during(state.cluster, subject, window.start, window.end)),
        "runs": latest_runs(state, subject.scheduler_id, own, RECENT_RUNS),
    }
    return page(request, "node.html", state, context)


def _waiting_for(state: ClusterState, node: Node) -> list[JobSummary]:
    """Those that room on this node could help."""
    causes = LACK_OF_ROOM if node.up else (*LACK_OF_ROOM, Cause.NODE_UNAVAILABLE)
    has_no_gpus = node.total and not node.total.get(GPUS)

    def could_run_here(job: JobSummary) -> bool:
        queues, hosts = job.possible_queues, job.fact(HOSTS)
        for_any_queue = job.state == State.WAITING and not job.queue and not queues
        return (
            job.fact("partition") == node.partition
            and job.fact(SCOPE) != CLUSTER_WIDE
            and {job.fact("node"), job.fact("host")} <= {"", node.host}
            and (not hosts or f" {node.host} " in f" {hosts} ")
            and (not node.queues or for_any_queue or any(queue in node.queues for queue in (job.queue, *queues)))
            and not (has_no_gpus and job.facts.get("requested_gpus"))
        )

    return [job for job in live_jobs(state).held_back if job.cause in causes and could_run_here(job)]
