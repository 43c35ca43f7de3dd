from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.history.filters import held_back
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.models.places import GONE
from scheduler_insight.web import charts, folding
from scheduler_insight.web.shares.panels import largest_shares
from scheduler_insight.web.window import recent

from .common import cluster_named, page
from .queues import queue_rows

RECENT_FAILURES = 6
BUSIEST_QUEUES = 8
MOST_NODE_TILES = 600
RECENT_POLLS = 30


def clusters(request: HttpRequest) -> HttpResponse:
    rows = [(cluster, headline(cluster)) for cluster in Cluster.objects.all()]
    return render(request, "clusters.html", {"rows": rows})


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


def overview(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    waiting_chart, memory_chart = charts.cluster_charts(recent(request, cluster))
    leaves = [row for row in queue_rows(cluster, "") if row.queue.leaf]
    failed = cluster.applications.filter(state__in=(State.FAILED, State.UNKNOWN)).defer("diagnostics", "ending")
    nodes = cluster.nodes.exclude(state=GONE).only("cluster", "scheduler_id", "host", "up", "state", "load")
    failures = list(folding.one_row_per_array(failed).order_by("-since")[:RECENT_FAILURES])
    context = {
        "headline": headline(cluster),
        "waits": folding.wait_groups(held_back(cluster.applications.all())),
        "waiting_chart": waiting_chart,
        "memory_chart": memory_chart,
        "queues": sorted(leaves, key=lambda row: (-row.used, -row.waiting))[:BUSIEST_QUEUES],
        "shares": largest_shares(cluster),
        "open_discrepancies": cluster.discrepancies.filter(ended_at=None).count(),
        "failures": failures,
        "arrays": folding.task_counts(failed, failures),
        "nodes": nodes.order_by("up", "host")[:MOST_NODE_TILES],
    }
    return page(request, "overview.html", cluster, context)


def health(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    window = recent(request, cluster)
    durations = ((at, {"s": ms / 1000}) for at, ms in charts.good_polls(window).values_list("at", "duration_ms"))
    context = {
        "polls": cluster.polls.order_by("-at", "-pk")[:RECENT_POLLS],
        "last": cluster.polls.filter(ok=True).order_by("at", "pk").last(),
        "chart": {
            "data": charts.step_chart(window, durations, {"s": ("Time taken", "calm", False)}, "s"),
            "window": window,
        },
        "settings": cluster.settings_versions.order_by("pk").last(),
    }
    return page(request, "health.html", cluster, context)
