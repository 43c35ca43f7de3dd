from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from scheduler_insight.history import queries
from scheduler_insight.history.filters import ApplicationFilter
from scheduler_insight.ledger.balances import PROJECT, USER
from scheduler_insight.polling.questions import full_verdict
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.listing import counts, listing
from scheduler_insight.web.shares.panels import share_panel
from scheduler_insight.web.window import lifetime

from .common import cluster_named, found, page

COLUMNS = {"name": "name", "user": "user", "queue": "queue", "cause": "cause", "memory": "memory_mb", "since": "since"}
# Those that have no row of counts of their own.
NAMED_FILTERS = ("queue", "user", "project", "array", "blocked", "blocker", "submitted_after", "submitted_before")


def applications(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    filterset = ApplicationFilter(request.GET, cluster.applications.defer("diagnostics", "ending"))
    opened = request.GET.get("array") or request.GET.get("q")
    context: dict[str, Any] = listing(
        request, filterset, COLUMNS, "-since", QuerySet.all if opened else folding.one_row_per_array
    ) | {
        "states": counts(request, filterset, "state"),
        "causes": counts(request, filterset, "cause"),
        "applied": [(key, request.GET[key], _without(request, key)) for key in NAMED_FILTERS if request.GET.get(key)],
    }
    if not opened and any(row.array for row in context["page"]):
        context["arrays"] = folding.task_counts(filterset.qs, context["page"])
    if filterset.is_valid() and (user := filterset.form.cleaned_data["user"]):
        context["panel"] = share_panel(request, cluster, USER, user)
    elif (
        filterset.is_valid() and cluster.scheduler.has_projects and (project := filterset.form.cleaned_data["project"])
    ):
        context["panel"] = share_panel(request, cluster, PROJECT, project)
    return page(request, "applications.html", cluster, context)


def _without(request: HttpRequest, key: str) -> str:
    query = request.GET.copy()
    for dropped in (key, "page"):
        query.pop(dropped, None)
    return query.urlencode()


def application(request: HttpRequest, name: str, id_: str) -> HttpResponse:
    cluster = cluster_named(name)
    app = found(queries.find_application(cluster, id_), f"an application with the id {id_}")
    verdict = full_verdict(app)
    spans = list(app.spans.order_by("-pk")[: strips.MOST_SPANS])[::-1]
    window = lifetime(app, spans[0].started_at if spans else app.since)
    context = {
        "app": app,
        "verdict": verdict,
        "strip": strips.limit_strip(verdict, app.scheduler_id),
        "window": window,
        "timeline": strips.verdict_timeline(window, spans),
        "spans": spans[::-1],
        "runs": app.runs.select_related("exit"),
        "attempts": folding.attempt_groups(window, queries.attempts_of(app)),
        "chart": charts.usage_chart(request, window, app.usage.all()),
    }
    return page(request, "application.html", cluster, context)
