"""OpenID Connect. The library runs the code flow; this finds the endpoints, and checks whom a token is for."""

from typing import Any

import jwt
import requests
from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from .models import SignOn
from .outside import Refused, admit

DISCOVERY_KEPT_S = 3600
LEEWAY_S = 60
LONGEST_SUBJECT = 255
ENDPOINTS = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
# What the library and `discover` raise when the provider is down, or its answer is malformed or not to be trusted.
FAILURES = (OSError, jwt.PyJWTError, SuspiciousOperation, ValueError, LookupError, TypeError, AttributeError)


def discover() -> dict[str, Any]:
    issuer = settings.OIDC_ISSUER.rstrip("/")
    if not (found := cache.get(key := f"oidc:{issuer}")):
        address = f"{issuer}/.well-known/openid-configuration"
        reply = requests.get(address, timeout=settings.OIDC_TIMEOUT, verify=settings.OIDC_VERIFY_SSL)
        reply.raise_for_status()
        found = reply.json()
        if found["issuer"].rstrip("/") != issuer:
            raise ValueError(f"it calls itself {found['issuer']}")
        if missing := [name for name in ENDPOINTS if not found.get(name)]:
            raise ValueError(f"it has no {missing[0]}")
        cache.set(key, found, DISCOVERY_KEPT_S)
    return dict(found)


def claim(claims: dict[str, Any], name: str) -> Any:
    """A name may hold dots itself, or be a path such as realm_access.roles."""
    if name in claims:
        return claims[name]
    first, _, rest = name.partition(".")
    return claim(claims[first], rest) if isinstance(claims.get(first), dict) else None


class OidcBackend(OIDCAuthenticationBackend):
    # The library's own would keep a disabled account signed in.
    get_user = ModelBackend.get_user

    def __init__(self) -> None:
        """Django makes one for every request of a session, so the provider is looked up only to sign in."""

    def authenticate(self, request: HttpRequest, nonce: str, code_verifier: str) -> Any:
        """With these parameters, Django passes this backend over for a password."""
        provider = discover()
        self.issuer = provider["issuer"]
        self.OIDC_OP_TOKEN_ENDPOINT = provider["token_endpoint"]
        self.OIDC_OP_USER_ENDPOINT = provider["userinfo_endpoint"]
        self.OIDC_OP_JWKS_ENDPOINT = provider["jwks_uri"]
        self.OIDC_RP_CLIENT_ID = settings.OIDC_RP_CLIENT_ID
        self.OIDC_RP_CLIENT_SECRET = settings.OIDC_RP_CLIENT_SECRET
        self.OIDC_RP_SIGN_ALGO = settings.OIDC_RP_SIGN_ALGO
        self.OIDC_RP_IDP_SIGN_KEY = None
        return super().authenticate(request, nonce=nonce, code_verifier=code_verifier)

    def get_settings(self, attr: str, *args: Any) -> Any:
        if attr == "OIDC_TOKEN_USE_BASIC_AUTH":
            return "client_secret_post" not in discover().get("token_endpoint_auth_methods_supported", ())
        return super().get_settings(attr, *args)

    def get_payload_data(self, token: str, key: Any) -> dict[str, Any]:
        """The library checks neither audience nor issuer."""
        return jwt.decode(
            token,
            key,
            algorithms=[self.OIDC_RP_SIGN_ALGO],
            audience=self.OIDC_RP_CLIENT_ID,
            issuer=self.issuer,
            leeway=LEEWAY_S,
            options={"require": ["sub"]},
        )

    def get_or_create_user(self, access_token: str, id_token: str, payload: dict[str, Any]) -> User:
        # Some providers put the name and groups only in the token, and others only here.
        told, subject = self.get_userinfo(access_token, id_token, payload), payload["sub"]
        if told["sub"] != subject or not 0 < len(subject) <= LONGEST_SUBJECT or not subject.isprintable():
            raise ValueError("the token and the user info do not name one subject")
        claims = told | payload
        name, groups = claim(claims, settings.OIDC_NAME_CLAIM), claim(claims, settings.OIDC_GROUPS_CLAIM)
        if not name or not isinstance(name, str):
            raise Refused(f"The provider sent no {settings.OIDC_NAME_CLAIM} to use as your name; ask an admin.")
        if settings.OIDC_NAME_CLAIM == "email" and claims.get("email_verified") not in (True, "true"):
            raise Refused("The provider has not verified your email address.")
        listed = groups if isinstance(groups, list) else [groups]
        return admit(SignOn.OIDC, name, [g for g in listed if isinstance(g, str)], f"{self.issuer} {subject}")
