from datetime import timedelta
from ipaddress import ip_network
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError, connection
from django.test import Client
from django.utils import timezone

from scheduler_insight.accounts.tokens import create_token

pytestmark = pytest.mark.django_db
PROXY, STRANGER = "192.0.2.10", "198.51.100.7"


def as_(name, peer=PROXY, **headers):
    return {"REMOTE_ADDR": peer, "headers": {"X-Remote-User": name, **headers}}


@pytest.fixture
def proxied(settings):
    settings.PROXIES = [ip_network("192.0.2.0/28")]
    settings.PROXY_USER_HEADER, settings.PROXY_GROUPS_HEADER = "X-Remote-User", "X-Remote-Groups"


def test_the_header_is_off_by_default(me, settings):
    settings.PROXIES = [ip_network(PROXY)]
    assert me(**as_("alice")) is None


@pytest.mark.usefixtures("proxied")
class TestSignOn:
    @pytest.mark.parametrize("peer", [PROXY, f"::ffff:{PROXY}"])
    def test_a_named_proxy_signs_in_for_that_request_only(self, me, client, peer):
        assert me(**as_("alice", peer))["role"] == "user"
        assert "proxy has signed you in" in client.get("/login/", **as_("alice", peer)).text
        assert me(REMOTE_ADDR=peer) is None

    @pytest.mark.parametrize("peer", [STRANGER, "127.0.0.1", ""])
    def test_nobody_else_is_believed(self, me, peer):
        assert me(**as_("alice", peer, X_Forwarded_For=PROXY)) is None
        assert not User.objects.exists()

    def test_groups_give_the_role(self, me, settings):
        settings.ROLE_GROUPS = {"operator": ["on-call"]}
        assert me(**as_("alice", X_Remote_Groups="staff, on-call"))["role"] == "operator"
        assert me(**as_("alice", X_Remote_Groups="staff"))["role"] == "user"

    def test_tokens_are_suspended_while_their_owner_stays_away(self, me):
        me(**as_("alice"))
        script = {"headers": {"Authorization": f"Token {create_token(User.objects.get())}"}}
        User.objects.update(last_login=timezone.now() - timedelta(31))
        assert me(**script) is None
        me(**as_("alice"))
        assert me(**script)["name"] == "alice"

    def test_leaving_the_last_group_suspends_tokens_at_once(self, me, settings):
        settings.DEFAULT_ROLE, settings.ROLE_GROUPS = "none", {"admin": ["hpc"]}
        me(**as_("alice", X_Remote_Groups="hpc"))
        script = {"headers": {"Authorization": f"Token {create_token(User.objects.get())}"}}
        assert (me(**as_("alice", X_Remote_Groups="staff")), me(**script)) == (None, None)
        me(**as_("alice", X_Remote_Groups="hpc"))
        assert me(**script)["role"] == "admin"

    @pytest.mark.parametrize("own", ["Basic YWxpY2U6c2VjcmV0", "Bearer eyJh.eyJz.c2ln"])
    def test_the_proxys_own_credentials_are_passed_over(self, me, own):
        assert me(**as_("alice", Authorization=own))["name"] == "alice"

    def test_a_name_in_utf8_is_read_as_such(self, me):
        assert me(**as_("jörg".encode().decode("latin-1")))["name"] == "jörg"

    @pytest.mark.parametrize("name", ["vera", "VERA", "alice, vera", "a" * 151])
    def test_a_local_account_or_a_doubled_header_is_refused(self, client, viewer, name):
        assert client.get("/", **as_(name)).status_code == 403
        assert User.objects.count() == 1

    def test_a_local_account_can_be_moved_to_the_proxy(self, command, viewer, me):
        command("user", "edit", "vera", "--sign-on", "proxy")
        assert me(**as_("vera"))["role"] == "viewer"
        assert not User.objects.get().has_usable_password()

    def test_another_site_cannot_post_in_that_name(self):
        browser = Client(enforce_csrf_checks=True)
        assert browser.post("/account/", {"action": "token", "name": "x", "days": 7}, **as_("alice")).status_code == 403
        assert browser.post("/api/v1/explain/", {"text": ""}, "application/json", **as_("alice")).status_code == 403


@pytest.mark.parametrize(
    ("peer", "forwarded", "taken_for"),
    [
        (PROXY, STRANGER, STRANGER),
        (PROXY, f"203.0.113.1, {STRANGER}, 192.0.2.11", STRANGER),
        (PROXY, "203.0.113.1, unknown", PROXY),
        (PROXY, "", PROXY),
        (STRANGER, "203.0.113.1", STRANGER),
    ],
)
def test_the_caller_is_the_last_address_that_is_no_proxy(proxied, client, peer, forwarded, taken_for):
    response = client.get("/login/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)
    assert response.wsgi_request.META["REMOTE_ADDR"] == taken_for


def test_an_unnamed_proxy_is_told_so_and_not_redirected_for_ever(client, settings):
    settings.PUBLIC, settings.SECURE_SSL_REDIRECT = urlsplit("https://ops.example.com"), True
    response = client.get("/login/", REMOTE_ADDR=STRANGER, HTTP_X_FORWARDED_PROTO="https")
    assert (response.status_code, STRANGER in response.text) == (400, True)
    assert client.get("/login/", REMOTE_ADDR=STRANGER).status_code == 301


def test_a_probe_needs_no_login_tls_or_known_host_and_fails_with_the_database(client, settings):
    settings.SECURE_SSL_REDIRECT = True
    assert client.get("/healthz", HTTP_HOST="192.0.2.99:8000").json() == {"status": "ok"}

    def gone(*call):
        raise OperationalError("password=secret")

    with connection.execute_wrapper(gone):
        response = client.get("/healthz")
    assert (response.status_code, "secret" in response.text) == (503, False)
