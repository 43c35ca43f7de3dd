from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.models import Role
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.history.filters import UNSUCCESSFUL
from scheduler_insight.history.masking import owned
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.models.places import GONE
from scheduler_insight.history.past import nodes_of, queues_of, settings_of, until
from scheduler_insight.history.stretches import Selection, among, ended
from scheduler_insight.history.told import HELD_BACK, live
from scheduler_insight.ledger.filters import standing_discrepancies
from scheduler_insight.polling.questions import with_verdicts
from scheduler_insight.web import charts, folding
from scheduler_insight.web.guards import needs
from scheduler_insight.web.rewind import all_clusters, in_cluster, rewinds
from scheduler_insight.web.shares.panels import largest_shares
from scheduler_insight.web.window import recent

from .common import own_in, page, page_of_all
from .queues import queue_rows

RECENT_FAILURES = 6
FOLDED_FAILURES = 500
BUSIEST_QUEUES = 8
MOST_NODE_TILES = 600
RECENT_POLLS = 30


@rewinds
def clusters(request: HttpRequest) -> HttpResponse:
    observed, unobserved = all_clusters(request)
    rows = [(cluster, headline(cluster)) for cluster in observed]
    return page_of_all(request, "clusters.html", observed, {"rows": rows, "unobserved": unobserved})


def headline(cluster: Cluster) -> str:
    if not (totals := cluster.totals):
        return "Not read yet"
    waiting, leading = sum(totals["waiting"].values()), cluster.scheduler.leading_resource
    whole, verb = totals["total"].get(leading, 0), "is" if leading == MEMORY else "are"
    free = max(1 - totals["used"].get(leading, 0) / whole, 0) if whole else 0
    room = f"{free:.0%} of {wording.resource_name(leading)} {verb} free" if whole else "no node is up"
    if not waiting:
        return f"Nothing waits, and {room}"
    return f"{wording.counted(waiting, 'application')} {'waits' if waiting == 1 else 'wait'} while {room}"


@in_cluster()
def overview(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    own = own_in(request, cluster)
    waiting_chart, memory_chart = charts.cluster_charts(recent(request, cluster))
    rows = [row for row in queue_rows(cluster, queues_of(cluster), "") if row.queue.leaf or row.has_own]
    failing = Selection(Q(told_state__in=(State.FAILED, State.UNKNOWN)), owned(own) or UNSUCCESSFUL)
    failed = among(cluster, ended(cluster, failing, None, FOLDED_FAILURES)[0])
    latest = failed.one_row_per_array().sorted_by("-since")[:RECENT_FAILURES]
    failures = with_verdicts(cluster, latest, own)
    nodes = sorted((node for node in nodes_of(cluster) if node.state != GONE), key=lambda node: (node.up, node.host))
    context = {
        "headline": headline(cluster),
        "waits": folding.wait_groups(cluster, live(cluster).filter(HELD_BACK), own),
        "waiting_chart": waiting_chart,
        "memory_chart": memory_chart,
        "queues": sorted(rows, key=lambda row: (-row.used, -row.waiting))[:BUSIEST_QUEUES],
        "shares": largest_shares(cluster),
        "open_discrepancies": standing_discrepancies(cluster).count() if own is None else 0,
        "failures": failures,
        "arrays": failed.task_counts(failures),
        "nodes": nodes[:MOST_NODE_TILES],
        "more_nodes": max(len(nodes) - MOST_NODE_TILES, 0),
    }
    return page(request, "overview.html", cluster, context)


@needs(Role.VIEWER)
@in_cluster(gaps_too=True)
def health(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    window = recent(request, cluster)
    durations = ((at, {"s": ms / 1000}) for at, ms in charts.good_polls(window).values_list("at", "duration_ms"))
    context = {
        "polls": until(cluster, cluster.polls.all(), "at").order_by("-at", "-pk")[:RECENT_POLLS],
        "last": cluster.latest_id and cluster.polls.get(pk=cluster.latest_id),
        "chart": {
            "data": charts.step_chart(window, durations, {"s": ("Time taken", "calm", False)}, "s"),
            "window": window,
        },
        "settings": settings_of(cluster),
    }
    return page(request, "health.html", cluster, context)
