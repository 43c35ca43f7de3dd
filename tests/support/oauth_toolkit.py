"""A real OpenID Connect provider, Django OAuth Toolkit, in a process of its own: python oauth_toolkit.py PORT CALLBACK.

Its one user is alice, who is in the group hpc. Its login page signs her in without asking.
"""

import sys

import django
from django.conf import settings
from jwcrypto.jwk import JWK

CLIENT, SECRET = "insight", "a+secret/with=marks%41"
urlpatterns = []


def serve(port, callback):
    key = JWK.generate(kty="RSA", size=2048).export_to_pem(private_key=True, password=None).decode()
    provider = {"OIDC_ENABLED": True, "OIDC_RSA_PRIVATE_KEY": key}
    settings.configure(
        SECRET_KEY=key,
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "provider.sqlite3"}},
        INSTALLED_APPS=["oauth2_provider", *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions"))],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OAUTH2_PROVIDER=provider | {"SCOPES": dict.fromkeys(("openid", "profile", "email"), "")},
    )
    django.setup()

    import waitress
    from django.contrib.auth import login
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.shortcuts import redirect
    from django.urls import include, path
    from oauth2_provider.models import Application
    from oauth2_provider.oauth2_validators import OAuth2Validator

    OAuth2Validator.oidc_claim_scope = None
    OAuth2Validator.get_additional_claims = lambda self, request: {"uid": request.user.username, "groups": ["hpc"]}

    def sign_in(request):
        login(request, User.objects.get())
        return redirect(request.GET["next"])

    urlpatterns.extend([path("accounts/login/", sign_in), path("", include("oauth2_provider.urls"))])
    call_command("migrate", verbosity=0, skip_checks=True)
    User.objects.create_user("alice")
    Application.objects.create(
        client_id=CLIENT,
        client_secret=SECRET,
        client_type="confidential",
        authorization_grant_type="authorization-code",
        redirect_uris=callback,
        algorithm="RS256",
        skip_authorization=True,
    )
    waitress.serve(get_wsgi_application(), host="127.0.0.1", port=port)


if __name__ == "__main__":
    serve(*sys.argv[1:])
