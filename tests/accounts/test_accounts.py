"""Local accounts, their names on the clusters, lockout and tokens."""

import io
import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import AnonymousUser, User
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from scheduler_insight.accounts.identity import cluster_users, role_of
from scheduler_insight.accounts.models import Profile, Role, Token
from scheduler_insight.accounts.overrides import as_listed, as_typed, read_overrides
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user, set_enabled
from scheduler_insight.clusters.models import Cluster
from tests.support.edits import covers, form_in

pytestmark = pytest.mark.django_db
PASSWORD = "a long password"


@pytest.fixture
def clusters():
    for name in ("prod", "lab"):
        Cluster.objects.create(name=name, kind="yarn")


def bearing(token):
    return {"headers": {"Authorization": f"Token {token}"}}


def test_the_narrowest_override_replaces_the_name(command, clusters, reader, me):
    for edit, prod, lab in [
        ([], ["vera"], ["vera"]),
        (["--map", "v1, etl"], ["etl", "v1"], ["etl", "v1"]),
        (["--map", "prod=vsmith"], ["vsmith"], ["etl", "v1"]),
        (["--unmap", "--map", "lab="], ["vsmith"], []),
        (["--unmap", "prod", "--unmap", "lab"], ["vera"], ["vera"]),
    ]:
        command("user", "edit", "vera", *edit)
        assert me()["cluster_users"] == {"prod": prod, "lab": lab}


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("prod: alice", {"prod": ["alice"]}),
        ("alice bob", {"": ["alice", "bob"]}),
        ("all clusters: a, b; lab: nobody", {"": ["a", "b"], "lab": []}),
        ("lab=nobody", {"lab": ["nobody"]}),
        ('"Ada King", CORP\\ada,\u00a0jörg', {"": ["Ada King", "CORP\\ada", "jörg"]}),
        ("", {"": []}),
    ],
)
def test_a_mapping_is_read_as_a_person_means_it(command, clusters, viewer, typed, read):
    command("user", "edit", "vera", "--map", typed)
    assert Profile.objects.get().overrides == read


NAMES = st.just("nobody") | st.just("prod") | st.text('ab ,;:="', min_size=1, max_size=4)


@given(st.dictionaries(st.sampled_from(["", "prod"]), st.sets(NAMES, max_size=3).map(sorted)))
def test_a_mapping_can_be_typed_back_as_it_is_printed(overrides):
    assert [read_overrides(shown(overrides), ["prod"]) for shown in (as_listed, as_typed)] == [overrides] * 2


@pytest.mark.parametrize(
    ("login", "name"), [("al@EXAMPLE.com", "al"), ("al@example.org", "al@example.org"), ("example.com", "example.com")]
)
def test_only_the_sites_own_domain_is_dropped(settings, login, name):
    settings.LOGIN_DOMAINS = ["example.com"]
    assert cluster_users(add_user(login, Role.USER, None), "prod") == {name}


def test_a_visitor_is_nobody():
    assert (role_of(AnonymousUser()), cluster_users(AnonymousUser(), "prod")) == (None, frozenset())


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["edit", "vera", "--role", "admin", "--map", "prdo=x"], "no cluster called “prdo”; there is lab, prod"),
        (["edit", "vera", "--role", "admin", "--unmap", "lab"], "no override for lab"),
        (["edit", "vera", "--map", "prdo: x"], "no cluster called “prdo”"),
        (["edit", "vera", "--map", "prod alice"], "“prod” is a cluster"),
        (["edit", "vera", "--map", "prod=a lab=b"], "“=” is out of place"),
        (["edit", "vera", "--map", '"alice'], "out of place"),
        (["edit", "vera", "--role", "admin", "--subject", "1001"], "Only an account that uses single sign-on"),
        (["edit", "ada", "--role", "admin"], "no user called ada"),
        (["add", "ada", "--role", "user", "--map", "prdo=x"], "no cluster called “prdo”"),
        (["add", "ada", "--role", "user", "--sign-on", "oidc", "--password-stdin"], "Only a local account"),
    ],
)
def test_a_mistake_changes_nothing(command, clusters, viewer, arguments, says):
    before = command("user", "list")
    with pytest.raises(CommandError, match=says):
        command("user", *arguments)
    assert command("user", "list") == before


