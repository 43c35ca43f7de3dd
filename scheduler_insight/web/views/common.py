from collections.abc import Iterable
from typing import Any, TypeVar

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from scheduler_insight.accounts.sight import sight_of
from scheduler_insight.history.mask import Mask
from scheduler_insight.history.masking import Own
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.times import spoken
from scheduler_insight.web.site.refusals import refusal

T = TypeVar("T")
# These parts of a page repeat what the reader typed. To mask them would confirm a guess at a name.
TYPED = ("applied", "kept", "filter_errors", "tenant", "text")


def found(thing: T | None, what: str, cluster: Cluster | None = None) -> T:
    if thing is None:
        at = cluster and cluster.at
        raise Http404(f"By {spoken(at)}, no poll had seen {what}." if at else f"No poll has seen {what}.")
    return thing


def own_in(request: HttpRequest, cluster: Cluster) -> Own:
    return sight_of(request.user).own(cluster.name)


def cluster_named(name: str) -> Cluster:
    return found(Cluster.objects.filter(name=name).first(), f"a cluster called {name}")


def mask_for(request: HttpRequest, clusters: Iterable[Cluster]) -> Mask:
    return Mask(clusters, sight_of(request.user).own)


def page(
    request: HttpRequest, template: str, cluster: Cluster, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    return page_of_all(request, template, [cluster], {"cluster": cluster, **context}, status)


def page_of_all(
    request: HttpRequest, template: str, clusters: list[Cluster], context: dict[str, Any], status: int = 200
) -> HttpResponse:
    """Every page that tells of clusters is rendered here, so that it is masked for its reader."""
    shown = mask_for(request, clusters).apply({name: value for name, value in context.items() if name not in TYPED})
    return render(request, template, context | shown, status=400 if context.get("filter_errors") else status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    reason = exception.args[0] if exception.args and isinstance(exception.args[0], str) else "There is no such page."
    return refusal(request, 404, "Not found", reason)
