import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils import timezone
from rest_framework.authentication import TokenAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from scheduler_insight.domain import regex

from .models import Token

MAX_TOKENS = 50
SECRET_BYTES = 24
SECRET = regex.compile(f"[0-9a-f]{{{2 * SECRET_BYTES}}}")


def create_token(user: User, name: str = "", lifetime: timedelta | None = None, form_id: str = "") -> str:
    """Raises `ValidationError`."""
    if not user.is_active:
        raise ValidationError(f"{user} is disabled; enable the account first.")
    if user.tokens.count() >= MAX_TOKENS:
        raise ValidationError(f"An account may have {MAX_TOKENS} tokens; revoke one first.")
    secret = secrets.token_hex(SECRET_BYTES)
    token = Token(user=user, name=name, digest=_digest(secret), form_id=form_id)
    token.expires_at = None if lifetime is None else timezone.now() + lifetime
    token.full_clean()
    token.save()
    return secret


def revoke_token(user: User, number: str) -> bool:
    """Whether the user had one of that number, which may be any text."""
    return any(token.delete() for token in user.tokens.all() if str(token.pk) == number)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class HashedTokenAuthentication(TokenAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        """A token in a wrong form must not seem to work because the browser has a session too.

        Other credentials are passed over, since a proxy that signs people on hands on its own Basic or Bearer.
        """
        words = get_authorization_header(request).decode("latin-1").split()
        if words and words[0].lower() != self.keyword.lower() and (len(words) == 1 or SECRET.fullmatch(words[-1])):
            raise AuthenticationFailed("Write the word Token and a space before the token: Authorization: Token ...")
        return super().authenticate(request)

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user__profile").filter(digest=_digest(key), user__is_active=True).first()
        if token is None or token.expired:
            what = "This token has expired" if token else "Unknown token"
            raise AuthenticationFailed(f"{what}; make one on your account's page, or with: token create USER")
        if token.suspended:
            raise AuthenticationFailed("This token is suspended until its owner signs in to the pages again.")
        # Once a day, so that reading seldom waits for a writer.
        if token.idle_since < (today := timezone.localdate()):
            Token.objects.filter(pk=token.pk).update(idle_since=today)
        return token.user, token
