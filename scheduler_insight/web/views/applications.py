from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse

from scheduler_insight.catalogue.readings import readings_of
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.history import queries
from scheduler_insight.history.filters import ApplicationFilter
from scheduler_insight.history.listed import ORDERS
from scheduler_insight.history.masking import Own, masked
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.stretches import Mark, Stretch, read_mark, stretch
from scheduler_insight.ledger.balances import PROJECT
from scheduler_insight.polling.questions import SNAPSHOT, with_verdicts
from scheduler_insight.polling.refreshes import page_verdict
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.listing import filtering, paged, sort_of
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.shares.panels import share_panel
from scheduler_insight.web.window import lifetime

from .common import found, own_in, page

COUNTED_FILTERS = ("state", "cause")
# Those that have no row of counts of their own.
NAMED_FILTERS = [name for name in ApplicationFilter.base_filters if name not in ("q", *COUNTED_FILTERS)]


@in_cluster()
def applications(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    filterset, own = ApplicationFilter(request.GET), own_in(request, cluster)
    context = filtering(request, filterset, sort_of(request, ORDERS, "-since"))
    after = read_mark(marked) if (marked := request.GET.get("older")) else None
    if marked and not after:
        context["filter_errors"] = {"older": ["It must come from a link of this page."]}
    if context["filter_errors"]:
        return page(request, "applications.html", cluster, context)

    asked = filterset.form.cleaned_data
    listed = stretch(cluster, filterset.selection(cluster, own), after)
    folded = not (asked["array"] or asked["q"] or asked["name"])
    rows = listed.rows.one_row_per_array() if folded else listed.rows
    shown = paged(request, rows.sorted_by(context["sort"]))
    shown.object_list = with_verdicts(cluster, shown.object_list, own)
    context |= _counts(cluster, filterset, own, after, listed) | {
        "page": shown,
        "after": after,
        "older": listed.older,
        "applied": [(key, request.GET[key], _without(request, key)) for key in NAMED_FILTERS if request.GET.get(key)],
    }
    if folded and any(row.array for row in shown):
        context["arrays"] = listed.rows.task_counts(shown)
    if cluster.scheduler.has_projects and asked["project"]:
        context["panel"] = share_panel(request, cluster, PROJECT, asked["project"])
    return page(request, "applications.html", cluster, context)


def _counts(
    cluster: Cluster, filterset: ApplicationFilter, own: Own, after: Mark | None, listed: Stretch
) -> dict[str, Any]:
    """How many rows each state and cause would leave, given the other filters, and those of which there may be more."""
    states, causes = (filterset.form.cleaned_data[name] for name in COUNTED_FILTERS)
    wider = listed
    if states or causes:
        wider = stretch(cluster, filterset.selection(cluster, own, ignoring=COUNTED_FILTERS), after)
    tally = wider.rows.tally()
    if wider.older and wider is not listed:
        tally |= listed.rows.tally()
    by_state = Counter({str(state): 0 for state in State if state not in LIVE_STATES} if wider.older else {})
    by_cause: Counter[str] = Counter()
    for (state, cause), count in tally.items():
        by_state.update({state: count} if not causes or cause in causes else {})
        by_cause.update({cause: count} if not states or state in states else {})
    return {
        "states": sorted(by_state.items(), key=lambda item: (-item[1], item[0])),
        "causes": sorted(by_cause.items(), key=lambda item: (-item[1], item[0])),
        "at_least": {
            *(state for state in by_state if state not in LIVE_STATES),
            *(cause for state, cause in tally if state not in LIVE_STATES),
        }
        if wider.older
        else (),
    }


def _without(request: HttpRequest, key: str) -> str:
    query = request.GET.copy()
    for dropped in (key, "page", "older"):
        query.pop(dropped, None)
    return query.urlencode()


@in_cluster()
def application(request: HttpRequest, cluster: Cluster, id_: str) -> HttpResponse:
    own = own_in(request, cluster)
    whose = "an application" if own is None else "an application of yours"
    app = queries.find_application(cluster, id_, own, request.GET.get("incarnation", ""))
    app = found(app, f"{whose} with the id {id_}", cluster)
    verdict, fixes_at = page_verdict(app, refresh="HX-Request" in request.headers)
    spans = queries.spans_as_told(cluster, queries.spans_of(app, strips.MOST_SPANS), own)[::-1]
    window = lifetime(app, spans[0].started_at if spans else app.since)
    context = {
        "app": app,
        "verdict": (shown := masked(own, verdict)),
        "fixes_at": fixes_at,
        "numbers_at": next((item.at for item in verdict.evidence if item.source == SNAPSHOT), None),
        "holders_lost": cluster.at and verdict.blocker,
        "strip": strips.limit_strip(shown, app.scheduler_id),
        "window": window,
        "timeline": strips.verdict_timeline(window, spans),
        "spans": spans[::-1],
        "runs": queries.runs_of(app),
        "readings": readings_of(app)[:20],
        "attempts": folding.attempt_groups(window, queries.attempts_of(app)),
        "chart": charts.usage_chart(request, window, app.usage.all()),
    }
    return page(request, "application.html", cluster, context)
