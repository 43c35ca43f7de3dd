"""Who a login is: its role, and the users that it stands for on each cluster."""

from typing import Any

from django.conf import settings

from .models import Profile, Role


def role_of(user: Any) -> Role | None:
    """None for a visitor or a disabled account. An account that Django's own commands made has no profile."""
    if not user.is_active:
        return None
    if profile := getattr(user, "profile", None):
        return Role(profile.role)
    return Role.ADMIN if user.is_superuser else Role.USER


def cluster_users(user: Any, cluster: str) -> frozenset[str]:
    """The names whose jobs are this login's own on that cluster. It may be empty."""
    if not user.is_active:
        return frozenset()
    overrides = user.profile.overrides if hasattr(user, "profile") else {}
    for scope in (cluster, Profile.EVERY_CLUSTER):
        if scope in overrides:
            return frozenset(overrides[scope])
    # alice@another.org is not alice.
    name, _, domain = user.get_username().rpartition("@")
    return frozenset([name if name and domain.lower() in settings.LOGIN_DOMAINS else user.get_username()])
