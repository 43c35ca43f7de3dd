"""The catalogue's pages that everyone may read."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from scheduler_insight.catalogue import store
from scheduler_insight.catalogue.layers import EVERYWHERE, Edits, Entry
from scheduler_insight.catalogue.models import Change
from scheduler_insight.catalogue.reclassify import progress
from scheduler_insight.catalogue.search import SHOWN, RuleSearch, visible
from scheduler_insight.history.models import Cluster
from scheduler_insight.schedulers.texts import TEXTS
from scheduler_insight.web.listing import PAGE_SIZE
from scheduler_insight.web.views.common import cluster_named

RECENT_CHANGES = 10


def rules(request: HttpRequest) -> HttpResponse:
    search, edits = RuleSearch(request.GET), store.stored_edits()
    if not search.is_valid():
        return render(request, "catalogue/rules.html", {"filter_errors": search.errors}, status=400)
    scope = search.cleaned_data["cluster"]
    entries = visible(edits, scope).values()
    context = {
        "page": Paginator(search.among(entries), PAGE_SIZE).get_page(request.GET.get("page")),
        "scope": scope.name if scope else EVERYWHERE,
        "schedulers": [(kind, len(search.among(entries, scheduler=kind))) for kind in TEXTS],
        "shown": [(show, label, len(search.among(entries, show=show))) for show, label in SHOWN.items()],
        "scopes": [
            (name, sum(of == name for of, _ in edits)) for name in Cluster.objects.values_list("name", flat=True)
        ],
        "kept": [(name, value) for name, value in request.GET.items() if name not in ("q", "page")],
    }
    return render(request, "catalogue/rules.html", context)


def find_entry(request: HttpRequest, key: str, edits: Edits) -> tuple[Entry, str]:
    """With the name of the cluster that the address asks about."""
    cluster = cluster_named(name) if (name := request.GET.get("cluster", EVERYWHERE)) else None
    if entry := visible(edits, cluster).get(key):
        return entry, name
    # A paste may be read with a cluster's rules and still be another scheduler's.
    if entry := visible(edits, None).get(key):
        return entry, EVERYWHERE
    raise Http404(f"The catalogue has no rule called {key}.")


def rule(request: HttpRequest, key: str) -> HttpResponse:
    edits = store.stored_edits()
    entry, scope = find_entry(request, key, edits)
    clusters = Cluster.objects.filter(kind=entry.scheduler)
    context = {
        "entry": entry,
        "rule": entry.rule,
        "scope": scope,
        "family": TEXTS[entry.scheduler].families.get(entry.rule.family),
        "edit": edits.get((scope, key)),
        "scopes": [(other.name, (other.name, key) in edits) for other in clusters if other.name != scope],
        "changes": _told(Change.objects.filter(steps__key=key).distinct().order_by("-pk")[:RECENT_CHANGES], key),
    }
    return render(request, "catalogue/rule.html", context)


def changes(request: HttpRequest) -> HttpResponse:
    page = Paginator(Change.objects.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "catalogue/changes.html", {"page": page, "changes": _told(page.object_list)})


def _told(rows: QuerySet[Change] | Any, key: str = "") -> list[tuple[Change, list[store.Difference]]]:
    return [
        (change, [store.difference(step) for step in change.steps.all() if key in ("", step.key)])
        for change in rows.prefetch_related("steps")
    ]


def reclassification(request: HttpRequest) -> HttpResponse:
    runs = progress()
    return render(request, "catalogue/_progress.html", {"runs": runs, "busy": not all(run.finished for run in runs)})