def test_users_are_listed_changed_and_removed(command, clusters, reader, me):
    User.objects.create_superuser("root")
    command("user", "edit", "vera", "--role", "operator", "--map", "prod=etl")
    assert me()["role"] == "operator"
    assert re.fullmatch(
        r"root\tadmin\tlocal\tactive\tnever signed in\nvera\toperator\tlocal\tactive\tsigned in \S+\tprod: etl\n",
        command("user", "list"),
    )
    command("user", "remove", "vera")
    assert me() is None


def test_a_password_piped_from_a_windows_file_works(command, client, viewer, monkeypatch, me):
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeffanother pässword\r\n"))
    command("user", "edit", "vera", "--password-stdin")
    client.post("/login/", {"username": "vera", "password": "another pässword"})
    assert me()


class TestLockout:
    @pytest.fixture
    def attempt(self, client, viewer):
        def post(password, name="vera", address="192.0.2.1", **headers):
            form = {"username": name, "password": password}
            return client.post("/login/", form, REMOTE_ADDR=address, headers=headers).status_code

        assert [post(f"guess {n}", User_Agent=f"browser {n}") for n in range(5)] == [200] * 4 + [429]
        return post

    def test_the_right_password_no_longer_opens_it(self, attempt, command):
        assert [attempt(PASSWORD), attempt(PASSWORD, " vera "), attempt(PASSWORD, X_Forwarded_For="192.0.2.2")] == [
            429
        ] * 3
        assert "\tlocked\t" in command("user", "list")
        assert "guess" not in str(list(AccessAttempt.objects.values()))

    def test_it_holds_neither_the_neighbour_nor_the_owner_elsewhere(self, attempt):
        add_user("ada", Role.USER, PASSWORD)
        assert [attempt(PASSWORD, "ada"), attempt(PASSWORD, address="192.0.2.2")] == [302, 302]

    def test_an_admin_ends_it(self, attempt, command):
        assert command("user", "unlock", "vera") == "Unlocked vera.\n"
        assert attempt(PASSWORD) == 302

    @pytest.mark.parametrize("way", ["page", "user edit", "changepassword"])
    def test_a_new_password_ends_it(self, attempt, command, viewer, monkeypatch, way):
        new = "another password"
        monkeypatch.setattr("sys.stdin", io.StringIO(new))
        monkeypatch.setattr("getpass.getpass", lambda prompt: new)
        if way == "page":
            (admin := Client()).force_login(add_user("ada", Role.ADMIN, None))
            address = f"/accounts/{viewer.pk}/"
            admin.post(address, form_in(admin.get(address).text) | {"password": new})
        else:
            command(*way.split(), "vera", *(["--password-stdin"] if way == "user edit" else []))
        assert attempt(new) == 302

    def test_time_ends_it(self, attempt):
        AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
        assert attempt(PASSWORD) == 302


def test_a_token_expires(command, viewer, client, me):
    token = command("token", "create", "vera", "--days", "30", "--name", "Grafana").strip()
    assert me(**bearing(token))["token_expires_at"].startswith(f"{timezone.now() + timedelta(30):%Y-%m-%d}")
    Token.objects.update(expires_at=timezone.now())
    assert "has expired" in client.get("/api/v1/me/", **bearing(token)).json()["detail"]
    assert re.fullmatch(r"\d+\tvera\tmade \S+\texpired \S+\tidle since \S+\tGrafana\n", command("token", "list"))


def test_use_is_noted(viewer, me):
    token = create_token(viewer)
    Token.objects.update(idle_since="2020-01-01")
    me(**bearing(token))
    assert Token.objects.get().idle_since == timezone.localdate()


def test_tokens_are_revoked_singly_by_user_or_with_the_account(command, viewer, me):
    tokens = [create_token(user) for user in (viewer, viewer, add_user("ada", Role.USER, None))]

    def working():
        return [bool(me(**bearing(token))) for token in tokens]

    command("token", "revoke", Token.objects.first().pk)
    assert working() == [False, True, True]
    command("token", "revoke", "--user", "vera")
    assert working() == [False, False, True]
    with pytest.raises(CommandError, match="no user called"):
        command("token", "revoke", "--user", "")
    command("user", "edit", "ada", "--disable")
    assert working() == [False] * 3


def test_the_account_page_shows_a_token_once_and_revokes_only_ones_own(reader, viewer, me):
    create_token(add_user("ada", Role.USER, None), "of ada")
    page = reader.post("/account/", {"action": "token", "name": "<b>cron", "days": 7})
    secret = re.search(r'data-copy="(\w+)"', page.text)[1]
    assert "no-store" in page["Cache-Control"]
    assert me(**bearing(secret))["name"] == "vera"
    again = reader.get("/account/").text
    assert ("&lt;b&gt;cron" in again, secret in again, "of ada" in again) == (True, False, False)
    for token in Token.objects.all():
        reader.post("/account/", {"revoke": token.pk})
    assert Token.objects.get().name == "of ada"


