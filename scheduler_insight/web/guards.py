from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from rest_framework.permissions import SAFE_METHODS

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.sight import REFUSALS, sight_of

View = Callable[..., HttpResponse]


def refusal(request: HttpRequest, title: str, reason: str, status: int) -> HttpResponse:
    return render(request, "refusal.html", {"title": title, "reason": reason, "status": status}, status=status)


def needs(role: Role, *, to_write: Role | None = None) -> Callable[[View], View]:
    """For a page that only this role and those above it may open."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            writes = request.method not in SAFE_METHODS
            least = to_write if writes and to_write else role
            if not sight_of(request.user).may_open(least, writes=writes):
                return refusal(request, "Not for your role", REFUSALS[least], 403)
            return view(request, *args, **kwargs)

        return guarded

    return guard
