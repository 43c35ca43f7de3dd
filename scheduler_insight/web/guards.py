from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from rest_framework.permissions import SAFE_METHODS

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import REFUSALS, permissions_of

from .refusals import refusal

View = Callable[..., HttpResponse]


def forbidden(request: HttpRequest, least: Role) -> HttpResponse:
    return refusal(request, 403, "Not for your role", REFUSALS[least])


def needs(role: Role, *, to_write: Role | None = None) -> Callable[[View], View]:
    """For a page that only this role and those above it may open."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            writes = request.method not in SAFE_METHODS
            least = to_write if writes and to_write else role
            if not permissions_of(request.user).may_open(least, writes=writes):
                return forbidden(request, least)
            return view(request, *args, **kwargs)

        return guarded

    return guard
