"""Accounts of those whom an OIDC provider or a proxy has signed in."""

from collections.abc import Collection

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from .models import Profile, Role, SignOn
from .users import add_user, set_role


class Refused(Exception):
    """Its message is for the person at the browser."""


def role_for(groups: Collection[str]) -> Role | None:
    """The highest that any group gives."""
    for role in reversed(Role):
        if set(groups) & set(settings.ROLE_GROUPS.get(role, ())):
            return role
    return None if settings.DEFAULT_ROLE == "none" else Role(settings.DEFAULT_ROLE)


def groups_decide() -> bool:
    return any(settings.ROLE_GROUPS.values())


def admit(way: SignOn, name: str, groups: Collection[str], subject: str = "") -> User:
    """Makes the account at its first visit. A name never opens an account that signs on another way.

    The provider's `subject`, unlike a name, is never given to another person, so it decides from then on.
    """
    name, role = User.normalize_username(name), role_for(groups)
    if not (profile := _known(way, name, subject)):
        if role is None:
            raise Refused(f"{name} has no access here; ask an admin.")
        _add(way, name, role)
        if not (profile := _known(way, name, subject)):
            raise Refused(f"The name {name} belongs to another account here; ask an admin to remove that one.")
    if not profile.user.is_active or (role is None and groups_decide()):
        raise Refused(f"{profile.user} has no access here; ask an admin.")
    if role and groups_decide() and role != profile.role:
        set_role(profile.user, role)
    return profile.user


def _known(way: SignOn, name: str, subject: str) -> Profile | None:
    try:
        User.username_validator(name)
    except ValidationError as error:
        raise Refused("Your login name may hold only letters, digits and @ . + - _; ask an admin.") from error
    profiles = Profile.objects.select_related("user").filter(sign_on=way)
    if not subject:
        return profiles.filter(user__username=name).first()
    if not profiles.filter(subject=subject).exists():
        profiles.filter(user__username=name, subject="").update(subject=subject)
    return profiles.filter(subject=subject).first()


def _add(way: SignOn, name: str, role: Role) -> None:
    """Does nothing if the name is taken, perhaps just now by the same person's other request."""
    if User.objects.filter(username__iexact=name).exists():
        return
    try:
        with transaction.atomic():
            add_user(name, role, None, way)
    except (IntegrityError, ValidationError) as error:
        if not User.objects.filter(username=name).exists():
            raise Refused("Your login name is too long; ask an admin.") from error
