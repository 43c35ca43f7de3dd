"""The catalogue's pages for reading. Changes may quote any user's diagnostics, so they are for viewers."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.catalogue import layers, store
from scheduler_insight.catalogue.filters import SHOWN, RuleSearch, seen_with, visible
from scheduler_insight.catalogue.layers import EVERYWHERE, Edits, Entry
from scheduler_insight.catalogue.models import Change
from scheduler_insight.catalogue.past import changes_until, edits_at
from scheduler_insight.catalogue.reclassify import progress
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.web.guards import needs
from scheduler_insight.web.listing import paged
from scheduler_insight.web.pages import cluster_named
from scheduler_insight.web.rewind import moment_of, rewinds

RECENT_CHANGES = 10


@needs(Role.USER)
@rewinds
def rules(request: HttpRequest) -> HttpResponse:
    search, edits = RuleSearch(request.GET), seen_with(permissions_of(request.user), edits_at(moment_of(request)))
    if not search.is_valid():
        return render(request, "catalogue/rules.html", {"filter_errors": search.errors}, status=400)
    scope = search.cleaned_data["cluster"]
    entries = visible(edits, scope).values()
    counted = layers.in_force(edits)
    context = {
        "page": paged(request, search.among(entries)),
        "scope": scope.name if scope else EVERYWHERE,
        "schedulers": [(kind, len(search.among(entries, scheduler=kind))) for kind in SCHEDULERS],
        "shown": [(show, label, len(search.among(entries, show=show))) for show, label in SHOWN.items()],
        "scopes": [
            (name, sum(of == name for of, _ in counted)) for name in Cluster.objects.values_list("name", flat=True)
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


@needs(Role.USER)
@rewinds
def rule(request: HttpRequest, key: str) -> HttpResponse:
    permissions, at = permissions_of(request.user), moment_of(request)
    edits = seen_with(permissions, edits_at(at))
    recent = changes_until(at).filter(steps__key=key).distinct().order_by("-pk")[:RECENT_CHANGES]
    entry, scope = find_entry(request, key, edits)
    clusters = Cluster.objects.filter(kind=entry.scheduler)
    context = {
        "entry": entry,
        "rule": entry.rule,
        "scope": scope,
        "family": SCHEDULERS[entry.scheduler].texts.families.get(entry.rule.family),
        "edit": edits.get((scope, key)),
        "before": layers.placed_before(key, scope, edits),
        "scopes": [(other.name, (other.name, key) in edits) for other in clusters if other.name != scope],
        "changes": _told(recent, key) if permissions.sees_all else [],
    }
    return render(request, "catalogue/rule.html", context)


@needs(Role.VIEWER)
@rewinds
def changes(request: HttpRequest) -> HttpResponse:
    page = paged(request, changes_until(moment_of(request)).order_by("-pk"))
    return render(request, "catalogue/changes.html", {"page": page, "changes": _told(page.object_list)})


def _told(rows: QuerySet[Change] | Any, key: str = "") -> list[tuple[Change, list[store.Difference]]]:
    return [
        (change, [store.difference(step) for step in change.steps.all() if key in ("", step.key)])
        for change in rows.prefetch_related("steps")
    ]


@needs(Role.VIEWER)
def reclassification(request: HttpRequest) -> HttpResponse:
    runs = progress()
    return render(request, "catalogue/_progress.html", {"runs": runs, "busy": not all(run.finished for run in runs)})
