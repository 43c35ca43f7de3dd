from typing import Any, TypeVar

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from scheduler_insight.history.models import Cluster

T = TypeVar("T")


def found(thing: T | None, what: str) -> T:
    if thing is None:
        raise Http404(f"No poll has seen {what}.")
    return thing


def cluster_named(name: str) -> Cluster:
    return found(Cluster.objects.filter(name=name).first(), f"a cluster called {name}")


def page(request: HttpRequest, template: str, cluster: Cluster, context: dict[str, Any]) -> HttpResponse:
    return render(
        request, template, {"cluster": cluster, **context}, status=400 if context.get("filter_errors") else 200
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    reason = exception.args[0] if exception.args and isinstance(exception.args[0], str) else "There is no such page."
    return render(request, "404.html", {"reason": reason}, status=404)
