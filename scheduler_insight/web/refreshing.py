"""An open page asks every few seconds for its live part. That is rendered once for each poll, not for each browser."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.core.cache import caches
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.models import Cluster, Revision
from scheduler_insight.storage.rows import digest_of

from .guards import View

LOCKS = 64
_rendering: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


class Rendering(NamedTuple):
    content: bytes
    made_at: float


def refreshes(view: View) -> View:
    """For a page that changes only with a poll or a `Revision`, and that is the same for readers with the same rights.

    It goes below the view's check of the role.
    """

    @wraps(view)
    def refreshed(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if request.method != "GET" or request.GET.get("at"):
            return view(request, **kwargs)
        version = vars(request)["version"] = f'"{_version(request, kwargs.get("name"), of_one="id_" in kwargs)}"'
        if request.headers.get("HX-Trigger") != "live":
            return view(request, **kwargs)
        if request.headers.get("If-None-Match") == version:
            return HttpResponse(status=204)
        # The frame around the live part has the reader's name and their form token.
        vars(request)["live_part_only"] = True
        return _shared(request, version, lambda: view(request, **kwargs))

    return refreshed


def _version(request: HttpRequest, name: str | None, *, of_one: bool) -> str:
    """Of everything that the live part depends on, the reader's rights included."""
    permissions, clusters = permissions_of(request.user), Cluster.objects.defer("options", "stated", "totals")
    polled = [
        (
            *(one.pk, one.name, one.latest_id, one.error, one.paused, one.interval_s, one.urls),
            sorted(own) if (own := permissions.own(one.name)) is not None else None,
            # Only its owner sees a job's logs, whatever else a viewer sees.
            of_one and sorted(permissions.users(one.name)),
            # Its page says for how long.
            _is_stale(one) and int(time.time() // 60),
        )
        for one in (clusters.filter(name=name) if name else clusters)
    ]
    reader = permissions.role, timezone.get_current_timezone_name()
    return digest_of((request.get_full_path(), reader, polled, Revision.current()))


def _is_stale(cluster: Cluster) -> bool:
    return bool(cluster.error) or cluster.has_gap_until(cluster.now)


def _shared(request: HttpRequest, version: str, render: Callable[[], HttpResponse]) -> HttpResponse:
    """Requests that come together wait for one rendering."""
    with _rendering[hash(version) % LOCKS]:
        if not (found := caches["pages"].get(version)):
            response = render()
            if response.status_code != 200 or request.META.get("CSRF_COOKIE_NEEDS_UPDATE"):
                return response
            caches["pages"].set(version, found := Rendering(response.content, time.monotonic()))
    return HttpResponse(
        found.content, headers={"Age": int(time.monotonic() - found.made_at), "Cache-Control": "no-store"}
    )


def revision_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Whatever an operator saves may show in any open page."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        wrote = request.method not in ("GET", "HEAD", "OPTIONS") and response.status_code < 400
        if wrote and permissions_of(request.user).may_operate:
            Revision.advance()
        return response

    return middleware
