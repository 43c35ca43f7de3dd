import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from .models import Token

MOST_TOKENS = 50


def create_token(user: User, name: str = "", lifetime: timedelta | None = None) -> str:
    """Raises `ValidationError`."""
    if user.tokens.count() >= MOST_TOKENS:
        raise ValidationError(f"An account may have {MOST_TOKENS} tokens; revoke one first.")
    secret = secrets.token_hex(24)
    token = Token(user=user, name=name, digest=_digest(secret))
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
    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user__profile").filter(digest=_digest(key), user__is_active=True).first()
        if token is None or token.expired:
            what = "This token has expired" if token else "Unknown token"
            raise AuthenticationFailed(f"{what}; make one on your account's page, or with: token create USER")
        # Once a day, so that reading seldom waits for a writer.
        if token.idle_since < (today := timezone.localdate()):
            Token.objects.filter(pk=token.pk).update(idle_since=today)
        return token.user, token
