from typing import Any

from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import REFUSALS, permissions_of


def needs(role: Role, *, to_write: Role | None = None) -> type[BasePermission]:
    """For a route that only this role and those above it may call."""

    class Needs(BasePermission):
        def has_permission(self, request: Request, view: Any) -> bool:
            writes = request.method not in SAFE_METHODS
            least = to_write if writes and to_write else role
            self.message = REFUSALS[least]
            return permissions_of(request.user).may_open(least, writes=writes)

    return Needs
