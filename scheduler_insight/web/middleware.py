from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from .refusals import refusal

NUL = "\0"


class PlainTextMiddleware(MiddlewareMixin):
    """No stored name holds a NUL, and PostgreSQL fails on a query that does."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if NUL in request.path:
            return refusal(request, 404, "Not found", "No id or name holds a NUL character.")
        for name, values in request.GET.lists():
            if any(NUL in text for text in (name, *values)):
                reason = f"The parameter “{name.replace(NUL, '')[:100]}” holds a NUL character; remove it."
                return refusal(request, 400, "This address cannot be read", reason)
        return None
