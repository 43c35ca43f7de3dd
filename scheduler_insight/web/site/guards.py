"""Limits on the size and rate of requests."""

import math
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from scheduler_insight.accounts.rates import ACCOUNT_FORMS, Rate
from scheduler_insight.explain.pasted import TOO_LONG
from scheduler_insight.web.refusals import refusal

# A paste of 5 MB, or a catalogue of 1 MB, grows when it is escaped for JSON.
PASTES = ("paste", "api:explain")
MAX_BODY_BYTES = 4 << 20
MAX_ACCOUNT_BYTES = 64 << 10
# Python 3.11 takes dozens of times their size to decode escapes. Forms that carry more are multipart.
MAX_ENCODED_BYTES = 1 << 20
# SQLite fails on a search for more than 50,000 bytes, and escaping can double one.
MAX_ADDRESS_BYTES = 16 << 10


class SizeMiddleware(MiddlewareMixin):
    """Before the CSRF check, which reads the body."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if len(request.path) + len(request.META.get("QUERY_STRING", "")) > MAX_ADDRESS_BYTES:
            return refusal(request, 414, "Too long", f"The address is longer than {MAX_ADDRESS_BYTES >> 10} kB.")
        route = request.resolver_match.view_name if request.resolver_match else ""
        length = request.META.get("CONTENT_LENGTH", "")
        size = int(length) if str(length).isdecimal() else 0
        most, reason = _largest_body(route, request.content_type or "")
        return refusal(request, 413, "Too large", reason) if size > most else None


def _largest_body(route: str, content_type: str) -> tuple[int, str]:
    if route in ("logout", *ACCOUNT_FORMS):
        return MAX_ACCOUNT_BYTES, f"The form is larger than {MAX_ACCOUNT_BYTES >> 10} kB."
    if content_type == "application/x-www-form-urlencoded":
        return MAX_ENCODED_BYTES, f"The URL-encoded form is larger than {MAX_ENCODED_BYTES >> 20} MB."
    if route in PASTES:
        return settings.DATA_UPLOAD_MAX_MEMORY_SIZE, TOO_LONG
    return MAX_BODY_BYTES, f"The request is larger than {MAX_BODY_BYTES >> 20} MB."


class RateMiddleware(MiddlewareMixin):
    """For pages. The API counts for itself, once it knows whose token it has."""

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> HttpResponse | None:
        rate = Rate()
        if hasattr(view, "cls") or rate.allow_request(request, view):
            return None
        wait = math.ceil(rate.wait() or rate.duration)
        reason = f"This may be done {rate.num_requests} times a minute. Try again in {wait} s."
        response = refusal(request, 429, "Too many requests", reason)
        response["Retry-After"] = wait
        return response
