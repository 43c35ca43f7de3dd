"""What an account may see and do. Every page and route asks here."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings

from .identity import cluster_users, role_of
from .models import Role

RANKS = {None: 0, Role.USER: 1, Role.VIEWER: 2, Role.OPERATOR: 3, Role.ADMIN: 4}
REFUSALS = {
    Role.USER: "Sign in first.",
    Role.VIEWER: "This shows other users' jobs, and your account may see only its own.",
    Role.OPERATOR: "Only operators and admins may do this.",
    Role.ADMIN: "Only admins may do this.",
}


@dataclass(frozen=True)
class Permissions:
    account: Any
    role: Role | None

    def has(self, role: Role) -> bool:
        """That role, or one above it."""
        return RANKS[self.role] >= RANKS[role]

    def may_open(self, role: Role, *, writes: bool) -> bool:
        """The demo shows every page, and saves nothing."""
        return self.has(role) or (settings.DEMO and not writes)

    @property
    def sees_all(self) -> bool:
        return self.has(Role.VIEWER)

    @property
    def may_operate(self) -> bool:
        return self.has(Role.OPERATOR)

    @property
    def may_administer(self) -> bool:
        return self.has(Role.ADMIN)

    def users(self, cluster: str) -> frozenset[str]:
        """The names under which its own jobs run there."""
        return cluster_users(self.account, cluster) - {""} if self.account.is_authenticated else frozenset()

    def may_read_logs(self, cluster: str, user: str) -> bool:
        """Of a job of that user. A log can hold data that a viewer has no business with."""
        return self.may_operate or settings.DEMO or user in self.users(cluster)

    def own(self, cluster: str) -> frozenset[str] | None:
        """The users whose jobs it may see there. None for everyone's."""
        return None if self.sees_all else self.users(cluster)


def permissions_of(account: Any) -> Permissions:
    return Permissions(account, role_of(account) or (Role.VIEWER if settings.DEMO else None))
