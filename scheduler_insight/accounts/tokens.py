import hashlib
import secrets

from django.contrib.auth.models import User
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from .models import Token


def create_token(user: User) -> str:
    secret = secrets.token_hex(24)
    Token.objects.create(user=user, digest=_digest(secret))
    return secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class HashedTokenAuthentication(TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user").filter(digest=_digest(key), user__is_active=True).first()
        if token is None:
            raise AuthenticationFailed("Unknown token; make one with: scheduler-insight token create USER")
        return token.user, token
