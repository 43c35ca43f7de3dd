"""The one-time link that makes the first admin of an installation with no account."""

import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from .models import FirstAdminLink, Role
from .users import add_user, somebody_can_sign_in

# A service's output is kept in a journal, which more people may read than may run commands.
LIFETIME = timedelta(hours=1)
ONLY_ROW = 1


def new_code() -> str | None:
    """It replaces any earlier one. None with single sign-on or a proxy too: a local password would go around them."""
    if somebody_can_sign_in():
        return None
    code = secrets.token_urlsafe(32)
    values = {"digest": _digest(code), "expires_at": timezone.now() + LIFETIME}
    FirstAdminLink.objects.update_or_create(pk=ONLY_ROW, defaults=values)
    return code


def is_valid(code: str) -> bool:
    link = FirstAdminLink.objects.filter(expires_at__gt=timezone.now()).first()
    return link is not None and secrets.compare_digest(link.digest, _digest(code)) and not somebody_can_sign_in()


@transaction.atomic
def make_first_admin(code: str, name: str, password: str) -> User | None:
    """None unless the code is valid. Of two who come at once, only one can delete its row."""
    if is_valid(code) and FirstAdminLink.objects.filter(digest=_digest(code)).delete()[0]:
        return add_user(name, Role.ADMIN, password)
    return None


def advice_for_outside_sign_on() -> str:
    """How to get an admin where single sign-on or a proxy signs people in. Empty if that is settled."""
    if not (settings.OIDC_ISSUER or settings.PROXY_USER_HEADER) or settings.ROLE_GROUPS["admin"]:
        return ""
    if User.objects.filter(is_superuser=True).exists():
        return ""
    by_group = "Nobody is an admin yet. Name the admins' group in SCHEDULER_INSIGHT_ADMIN_GROUPS"
    if any(settings.ROLE_GROUPS.values()):
        return f"{by_group}."
    return f"{by_group}, or sign in once and run: scheduler-insight user edit NAME --role admin"


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()
