"""The whole code flow, against a provider on loopback."""

import time
from datetime import timedelta

import jwt
import pytest
import requests
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone

from scheduler_insight.accounts.models import Profile, Role, SignOn
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user
from tests.support.edits import form_in
from tests.support.provider import CLIENT, SECRET, Provider, key

pytestmark = pytest.mark.django_db
BASIC, POST = "client_secret_basic", "client_secret_post"


@pytest.fixture
def provider(settings):
    provider = Provider()
    settings.OIDC_ISSUER, settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET = provider.url, CLIENT, SECRET
    settings.OIDC_NAME_CLAIM = "preferred_username"
    yield provider
    provider.close()


@pytest.fixture
def way_back(client, provider):
    def visit_the_provider(next_page=""):
        client.logout()
        there = client.get("/oidc/start/", {"next": next_page})["Location"]
        return requests.get(there, allow_redirects=False, timeout=10).headers["Location"]

    return visit_the_provider


@pytest.fixture
def sign_on(client, way_back):
    return lambda next_page="": client.get(way_back(next_page))


def test_it_is_off_by_default(client):
    assert [client.get(path).status_code for path in ("/oidc/start/", "/oidc/callback/")] == [404, 404]
    assert "single sign-on" not in client.get("/login/").text


@pytest.mark.parametrize("query", ["", "?p=policy"])
def test_a_newcomer_gets_the_least_role_and_the_page_that_was_asked_for(client, provider, sign_on, me, query):
    provider.in_discovery = {"authorization_endpoint": f"{provider.url}/authorization{query}"}
    provider.claims["groups"] = ["admin", "admins"]
    assert "/oidc/start/?next=%2Faccount%2F" in client.get("/login/?next=/account/").text
    assert sign_on("/account/")["Location"] == "/account/"
    assert (me()["name"], me()["role"]) == ("alice", "user")
    assert not User.objects.get().has_usable_password()
    assert client.session.get_expiry_age() == pytest.approx(12 * 3600, abs=300)


def test_using_a_session_does_not_lengthen_it(client, sign_on, monkeypatch):
    sign_on()
    ends, later = Session.objects.get().expire_date, timezone.now() + timedelta(hours=11)
    monkeypatch.setattr(timezone, "now", lambda: later)
    client.get("/oidc/start/")
    assert Session.objects.get().expire_date == ends


@pytest.mark.parametrize(
    ("setting", "offered", "registered", "tried"),
    [
        ("auto", None, BASIC, [BASIC]),
        ("auto", [POST, BASIC], BASIC, [BASIC]),
        ("auto", [POST, BASIC], POST, [BASIC, POST]),
        ("auto", [POST], POST, [POST]),
        (POST, None, POST, [POST]),
        (BASIC, [POST], BASIC, [BASIC]),
    ],
)
def test_the_secret_goes_the_way_that_the_client_is_registered_for(
    provider, sign_on, me, settings, setting, offered, registered, tried
):
    provider.in_discovery = {"token_endpoint_auth_methods_supported": offered} if offered else {}
    settings.OIDC_CLIENT_AUTH, provider.method = setting, registered
    settings.OIDC_RP_CLIENT_SECRET = provider.secret = "a+b/c=%41: \u20ac"
    sign_on()
    assert (me()["name"], provider.tried) == ("alice", tried)


def test_it_never_goes_on_to_another_site(sign_on):
    assert sign_on("https://elsewhere.invalid/")["Location"] == "/"


def test_groups_give_the_role_at_every_sign_in(provider, sign_on, me, settings):
    settings.ROLE_GROUPS = {"viewer": ["staff"], "admin": ["hpc"]}
    for groups, role in [(["staff", "hpc"], "admin"), ("staff", "viewer"), ([{"hpc": 1}], "user"), (None, "user")]:
        provider.claims["groups"] = groups
        sign_on()
        assert (me()["role"], User.objects.get().is_superuser) == (role, role == "admin")


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["hpc"]}}),
        ("https://a.example/r", {"https://a.example/r": ["hpc"]}),
    ],
)
def test_groups_may_be_nested_or_named_like_an_address_and_only_in_the_token(
    provider, sign_on, me, settings, name, claims
):
    settings.ROLE_GROUPS, settings.OIDC_GROUPS_CLAIM, provider.in_token = {"operator": ["hpc"]}, name, claims
    sign_on()
    assert me()["role"] == "operator"


