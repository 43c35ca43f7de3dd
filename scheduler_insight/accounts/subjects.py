"""The tie between an account and one person at the OIDC provider.

Only the issuer and `sub` together are unique and stable (OpenID Connect Core, 5.7), so no name ever makes the tie.
"""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from .models import Profile, SignOn
from .users import end_sessions, profile_of

LONGEST_SUBJECT = 255


def is_subject(sub: str) -> bool:
    return 0 < len(sub) <= LONGEST_SUBJECT and sub.isprintable()


def tied_to(sub: str) -> QuerySet[Profile]:
    """Providers differ in whether their address ends in a slash."""
    stored = [f"{_issuer()}{end} {sub}" for end in ("", "/")]
    return Profile.objects.select_related("user").filter(sign_on=SignOn.OIDC, subject__in=stored)


def subject_of(profile: Profile) -> str:
    """Empty if it is tied to nobody, or to somebody at another provider than the one that is set up."""
    issuer, _, sub = profile.subject.partition(" ")
    return sub if issuer.rstrip("/") == _issuer() or not _issuer() else ""


def check_subject(sub: str, way: str, user: User | None) -> None:
    """Raises `ValidationError` unless the account may be tied to it."""
    if way != SignOn.OIDC:
        raise ValidationError("Only an account that uses single sign-on (oidc) has a subject.")
    if not _issuer():
        raise ValidationError("A subject belongs to a provider; set SCHEDULER_INSIGHT_OIDC_ISSUER first.")
    if not is_subject(sub):
        raise ValidationError(f"A subject has 1 to {LONGEST_SUBJECT} printable characters.")
    if (taken := tied_to(sub).first()) and taken.user != user:
        raise ValidationError(f"The account {taken.user} has that subject already.")


def set_subject(user: User, sub: str) -> None:
    """An empty one unties the account. Raises `ValidationError`."""
    profile = profile_of(user)
    if sub:
        check_subject(sub, profile.sign_on, user)
    if profile.subject and sub != subject_of(profile):
        end_sessions(user)
    profile.subject = sub and f"{_issuer()} {sub}"
    profile.save(update_fields=["subject"])


def _issuer() -> str:
    return str(settings.OIDC_ISSUER).rstrip("/")
