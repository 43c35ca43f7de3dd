"""Whether a cluster is healthy, its worst problems, and how it stands against its usual levels."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from scheduler_insight.clusters.models.places import GONE
from scheduler_insight.clusters.queries import queues_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.domain.resources import COMMON_RESOURCES, GPUS
from scheduler_insight.jobs import summaries
from scheduler_insight.jobs.lists import latest_ended, of_users
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.models import UNSUCCESSFUL
from scheduler_insight.jobs.view import views_of
from scheduler_insight.problems.models import Kind
from scheduler_insight.queries.nodes import node_rows
from scheduler_insight.queries.verdicts import for_reader
from scheduler_insight.shares.filters import standing_discrepancies
from scheduler_insight.trends.findings import Levels, levels
from scheduler_insight.web import charts, folding
from scheduler_insight.web.headline import headline
from scheduler_insight.web.node_map import in_number_order
from scheduler_insight.web.oncall.rows import problems_for, rows_of
from scheduler_insight.web.pages import own_in, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.shares.panels import largest_shares
from scheduler_insight.web.window import recent

from .queues import queue_rows

WORST_PROBLEMS = 5
RECENT_FAILURES = 6
FOLDED_FAILURES = 500
BUSIEST_QUEUES = 8
MAX_NODE_TILES = 200


@refreshes
@in_cluster()
def overview(request: HttpRequest, state: ClusterState) -> HttpResponse:
    own = own_in(request, state)
    waiting_chart, memory_chart = charts.cluster_charts(recent(request, state, "24h"))
    rows = [row for row in queue_rows(state, queues_of(state), "") if row.queue.leaf or row.has_own]
    failing, theirs = Q(state__in=(State.FAILED, State.UNKNOWN)), of_users(state.cluster, own)
    failed = latest_ended(state, failing, theirs or UNSUCCESSFUL, FOLDED_FAILURES).jobs
    latest = summaries.sorted_by(summaries.one_row_per_array(failed), "-since")[:RECENT_FAILURES]
    failures = for_reader(state, views_of(state, latest), own)
    nodes = sorted(
        (node for node in node_rows(state) if node.state != GONE),
        key=lambda node: (node.up, in_number_order(node.host)),
    )
    # Suspect nodes come first, and whatever is acknowledged last.
    problems = sorted(
        problems_for(request, state), key=lambda p: (bool(p.acknowledgement), p.problem.kind != Kind.NODE)
    )
    worst = rows_of(problems[:WORST_PROBLEMS])
    told = {(group.cause, group.blocker) for row in worst for group in row.found.description.groups}
    untold = (job for job in live_jobs(state).held_back if (job.cause, job.blocker) not in told)
    waiting, usual = state.totals.get("waiting", {}), levels(state)
    context = {
        "problems": worst,
        "problem_count": len(problems),
        "levels": usual,
        "use": _use(state, usual),
        "waiting": sum(waiting.values()) - waiting.get(Cause.HELD, 0),
        "held": waiting.get(Cause.HELD, 0),
        "headline": headline(state),
        "waits": folding.wait_groups(state, untold, own),
        "waiting_chart": waiting_chart,
        "memory_chart": memory_chart,
        "queues": sorted(rows, key=lambda row: (-row.used, -row.waiting))[:BUSIEST_QUEUES],
        "shares": largest_shares(state),
        "open_discrepancies": standing_discrepancies(state).count() if own is None else 0,
        "failures": failures,
        "arrays": summaries.task_counts(failed, failures),
        "nodes": nodes[:MAX_NODE_TILES],
        "more_nodes": max(len(nodes) - MAX_NODE_TILES, 0),
    }
    return page(request, "overview.html", state, context)


def _use(state: ClusterState, usual: Levels) -> list[dict[str, Any]]:
    whole, used = state.totals.get("total", {}), state.totals.get("used", {})
    return [
        {
            "resource": name,
            "capacity": whole[name],
            "part": used.get(name, 0) / whole[name],
            "usual": usual.usual.in_use(name) if usual.usual else None,
        }
        for name in sorted(whole, key=lambda name: (name == GPUS, name))
        if whole[name] and name in (*COMMON_RESOURCES, GPUS)
    ]