def test_without_groups_the_role_that_an_admin_set_stays(command, sign_on, me, settings):
    settings.DEFAULT_ROLE = "none"
    assert "alice has no access" in sign_on().text
    assert not User.objects.exists()
    command("user", "add", "alice", "--role", "operator", "--sign-on", "oidc", "--subject", "1001")
    sign_on()
    assert me()["role"] == "operator"


def test_leaving_the_last_group_ends_access(provider, sign_on, me, settings):
    settings.DEFAULT_ROLE, settings.ROLE_GROUPS, provider.claims["groups"] = "none", {"user": ["hpc"]}, ["hpc"]
    sign_on()
    assert me()
    provider.claims["groups"] = []
    assert (sign_on().status_code, me()) == (403, None)


@pytest.mark.parametrize("name", ["root", "Root", "\uff52oot"])
def test_a_local_account_is_never_taken_over(provider, sign_on, me, name):
    add_user("root", Role.ADMIN, None)
    provider.claims["preferred_username"] = name
    assert "belongs to another account" in sign_on().text
    assert (me(), User.objects.count()) == (None, 1)


def test_the_subject_decides_and_not_the_name(provider, sign_on, me):
    sign_on()
    provider.claims["preferred_username"] = "etl"
    sign_on()
    assert me()["name"] == "alice"
    provider.claims = {"sub": "2002", "preferred_username": "alice"}
    assert (sign_on().status_code, me()) == (403, None)


def test_a_name_never_claims_an_account_that_was_made_ahead(command, provider, sign_on, me):
    assert "--subject SUB" in command("user", "add", "alice", "--role", "admin", "--sign-on", "oidc")
    refusal = sign_on().text
    assert ("not yet tied" in refusal, "“1001”" in refusal, me()) == (True, True, None)
    assert "\tsubject 2002" in command("user", "edit", "alice", "--subject", "2002")
    assert (sign_on().status_code, me()) == (403, None)
    provider.claims = {"sub": "2002", "preferred_username": "anything"}
    sign_on()
    assert (me()["name"], me()["role"]) == ("alice", "admin")


def test_an_admin_moves_an_account_to_the_provider_and_ties_it(provider, sign_on, me, viewer):
    (admin := Client()).force_login(add_user("ada", Role.ADMIN, None))
    form = form_in(admin.get(address := f"/accounts/{viewer.pk}/").text) | {"subject": "1001"}
    assert "Only an account that uses single sign-on" in admin.post(address, form).text
    admin.post(address, form | {"sign_on": "oidc"})
    sign_on()
    assert me()["name"] == "vera"
    admin.post(address, form_in(admin.get(address).text) | {"subject": "2002"})
    assert me() is None


def test_a_subject_is_one_accounts_only(command, sign_on):
    sign_on()
    with pytest.raises(CommandError, match="alice has that subject already"):
        command("user", "add", "bob", "--role", "admin", "--sign-on", "oidc", "--subject", "1001")
    assert User.objects.count() == 1


@pytest.mark.parametrize("slash", ["", "/"])
def test_until_a_name_claim_is_chosen_only_tied_accounts_sign_in(provider, sign_on, me, settings, slash):
    settings.OIDC_NAME_CLAIM = ""
    provider.in_discovery, provider.in_token = {"issuer": provider.url + slash}, {"iss": provider.url + slash}
    assert "SCHEDULER_INSIGHT_OIDC_NAME_CLAIM" in sign_on().text
    assert not User.objects.exists()
    add_user("alice", Role.OPERATOR, None, SignOn.OIDC)
    Profile.objects.update(subject=f"{provider.url}{slash} 1001")
    sign_on()
    assert me()["role"] == "operator"


