"""Who a login is: its role, and the users that it stands for on each cluster."""

from typing import Any

from .models import Role


def role_of(user: Any) -> Role | None:
    """None for a visitor or a disabled account. An account that Django's own commands made has no profile."""
    if not user.is_active:
        return None
    if profile := getattr(user, "profile", None):
        return Role(profile.role)
    return Role.ADMIN if user.is_superuser else Role.USER


def cluster_users(user: Any, cluster: str) -> frozenset[str]:
    """The names whose jobs are this login's own on that cluster. It may be empty."""
    return frozenset([user.get_username()] if user.is_active else [])
