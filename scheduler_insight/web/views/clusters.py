from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.models import Role
from scheduler_insight.clusters import disk
from scheduler_insight.clusters.models.places import GONE
from scheduler_insight.clusters.queries import nodes_of, polls_of, queues_of, settings_of
from scheduler_insight.clusters.state import ClusterState, all_states
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.jobs import summaries
from scheduler_insight.jobs.lists import latest_ended, of_users
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.models import UNSUCCESSFUL
from scheduler_insight.jobs.view import views_of
from scheduler_insight.queries.verdicts import for_reader
from scheduler_insight.shares.filters import standing_discrepancies
from scheduler_insight.web import charts, folding
from scheduler_insight.web.guards import needs
from scheduler_insight.web.pages import own_in, page, page_of_all
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster, moment_of, rewinds
from scheduler_insight.web.shares.panels import largest_shares
from scheduler_insight.web.window import recent

from .queues import queue_rows

RECENT_FAILURES = 6
FOLDED_FAILURES = 500
BUSIEST_QUEUES = 8
MAX_NODE_TILES = 600
RECENT_POLLS = 30


@refreshes
@rewinds
def clusters(request: HttpRequest) -> HttpResponse:
    observed, unobserved = all_states(moment_of(request))
    rows = [(state.cluster, state, headline(state)) for state in observed]
    return page_of_all(request, "clusters.html", observed, {"rows": rows, "unobserved": unobserved})


def headline(state: ClusterState) -> str:
    if not (totals := state.totals):
        return "Not read yet"
    waiting, leading = sum(totals["waiting"].values()), state.cluster.scheduler.terms.leading_resource
    whole, verb = totals["total"].get(leading, 0), "is" if leading == MEMORY else "are"
    free = max(1 - totals["used"].get(leading, 0) / whole, 0) if whole else 0
    room = f"{free:.0%} of {wording.resource_name(leading)} {verb} free" if whole else "no node is up"
    if not waiting:
        return f"Nothing waits, and {room}"
    jobs = wording.counted(waiting, state.cluster.scheduler.terms.job)
    return f"{jobs} {'waits' if waiting == 1 else 'wait'} while {room}"


@refreshes
@in_cluster()
def overview(request: HttpRequest, state: ClusterState) -> HttpResponse:
    own = own_in(request, state)
    waiting_chart, memory_chart = charts.cluster_charts(recent(request, state))
    rows = [row for row in queue_rows(state, queues_of(state), "") if row.queue.leaf or row.has_own]
    failing, theirs = Q(state__in=(State.FAILED, State.UNKNOWN)), of_users(state.cluster, own)
    failed = latest_ended(state, failing, theirs or UNSUCCESSFUL, FOLDED_FAILURES).jobs
    latest = summaries.sorted_by(summaries.one_row_per_array(failed), "-since")[:RECENT_FAILURES]
    failures = for_reader(state, views_of(state, latest), own)
    nodes = sorted((node for node in nodes_of(state) if node.state != GONE), key=lambda node: (node.up, node.host))
    context = {
        "headline": headline(state),
        "waits": folding.wait_groups(state, live_jobs(state).held_back, own),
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


@needs(Role.VIEWER)
@in_cluster(gaps_too=True)
def health(request: HttpRequest, state: ClusterState) -> HttpResponse:
    window = recent(request, state)
    durations = ((at, {"s": ms / 1000}) for at, ms in charts.good_polls(window).values_list("at", "duration_ms"))
    context = {
        "polls": polls_of(state).order_by("-at", "-pk")[:RECENT_POLLS],
        "last": state.poll and state.cluster.polls.get(pk=state.poll),
        "chart": {
            "data": charts.step_chart(window, durations, {"s": ("Time taken", "calm", False)}, "s"),
            "window": window,
        },
        "disk": None if state.cluster.recording else disk.forecast(state.now),
        "settings": settings_of(state),
    }
    return page(request, "health.html", state, context)