def test_the_same_subject_at_another_provider_is_another_person(sign_on, me):
    add_user("alice", Role.ADMIN, None, SignOn.OIDC)
    Profile.objects.update(subject="https://old.example.com 1001")
    assert (sign_on().status_code, me()) == (403, None)


def test_tokens_are_suspended_while_their_owner_stays_away(command, sign_on):
    sign_on()
    script = Client(headers={"Authorization": f"Token {create_token(User.objects.get())}"})
    User.objects.update(last_login=timezone.now() - timedelta(29))
    assert script.get("/api/v1/me/").status_code == 200
    User.objects.update(last_login=timezone.now() - timedelta(31))
    assert "suspended" in script.get("/api/v1/me/").json()["detail"]
    assert "\tsuspended\t" in command("token", "list")
    sign_on()
    assert script.get("/api/v1/me/").status_code == 200


def test_disabling_ends_the_session_and_keeps_the_person_out(command, sign_on, me, client):
    sign_on()
    command("user", "edit", "alice", "--disable")
    assert client.get("/account/").status_code == 302
    assert (sign_on().status_code, me()) == (403, None)


UNTRUSTED = {
    "another client's": {"in_token": {"aud": "another"}},
    "another issuer's": {"in_token": {"iss": "https://elsewhere.invalid"}},
    "expired": {"in_token": {"exp": 1}},
    "another visit's": {"in_token": {"nonce": "other"}},
    "another person's details": {"in_userinfo": {"sub": "2002"}},
    "another key": {"sign": lambda claims: jwt.encode(claims, key("other"), "RS256", {"kid": "1"})},
    "unsigned": {"sign": lambda claims: jwt.encode(claims, None, "none", {"kid": "1"})},
    "no token": {"sign": lambda claims: None},
    "no name": {"in_userinfo": {"preferred_username": None}},
    "markup in the name": {"in_userinfo": {"preferred_username": "<b>\x00"}},
    "a long name": {"in_userinfo": {"preferred_username": "a" * 151}},
}


@pytest.mark.parametrize("fault", UNTRUSTED.values(), ids=UNTRUSTED)
def test_an_answer_that_cannot_be_trusted_signs_nobody_in(provider, sign_on, me, fault):
    vars(provider).update(fault)
    assert (sign_on().status_code, me(), User.objects.count()) == (403, None, 0)


def test_a_provider_whose_clock_is_a_little_ahead_is_accepted(provider, sign_on, me):
    provider.in_token = {"iat": int(time.time()) + 20}
    sign_on()
    assert me()


def test_an_email_is_a_name_only_once_verified(provider, sign_on, me, settings):
    settings.OIDC_NAME_CLAIM, provider.claims["email"] = "email", "alice@example.com"
    assert "not verified" in sign_on().text
    provider.claims["email_verified"] = True
    sign_on()
    assert me()["name"] == "alice@example.com"


def test_the_way_back_works_once_and_in_one_browser(client, way_back, me):
    stranger, address = type(client)(), way_back()
    assert stranger.get(address).status_code == 403
    assert [client.get(address).status_code for _ in range(2)] == [302, 403]
    assert client.get("/oidc/callback/?error=access_denied").status_code == 403
    assert me()


def test_a_provider_that_is_down_is_said_to_be_and_passwords_still_work(client, provider, viewer, caplog, me):
    provider.close()
    assert "could not be reached" in client.get("/oidc/start/").text
    assert "ConnectionError" in caplog.text
    client.post("/login/?code=1&state=1", {"username": "vera", "password": "a long password"})
    assert me()["name"] == "vera"


def test_a_wrong_client_secret_stays_out_of_page_and_log(sign_on, settings, caplog):
    settings.OIDC_RP_CLIENT_SECRET = "mistyped-secret"
    assert "mistyped-secret" not in sign_on().text + caplog.text
    assert "invalid_client" in caplog.text
