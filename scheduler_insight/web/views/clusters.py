from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.models import Role
from scheduler_insight.clusters import disk
from scheduler_insight.clusters.queries import polls_of, settings_of
from scheduler_insight.clusters.state import ClusterState, all_states
from scheduler_insight.web import charts
from scheduler_insight.web.guards import needs
from scheduler_insight.web.headline import headline
from scheduler_insight.web.pages import page, page_of_all
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster, moment_of, rewinds
from scheduler_insight.web.window import recent

RECENT_POLLS = 30


@refreshes
@rewinds
def clusters(request: HttpRequest) -> HttpResponse:
    observed, unobserved = all_states(moment_of(request))
    rows = [(state.cluster, state, headline(state)) for state in observed]
    return page_of_all(request, "clusters.html", observed, {"rows": rows, "unobserved": unobserved})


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
