from collections.abc import Iterable
from typing import Any, TypeVar

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.times import spoken
from scheduler_insight.jobs.mask import Mask
from scheduler_insight.jobs.masking import Own
from scheduler_insight.web.refusals import refusal

T = TypeVar("T")
# These parts of a page repeat what the reader typed. To mask them would confirm a guess at a name.
TYPED = ("applied", "kept", "filter_errors", "tenant", "text")


def found(thing: T | None, what: str, state: ClusterState | None = None) -> T:
    if thing is None:
        at = state and state.at
        raise Http404(f"By {spoken(at)}, no poll had seen {what}." if at else f"No poll has seen {what}.")
    return thing


def own_in(request: HttpRequest, state: ClusterState) -> Own:
    return permissions_of(request.user).own(state.cluster.name)


def cluster_named(name: str) -> Cluster:
    return found(Cluster.objects.filter(name=name).first(), f"a cluster called {name}")


def mask_for(request: HttpRequest, states: Iterable[ClusterState]) -> Mask:
    return Mask(states, permissions_of(request.user).own)


def page(
    request: HttpRequest, template: str, state: ClusterState, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    return page_of_all(request, template, [state], {"cluster": state.cluster, "state": state, **context}, status)


def page_of_all(
    request: HttpRequest, template: str, states: list[ClusterState], context: dict[str, Any], status: int = 200
) -> HttpResponse:
    """Every page that tells of clusters is rendered here, so that it is masked for its reader."""
    shown = mask_for(request, states).apply({name: value for name, value in context.items() if name not in TYPED})
    return render(request, template, context | shown, status=400 if context.get("filter_errors") else status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    reason = exception.args[0] if exception.args and isinstance(exception.args[0], str) else "There is no such page."
    return refusal(request, 404, "Not found", reason)


def download(text: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, name)
    return HttpResponse(text, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})
