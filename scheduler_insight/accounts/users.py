from collections.abc import Iterable

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from .models import FirstAdminLink, Profile, Role, SignOn

FIRST_USER_HINT = "scheduler-insight user add NAME --role admin"


@transaction.atomic
def add_user(name: str, role: Role, password: str | None, sign_on: SignOn = SignOn.LOCAL) -> User:
    """Raises `ValidationError`. Without a password a local account can only use tokens."""
    user = User(username=name, **_flags(role))
    user.set_password(password)
    user.full_clean()
    user.save()
    Profile.objects.create(user=user, role=role, sign_on=sign_on)
    # Removing the last account must not bring the link back.
    FirstAdminLink.objects.all().delete()
    return user


def somebody_can_sign_in() -> bool:
    return bool(settings.OIDC_ISSUER or settings.PROXY_USER_HEADER) or User.objects.exists()


def profile_of(user: User) -> Profile:
    """Django's own commands make accounts without one."""
    if not hasattr(user, "profile"):
        Profile.objects.create(user=user, role=Role.ADMIN if user.is_superuser else Role.USER)
    return user.profile


@transaction.atomic
def set_role(user: User, role: Role) -> None:
    profile, flags = profile_of(user), _flags(role)
    profile.role = role
    profile.save(update_fields=["role"])
    user.is_staff, user.is_superuser = flags["is_staff"], flags["is_superuser"]
    user.save(update_fields=flags)


@transaction.atomic
def set_sign_on(user: User, way: SignOn) -> None:
    """Unties the account from its provider. Only a local one keeps its password."""
    profile = profile_of(user)
    if profile.sign_on != SignOn.LOCAL:
        end_sessions(user)
    profile.sign_on, profile.subject, profile.refused = way, "", False
    profile.save(update_fields=["sign_on", "subject", "refused"])
    if way != SignOn.LOCAL:
        user.set_unusable_password()
        user.save(update_fields=["password"])


@transaction.atomic
def set_enabled(user: User, enabled: bool) -> int:
    """Gives the number of tokens that this revoked."""
    if user.is_active == enabled:
        return 0
    user.is_active = enabled
    user.save(update_fields=["is_active"])
    # On enabling too: the account may have been disabled some other way, which left them in the database.
    end_sessions(user)
    return user.tokens.all().delete()[0]


def end_sessions(user: User) -> None:
    # A session names its account only inside its encoded data.
    live = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    for session in [one for one in live if one.get_decoded().get(SESSION_KEY) == str(user.pk)]:
        session.delete()


def state_of(user: User, locked: set[str]) -> str:
    return "disabled" if not user.is_active else "locked" if user.username in locked else "active"


def map_user(user: User, names: Iterable[str] | None, cluster: str = Profile.EVERY_CLUSTER) -> None:
    """None takes the override away, and no names at all map the login to nobody."""
    profile = profile_of(user)
    if names is None:
        profile.overrides.pop(cluster, None)
    else:
        profile.overrides[cluster] = sorted(set(names))
    profile.save(update_fields=["overrides"])


def _flags(role: Role) -> dict[str, bool]:
    return {"is_staff": role in (Role.OPERATOR, Role.ADMIN), "is_superuser": role == Role.ADMIN}
