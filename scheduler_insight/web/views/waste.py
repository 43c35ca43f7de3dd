from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.jobs.forms import WasteForm
from scheduler_insight.jobs.masking import Own
from scheduler_insight.jobs.waste import GROUPS, RESOURCES, Wasted, by_day, wasted
from scheduler_insight.shares.export import csv_text
from scheduler_insight.web import charts
from scheduler_insight.web.listing import paged
from scheduler_insight.web.pages import download, mask_for, own_in, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.window import Window

DAYS = (7, 30, 365)
SERIES = {
    "used": ("Used", "calm", False),
    "unused": ("Unused", "warn", False),
    "contended": ("Unused while others waited", "bad", False),
}


@refreshes
@in_cluster(gaps_too=True)
def waste(request: HttpRequest, state: ClusterState) -> HttpResponse:
    context: dict[str, Any] = {"groups": GROUPS, "resources": list(RESOURCES), "lengths": DAYS}
    if not (form := WasteForm(request.GET)).is_valid():
        return page(request, "waste.html", state, context | {"filter_errors": form.errors})
    own, asked = own_in(request, state), form.cleaned_data
    days = by_day(state, own, asked["resource"], asked["days"])
    context |= asked | {
        "unit": RESOURCES[asked["resource"]][1],
        "page": paged(request, wasted(state, own, **asked)),
        "total": Wasted("", "", *(sum(sums[n] for _, sums in days) for n in range(3))),
        "chart": _chart(state, own, asked),
    }
    return page(request, "waste.html", state, context)


def _chart(state: ClusterState, own: Own, asked: dict[str, Any]) -> dict[str, Any]:
    points: dict[datetime, dict[str, float]] = {}
    for day, (held, unused, contended) in by_day(state, own, asked["resource"], asked["days"]):
        points[start := datetime.combine(day, time(), UTC)] = dict(
            zip(SERIES, (held - unused, unused - contended, contended), strict=True)
        )
        points[start + timedelta(days=1)] = {}
    window = Window(state, min(points, default=state.now), max(points, default=state.now))
    data = charts.step_chart(window, points.items(), SERIES, RESOURCES[asked["resource"]][1])
    # Records tell of times that no poll saw.
    return {"data": data and data | {"gaps": []}, "window": window}


@in_cluster(gaps_too=True)
def export(request: HttpRequest, state: ClusterState) -> HttpResponse:
    if not (form := WasteForm(request.GET)).is_valid():
        return page(request, "waste.html", state, {"filter_errors": form.errors})
    asked = form.cleaned_data
    rows = mask_for(request, [state]).apply(wasted(state, own_in(request, state), **asked))
    text = csv_text((*Wasted._fields, "unit"), ((*row, RESOURCES[asked["resource"]][1]) for row in rows))
    return download(text, f"{state.cluster.name}-waste-by-{asked['by']}.csv")
