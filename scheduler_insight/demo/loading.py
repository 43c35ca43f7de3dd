"""While recordings are played, an answer either says that it is incomplete or waits until it is not."""

from typing import Any

from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from . import playback

# The first two name the clusters that are still loading. The others show no cluster's data.
ANSWERED_AT_ONCE = ("console", "clusters", "paste", "add-cluster", "api:explain", "api:docs", "api:schema")
REFRESH_S = 3
# Only a process that was killed takes this long.
LONGEST_WAIT_S = 300


class WaitMiddleware(MiddlewareMixin):
    """A cluster's pages wait for its own recording, and all others for every recording."""

    def process_view(self, request: HttpRequest, view: Any, arguments: Any, named: dict[str, Any]) -> None:
        if request.resolver_match and request.resolver_match.view_name in ANSWERED_AT_ONCE:
            # Before the view reads: a recording that ends meanwhile is incomplete in what it has read.
            vars(request)["still_loading"] = playback.unfinished()
            return
        for name in playback.unfinished():
            if named.get("name", name) == name:
                playback.finished[name].wait(LONGEST_WAIT_S)


def context(request: HttpRequest) -> dict[str, Any]:
    names = getattr(request, "still_loading", None)
    return {"still_loading": names, "refresh_s": REFRESH_S} if names else {}
