from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponseBase
from django_htmx.http import HttpResponseClientRefresh


class SignInMiddleware(LoginRequiredMiddleware):
    """Every page needs a login unless it says otherwise. API views check for themselves."""

    def process_view(
        self, request: HttpRequest, view_func: Callable[..., HttpResponseBase], view_args: Any, view_kwargs: Any
    ) -> HttpResponseBase | None:
        refusal = None if settings.DEMO else super().process_view(request, view_func, view_args, view_kwargs)
        # htmx would follow a redirect and put the login form inside the page.
        return HttpResponseClientRefresh() if refusal and request.headers.get("HX-Request") else refusal
