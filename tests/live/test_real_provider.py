"""Single sign-on against a provider that was not written for these tests."""

import os
import signal
import sys
from contextlib import suppress

import pytest
import requests
from django.core.cache import cache

from tests.support import oauth_toolkit
from tests.support.services import Service

CALLBACK = "http://localhost/oidc/callback/"


class Toolkit(Service):
    def __init__(self):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self._as = {"env": {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}}

    def _command(self):
        return [sys.executable, "-P", oauth_toolkit.__file__, str(self.port), CALLBACK]

    def stop(self):
        # Python inherits that a shell's background jobs ignore SIGQUIT.
        super().stop(signal.SIGKILL)

    def _answers(self):
        with suppress(OSError):
            return requests.get(f"{self.url}/.well-known/openid-configuration", timeout=10).ok


@pytest.fixture(scope="module")
def toolkit():
    with Toolkit() as provider:
        yield provider


@pytest.fixture
def sign_on(db, toolkit, client, settings):
    cache.clear()
    settings.OIDC_ISSUER, settings.OIDC_NAME_CLAIM = toolkit.url, "uid"
    settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET = oauth_toolkit.CLIENT, oauth_toolkit.SECRET
    client.defaults["HTTP_HOST"] = "localhost"

    def visit():
        address = client.get("/oidc/start/")["Location"]
        with requests.Session() as browser:
            while address.startswith(toolkit.url):
                address = browser.get(address, allow_redirects=False, timeout=30).next.url
        return client.get(address)

    return visit


@pytest.mark.parametrize("method", ["auto", "client_secret_basic", "client_secret_post"])
def test_a_newcomer_gets_an_account_and_the_role_of_her_group(sign_on, client, settings, method):
    settings.ROLE_GROUPS, settings.OIDC_CLIENT_AUTH = {"operator": ["hpc"]}, method
    assert sign_on().status_code == 302
    me = client.get("/api/v1/me/").json()
    assert (me["name"], me["role"]) == ("alice", "operator")


def test_an_account_made_ahead_opens_once_it_is_tied(sign_on, client, command):
    command("user", "add", "alice", "--role", "admin", "--sign-on", "oidc")
    assert "Your subject at the provider is “1”" in sign_on().text
    command("user", "edit", "alice", "--subject", "1")
    sign_on()
    assert client.get("/api/v1/me/").json()["role"] == "admin"


def test_a_wrong_client_secret_signs_nobody_in(sign_on, settings, caplog):
    settings.OIDC_RP_CLIENT_SECRET = "wrong"
    assert (sign_on().status_code, "invalid_client" in caplog.text) == (403, True)
