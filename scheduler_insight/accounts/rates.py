"""How often one caller may do what is costly. Each web process counts for itself."""

from typing import Any

from django.conf import settings
from rest_framework.throttling import SimpleRateThrottle

ACCOUNT_FORMS = ("login", "first-admin", "account", "new-account", "edit-account")
# By the name of a route: the rate that counts for reading it, and the one for sending to it.
ROUTES: dict[str, tuple[str | None, str | None]] = {
    **dict.fromkeys(ACCOUNT_FORMS, (None, "sign-in")),
    "oidc-start": ("sign-in", None),
    "oidc-callback": ("sign-in", None),
    "paste": (None, "paste"),
    "api:explain": (None, "paste"),
    **dict.fromkeys(("what-if", "shares-export", "loans-export", "inbox"), ("costly", "costly")),
    **dict.fromkeys(("api:what-if", "api:rule-inbox", "api:rule-export", "api:schema"), ("costly", "costly")),
    **dict.fromkeys(("search", "api:search", "api:usage"), ("costly", None)),
    **dict.fromkeys(("test-destination", "api:test-destination", "add-cluster"), (None, "costly")),
    **dict.fromkeys(("rule-add", "rule-edit", "rule-remove", "rule-import", "rule-revert"), (None, "costly")),
    **dict.fromkeys(("api:rules", "api:rule", "api:rule-import", "api:rule-revert"), (None, "costly")),
}


def rate_of(route: str, method: str | None) -> str | None:
    return ROUTES.get(route, (None, None))[method not in ("GET", "HEAD", "OPTIONS")]


class Rate(SimpleRateThrottle):
    """For pages too: it needs nothing of a request that Django's own lacks."""

    duration = 60

    def __init__(self) -> None:
        """The rate depends on the route."""

    def allow_request(self, request: Any, view: Any) -> bool:
        self.scope = request.resolver_match and rate_of(request.resolver_match.view_name, request.method)
        self.num_requests = settings.RATES_PER_MINUTE.get(self.scope or "", 0)
        self.rate = f"{self.num_requests}/m" if self.num_requests else None
        return super().allow_request(request, view)

    def get_cache_key(self, request: Any, view: Any) -> str:
        return f"rate:{self.scope}:{request.user.pk or request.META.get('REMOTE_ADDR')}"
