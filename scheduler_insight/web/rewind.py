"""`?at=` on pages. A view that honours it is wrapped in `rewinds` or `in_cluster`; links then keep the moment."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import site_now, state_at
from scheduler_insight.clusters.times import UnreadableTime, read_time, stamp
from scheduler_insight.storage.transactions import one_moment

from .guards import View
from .pages import cluster_named, mask_for, page


def moment_of(request: HttpRequest) -> datetime | None:
    """None for the present."""
    return getattr(request, "at", None)


def address(request: HttpRequest, route: str, *args: Any, **query: Any) -> str:
    """Of a page, at the request's moment unless `at` names another or is None. Other Nones are left out too."""
    query = {"at": moment_of(request), **query}
    given = {key: stamp(one) if isinstance(one, datetime) else one for key, one in query.items() if one is not None}
    return reverse(route, args=args) + (f"?{urlencode(given, doseq=True, safe=':')}" if given else "")


def _note_moment(request: HttpRequest, now: Callable[[], datetime]) -> HttpResponse | None:
    typed = request.GET.get("at", "").strip()
    vars(request)["rewinds"] = True
    try:
        at = read_time(typed, now()) if typed else None
    except UnreadableTime as error:
        return render(request, "unreadable_time.html", {"reason": str(error)}, status=400)
    # Links that repeat the query must not drift, as they would with "2h ago".
    query = request.GET.copy()
    query.setlist("at", [stamp(at)]) if at else query.pop("at", None)
    vars(request).update(at=at, GET=query)
    return None


def rewinds(view: View) -> View:
    """For a page about several clusters, which reads `moment_of(request)` itself."""

    @wraps(view)
    @one_moment()
    def rewound(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return _note_moment(request, site_now) or view(request, **kwargs)

    return rewound


def in_cluster(*, gaps_too: bool = False) -> Callable[[View], View]:
    """Gives the view, in place of the address's `name`, that cluster's state at the moment asked for.

    A moment that was not observed gets a page that says so, unless the view has something to tell of gaps too.
    """

    def wrap(view: View) -> View:
        @wraps(view)
        @one_moment()
        def rewound(request: HttpRequest, name: str, **kwargs: Any) -> HttpResponse:
            cluster: Cluster = cluster_named(name)
            if refused := _note_moment(request, lambda: cluster.now):
                return refused
            state = state_at(cluster, moment_of(request))
            if not (state.observed or gaps_too):
                return page(request, "unobserved.html", state, {}, 404)
            mask = mask_for(request, [state])
            if hidden := mask.hidden_queue(kwargs.get("id_"), request.GET.get("tenant"), request.GET.get("queue")):
                raise Http404(f"No poll has seen a queue with the path {hidden}.")
            response = view(request, state, **kwargs)
            if response.get("Content-Type", "").startswith("text/csv"):
                response.content = mask.text(response.text)
            return response

        return rewound

    return wrap
