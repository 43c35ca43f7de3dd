from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.jobs import attempts, queries, summaries, view
from scheduler_insight.jobs.filters import ApplicationFilter
from scheduler_insight.jobs.lists import Cursor, Page, page_of, read_cursor
from scheduler_insight.jobs.logs import logs_note, with_excerpt
from scheduler_insight.jobs.masking import Own, masked
from scheduler_insight.jobs.recurring import last_success
from scheduler_insight.jobs.sizing import next_requests
from scheduler_insight.queries.open_pages import page_verdict
from scheduler_insight.queries.verdicts import SNAPSHOT, for_reader
from scheduler_insight.shares.balances import PROJECT
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.job_timeline import job_timeline
from scheduler_insight.web.listing import filtering, paged, sort_of
from scheduler_insight.web.pages import found, own_in, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.shares.panels import share_panel
from scheduler_insight.web.window import lifetime

COUNTED_FILTERS = ("state", "cause")
# Those that have no row of counts of their own.
NAMED_FILTERS = [name for name in ApplicationFilter.base_filters if name not in ("q", *COUNTED_FILTERS)]


@refreshes
@in_cluster()
def applications(request: HttpRequest, state: ClusterState) -> HttpResponse:
    filterset, own = ApplicationFilter(request.GET), own_in(request, state)
    context = filtering(request, filterset, sort_of(request, summaries.ORDERS, "-since"))
    after = read_cursor(marked) if (marked := request.GET.get("older")) else None
    if marked and not after:
        context["filter_errors"] = {"older": ["It must come from a link of this page."]}
    if context["filter_errors"]:
        return page(request, "applications.html", state, context)

    asked = filterset.form.cleaned_data
    listed = page_of(state, filterset.selection(state.cluster, own), after)
    folded = not (asked["array"] or asked["q"] or asked["name"])
    rows = summaries.one_row_per_array(listed.jobs) if folded else listed.jobs
    shown = paged(request, summaries.sorted_by(rows, context["sort"]))
    shown.object_list = for_reader(state, view.views_of(state, shown.object_list), own)
    context |= _counts(state, filterset, own, after, listed) | {
        "page": shown,
        "after": after,
        "older": listed.older,
        "applied": [(key, request.GET[key], _without(request, key)) for key in NAMED_FILTERS if request.GET.get(key)],
    }
    if folded and any(row.array for row in shown):
        context["arrays"] = summaries.task_counts(listed.jobs, shown)
    if "project" in state.cluster.scheduler.terms.tenants and asked["project"]:
        context["panel"] = share_panel(request, state, PROJECT, asked["project"])
    return page(request, "applications.html", state, context)


def _counts(
    state: ClusterState, filterset: ApplicationFilter, own: Own, after: Cursor | None, listed: Page
) -> dict[str, Any]:
    """How many rows each state and cause would leave, given the other filters, and those of which there may be more."""
    states, causes = (filterset.form.cleaned_data[name] for name in COUNTED_FILTERS)
    wider = listed
    if states or causes:
        wider = page_of(state, filterset.selection(state.cluster, own, ignoring=COUNTED_FILTERS), after)
    tally = _tally(wider)
    if wider.older and wider is not listed:
        tally |= _tally(listed)
    by_state = Counter({str(one): 0 for one in State if one not in LIVE_STATES} if wider.older else {})
    by_cause: Counter[str] = Counter()
    for (its_state, cause), count in tally.items():
        by_state.update({its_state: count} if not causes or cause in causes else {})
        by_cause.update({cause: count} if not states or its_state in states else {})
    return {
        "states": sorted(by_state.items(), key=lambda item: (-item[1], item[0])),
        "causes": sorted(by_cause.items(), key=lambda item: (-item[1], item[0])),
        "at_least": {
            *(one for one in by_state if one not in LIVE_STATES),
            *(cause for one, cause in tally if one not in LIVE_STATES),
        }
        if wider.older
        else (),
    }


def _tally(listed: Page) -> dict[tuple[str, str], int]:
    return dict(Counter((job.state, job.cause) for job in listed.jobs))


def _without(request: HttpRequest, key: str) -> str:
    query = request.GET.copy()
    for dropped in (key, "page", "older"):
        query.pop(dropped, None)
    return query.urlencode()


@refreshes
@in_cluster()
def application(request: HttpRequest, state: ClusterState, id_: str) -> HttpResponse:
    own = own_in(request, state)
    whose = f"any {state.cluster.scheduler.terms.job}" + " of yours" * (own is not None)
    app = queries.find_job(state, id_, own, request.GET.get("incarnation", ""))
    app = found(app, f"{whose} with the id {id_}", state)
    verdict, fixes_at = page_verdict(state, app, refresh="HX-Request" in request.headers)
    if permissions_of(request.user).may_read_logs(state.cluster.name, app.user):
        verdict = with_excerpt(app, verdict)
    spans = view.spans_of(state, app, own, strips.MAX_SPANS)[::-1]
    runs = view.runs_of(state, app)
    seen = [spans[0].started_at if spans else app.since, *(run.started_at for run in runs if run.started_at)]
    window = lifetime(state, app, min(seen))
    tried = folding.attempt_groups(window, attempts.attempts_of(state, app))
    context = {
        "app": app,
        "verdict": (shown := masked(own, verdict)),
        "fixes_at": fixes_at,
        "efficiency": app.efficiency,
        "next_requests": list(next_requests(state, app)),
        "logs_note": logs_note(state, app, ask="HX-Request" not in request.headers),
        "last_success": last_success(state, app),
        "numbers_at": next((item.at for item in verdict.evidence if item.source == SNAPSHOT), None),
        "holders_lost": state.at and verdict.blocker,
        "strip": strips.limit_strip(shown, app.scheduler_id),
        "window": window,
        "timeline": job_timeline(window, app, spans, runs, tried),
        "spans": spans[::-1],
        "runs": runs,
        "readings": view.readings_of(state, app)[:20],
        "attempts": tried,
        "chart": charts.usage_chart(request, window, view.usage_of(state, app, charts.MAX_POINTS)[::-1]),
    }
    return page(request, "application.html", state, context)
