"""Accounts of those whom an OIDC provider or a proxy has signed in."""

from collections.abc import Callable, Collection

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from .models import Profile, Role, SignOn
from .subjects import set_subject, subject_of, tied_to
from .users import add_user, end_sessions, set_role

TAKEN = "The name {name} belongs to another account here; ask an admin."
UNTIED = "The account {name} is not yet tied to a person at the provider; if it is yours, ask an admin to tie it."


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


def admit_by_name(name: str, groups: Collection[str]) -> User:
    """For the proxy, which knows people by name alone. A name never opens an account that signs on another way."""
    name = _checked(name)
    known = Profile.objects.select_related("user").filter(sign_on=SignOn.PROXY, user__username=name)
    if not (profile := known.first()):
        _add(SignOn.PROXY, name, groups)
        if not (profile := known.first()):
            raise Refused(TAKEN.format(name=name))
    return _admit(profile, groups)


def admit_by_subject(sub: str, name: Callable[[], str], groups: Collection[str]) -> User:
    """For OIDC. The name is asked for only to make a newcomer's account, and never opens one that exists."""
    if not (profile := tied_to(sub).first()):
        try:
            _add(SignOn.OIDC, wanted := _checked(name()), groups, sub)
            if not (profile := tied_to(sub).first()):
                untied = Profile.objects.filter(sign_on=SignOn.OIDC, user__username=wanted).first()
                raise Refused((UNTIED if untied and not subject_of(untied) else TAKEN).format(name=wanted))
        except Refused as error:
            raise Refused(f"{error} Your subject at the provider is “{sub}”.") from error
    return _admit(profile, groups)


def _admit(profile: Profile, groups: Collection[str]) -> User:
    role = role_for(groups)
    if (refused := role is None and groups_decide()) != profile.refused:
        profile.refused = refused
        profile.save(update_fields=["refused"])
        if refused:
            end_sessions(profile.user)
    if refused or not profile.user.is_active:
        raise Refused(f"{profile.user} has no access here; ask an admin.")
    if role and groups_decide() and role != profile.role:
        set_role(profile.user, role)
    return profile.user


def _checked(name: str) -> str:
    try:
        User.username_validator(name := User.normalize_username(name))
    except ValidationError as error:
        raise Refused("Your login name may hold only letters, digits and @ . + - _; ask an admin.") from error
    return name


def _add(way: SignOn, name: str, groups: Collection[str], sub: str = "") -> None:
    """Does nothing if the name is taken, perhaps just now by the same person's other request."""
    if User.objects.filter(username__iexact=name).exists():
        return
    if (role := role_for(groups)) is None:
        raise Refused(f"{name} has no access here; ask an admin.")
    try:
        with transaction.atomic():
            set_subject(add_user(name, role, None, way), sub)
    except (IntegrityError, ValidationError) as error:
        if not User.objects.filter(username=name).exists():
            raise Refused("Your login name is too long; ask an admin.") from error
