from typing import Any

from django.conf import settings
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request


class SignedIn(IsAuthenticated):
    def has_permission(self, request: Request, view: Any) -> bool:
        return settings.DEMO or super().has_permission(request, view)


def may_edit(user: Any) -> bool:
    """Operators and admins."""
    return bool(user.is_active and user.is_staff)


def may_try_edits(user: Any) -> bool:
    """The demo shows the console and its previews, and saves nothing."""
    return settings.DEMO or may_edit(user)


class Operator(SignedIn):
    message = "Only operators and admins may do this."

    def has_permission(self, request: Request, view: Any) -> bool:
        return may_edit(request.user) or (request.method in SAFE_METHODS and settings.DEMO)


class OperatorToWrite(Operator):
    def has_permission(self, request: Request, view: Any) -> bool:
        reads = request.method in SAFE_METHODS and SignedIn().has_permission(request, view)
        return reads or super().has_permission(request, view)
