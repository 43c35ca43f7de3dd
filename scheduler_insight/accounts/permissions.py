from typing import Any

from django.conf import settings
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from .roles import permissions_of


class SignedIn(IsAuthenticated):
    def has_permission(self, request: Request, view: Any) -> bool:
        return settings.DEMO or super().has_permission(request, view)


def may_edit(user: Any) -> bool:
    """Operators and admins."""
    return permissions_of(user).may_operate


def may_try_edits(user: Any) -> bool:
    """The demo shows the console and its previews, and saves nothing."""
    return settings.DEMO or may_edit(user)
