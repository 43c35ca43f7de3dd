"""Lockout after wrong passwords, by django-axes. It holds for one name from one address."""

from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone


def is_exempt(request: HttpRequest, credentials: dict[str, Any] | None) -> bool:
    """A failure at the provider has no name, and would lock out everybody at that address."""
    return not (credentials or {}).get("username")


def locked_names() -> set[str]:
    recent = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME)
    sums = recent.order_by().values("username", "ip_address").annotate(failures=Sum("failures_since_start"))
    return {row["username"] or "" for row in sums if row["failures"] >= settings.AXES_FAILURE_LIMIT}


def unlock(name: str) -> None:
    AccessAttempt.objects.filter(username=name).delete()


class UnlockOnNewPassword:
    """Django tells its password validators of every new password, also one that its `changepassword` sets."""

    def validate(self, password: str, user: User | None = None) -> None:
        """Any will do."""

    def get_help_text(self) -> str:
        return "A new password unlocks the account."

    def password_changed(self, password: str, user: User) -> None:
        unlock(user.username)