def test_a_password_changes_only_with_the_old_one(reader, viewer, me):
    form = {"action": "password", "new_password1": "a new password", "new_password2": "a new password"}
    assert reader.post("/account/", form | {"old_password": "wrong"}).status_code == 400
    assert reader.post("/account/", form | {"old_password": PASSWORD}).status_code == 302
    assert User.objects.get().check_password("a new password")
    assert me()


@covers("account")
def test_a_password_change_undoes_nothing_that_an_admin_did_meanwhile(reader, viewer, monkeypatch):
    new = "a new password"
    form = {"action": "password", "old_password": PASSWORD, "new_password1": new, "new_password2": new}
    hashing = User.set_password

    def meanwhile(**changes):
        def set_password(user, password):
            User.objects.update(**changes)
            hashing(user, password)

        monkeypatch.setattr(User, "set_password", set_password)

    meanwhile(is_superuser=True)
    assert reader.post("/account/", form).status_code == 302
    assert User.objects.get().is_superuser
    meanwhile(password="reset")
    assert "Somebody else changed" in reader.post("/account/", form | {"old_password": new}).text
    assert User.objects.get().password == "reset"


@covers("account")
def test_sending_the_token_form_again_makes_no_second_token(reader):
    form = form_in(reader.get("/account/").text, "form_id") | {"action": "token", "name": "cron"}
    made = reader.post("/account/", form)
    assert "made already" in reader.post("/account/", form, follow=True).text
    assert Token.objects.count() == 1
    reader.post("/account/", form | {"form_id": form_in(made.text, "form_id")["form_id"]})
    assert Token.objects.count() == 2


@pytest.mark.parametrize("header", ["{}", "Bearer {}", "mistyped"])
def test_a_token_in_a_wrong_form_is_refused_despite_a_session(reader, viewer, header):
    answer = reader.get("/api/v1/me/", headers={"Authorization": header.format(create_token(viewer))})
    assert (answer.status_code, "Authorization: Token" in answer.json()["detail"]) == (401, True)


def test_a_local_accounts_token_needs_no_sign_in(viewer, me):
    User.objects.update(date_joined=timezone.now() - timedelta(400))
    assert me(**bearing(create_token(viewer)))


@pytest.mark.parametrize("by_command", [True, False], ids=["by the command", "in the database"])
def test_enabling_revives_neither_sessions_nor_tokens(command, reader, viewer, me, by_command):
    token, neighbour = create_token(viewer), Client()
    neighbour.force_login(add_user("ada", Role.USER, None))
    if by_command:
        assert "Revoked 1 token." in command("user", "edit", "vera", "--disable")
    else:
        User.objects.filter(pk=viewer.pk).update(is_active=False)
    command("user", "edit", "vera", "--enable")
    assert (me(), me(**bearing(token)), neighbour.get("/account/").status_code) == (None, None, 200)
    reader.post("/login/", {"username": "vera", "password": PASSWORD})
    command("user", "edit", "vera", "--enable")
    assert me()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("words", ["user remove vera", "user edit vera --disable", "token revoke --user vera"])
def test_a_person_is_asked_before_tokens_go(command, viewer, monkeypatch, words):
    create_token(viewer)
    monkeypatch.setattr("sys.stdin", Terminal("n\ny\n"))
    with pytest.raises(CommandError, match="Nothing was changed"):
        command(*words.split())
    assert Token.objects.filter(user__is_active=True).exists()
    command(*words.split())
    assert not Token.objects.exists()


def test_the_command_keeps_what_changed_while_it_waited_for_a_password(command, viewer, monkeypatch):
    class Slow(io.StringIO):
        def readline(self):
            set_enabled(User.objects.get(), False)
            return "another password"

    monkeypatch.setattr("sys.stdin", Slow())
    command("user", "edit", "vera", "--password-stdin")
    assert (User.objects.get().is_active, User.objects.get().check_password("another password")) == (False, True)


def test_a_tokens_dates_are_in_the_active_zone(command, viewer):
    create_token(viewer)
    Token.objects.update(expires_at="2999-01-01T02:00Z")
    with timezone.override("America/New_York"):
        assert "expires 2998-12-31" in command("token", "list")
