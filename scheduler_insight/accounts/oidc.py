"""OpenID Connect. The library runs the code flow; this finds the endpoints, and checks whom a token is for."""

from typing import Any
from urllib.parse import quote

import jwt
import requests
from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from .outside import Refused, admit_by_subject
from .subjects import is_subject

DISCOVERY_KEPT_S = 3600
LEEWAY_S = 60
BASIC, POST = "client_secret_basic", "client_secret_post"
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


def client_auth_methods() -> list[str]:
    """In the order to try them.

    Discovery lists what the provider can do, and not what this client is registered for, which is Basic by default
    (OpenID Connect Core, 9).
    """
    if settings.OIDC_CLIENT_AUTH != "auto":
        return [settings.OIDC_CLIENT_AUTH]
    offered = discover().get("token_endpoint_auth_methods_supported") or ()
    return [method for method in (BASIC, POST) if method in offered] or [BASIC]


def _for_basic(text: str) -> str:
    """A provider form-decodes both parts (RFC 6749, 2.3.1). Some do not, so only what has to be is encoded."""
    return quote(text, safe="!#$&'()*,/;=?@")


def _refuses_client(reply: requests.Response | None) -> bool:
    return reply is not None and (reply.status_code == 401 or "invalid_client" in reply.text)


def _login_name(claims: dict[str, Any]) -> str:
    if not settings.OIDC_NAME_CLAIM:
        raise Refused("You have no account yet; ask an admin to add one, or to set SCHEDULER_INSIGHT_OIDC_NAME_CLAIM.")
    name = claim(claims, settings.OIDC_NAME_CLAIM)
    if not name or not isinstance(name, str):
        raise Refused(f"The provider sent no {settings.OIDC_NAME_CLAIM} to use as your name; ask an admin.")
    if settings.OIDC_NAME_CLAIM == "email" and claims.get("email_verified") not in (True, "true"):
        raise Refused("The provider has not verified your email address.")
    return name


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

    def get_token(self, payload: dict[str, Any]) -> Any:
        *others, last = client_auth_methods()
        for method in others:
            try:
                return self._get_token_by(method, payload)
            except requests.HTTPError as error:
                if not _refuses_client(error.response):
                    raise
        return self._get_token_by(last, payload)

    def _get_token_by(self, method: str, payload: dict[str, Any]) -> Any:
        form, auth = dict(payload), None
        if method == BASIC:
            auth = _for_basic(form["client_id"]), _for_basic(form.pop("client_secret"))
        reply = requests.post(
            self.OIDC_OP_TOKEN_ENDPOINT, form, auth=auth, timeout=settings.OIDC_TIMEOUT, verify=settings.OIDC_VERIFY_SSL
        )
        self.raise_token_response_error(reply)
        return reply.json()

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
        if told["sub"] != subject or not is_subject(subject):
            raise ValueError("the token and the user info do not name one subject")
        claims = told | payload
        groups = claim(claims, settings.OIDC_GROUPS_CLAIM)
        listed = groups if isinstance(groups, list) else [groups]
        return admit_by_subject(subject, lambda: _login_name(claims), [g for g in listed if isinstance(g, str)])
