"""An admin's pages of accounts."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from scheduler_insight.accounts.identity import cluster_users, role_of
from scheduler_insight.accounts.models import Profile, Role, SignOn, Token
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user, map_user
from scheduler_insight.clusters.models import Cluster
from tests.support.edits import covers, form_in

pytestmark = pytest.mark.django_db
PASSWORD = "a long password"


@pytest.fixture(autouse=True)
def ada(client):
    for name in ("prod", "lab"):
        Cluster.objects.create(name=name, kind="yarn")
    client.force_login(ada := add_user("ada", Role.ADMIN, PASSWORD))
    return ada


@pytest.fixture
def save(client):
    """Sends the form as it is shown, with these changes."""

    def send(account=None, **changes):
        address = f"/accounts/{account.pk if account else 'new'}/"
        return client.post(address, form_in(client.get(address).text) | changes)

    return send


def sign_in(name, password=PASSWORD):
    return Client().post("/login/", {"username": name, "password": password}).status_code


def test_a_new_account_signs_in_with_its_role_and_names(save, caplog):
    save(name=" bob ", role="operator", password=PASSWORD, overrides="b1, etl\r\n\r\n prod = bsmith \r\nprod=b2")
    bob = User.objects.get(username="bob")
    assert (sign_in("bob"), role_of(bob)) == (302, Role.OPERATOR)
    assert [cluster_users(bob, name) for name in ("lab", "prod")] == [{"b1", "etl"}, {"bsmith", "b2"}]
    assert "ada: bob is added, with the role operator." in caplog.text
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize("overrides", [{}, {"": []}, {"": ["a", "b"], "lab": [], "removed": ["c: d"]}])
def test_saving_what_is_shown_changes_nothing(save, overrides, caplog):
    bob = add_user("bob", Role.VIEWER, None, SignOn.OIDC)
    Profile.objects.filter(user=bob).update(subject="issuer 1", overrides=overrides)
    before = list(Profile.objects.order_by("pk").values()), list(User.objects.order_by("pk").values())
    assert save(bob).status_code == 302
    assert "changed: nothing" in caplog.text
    assert (list(Profile.objects.order_by("pk").values()), list(User.objects.order_by("pk").values())) == before


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"name": "ADA"}, "already an account called ada"),
        ({"name": "b b"}, "valid username"),
        ({"name": "bob", "overrides": "prdo=x"}, "no cluster called “prdo”; there is lab, prod"),
        ({"name": "bob", "password": "short"}, "too short"),
        ({"name": "bob", "password": PASSWORD, "sign_on": "oidc"}, "leave it empty"),
    ],
)
def test_a_mistake_is_named_and_adds_nobody(save, changes, says):
    answer = save(**changes)
    assert (answer.status_code, says in answer.text, User.objects.count()) == (400, True, 1)


@pytest.mark.parametrize("change", [{"enabled": []}, {"sign_on": "proxy"}, {"password": "another password"}])
def test_the_old_password_and_session_stop_working(save, viewer, change):
    (browser := Client()).force_login(viewer)
    save(viewer, **change)
    assert (sign_in("vera"), browser.get("/api/v1/me/").status_code) == (200, 401)


def test_admins_cannot_shut_themselves_out(save, ada):
    assert save(ada, role="user", enabled=[], sign_on="oidc", password="another password").status_code == 302
    assert (sign_in("ada"), role_of(User.objects.get())) == (302, Role.ADMIN)


def test_unlocking_and_revoking(client, viewer, ada):
    assert [sign_in("vera", "guess") for _ in range(5)][-1] == 429
    assert ">locked<" in client.get("/accounts/").text
    client.post(f"/accounts/{viewer.pk}/", {"unlock": ""})
    assert sign_in("vera") == 302
    for user in (viewer, ada):
        create_token(user)
    for number in ("x", *Token.objects.values_list("pk", flat=True)):
        client.post(f"/accounts/{viewer.pk}/", {"revoke": number})
    assert Token.objects.get().user == ada


def test_the_list_is_searched_and_shows_names_as_text(client, viewer):
    User.objects.create_user("verity")
    map_user(viewer, ["<b>"], "lab")
    page = client.get("/accounts/?q=VER")
    assert [row[0].username for row in page.context["rows"]] == ["vera", "verity"]
    assert "lab: &lt;b&gt;" in page.text


def test_an_operator_cannot_promote_itself(client):
    client.force_login(olga := add_user("olga", Role.OPERATOR, None))
    form = {"name": "eve", "role": "admin", "sign_on": "local", "enabled": "on"}
    assert {client.post(f"/accounts/{path}", form).status_code for path in ("", "new/", f"{olga.pk}/")} == {403}


class TestTwoTabs:
    @pytest.fixture
    def address(self, viewer):
        return f"/accounts/{viewer.pk}/"

    @pytest.fixture
    def opened(self, client, address):
        return form_in(client.get(address).text)

    @covers("edit-account")
    def test_changes_to_different_fields_are_both_kept(self, client, address, opened, caplog):
        client.post(address, opened | {"enabled": [], "role": "user"})
        assert client.post(address, opened | {"overrides": "prod: etl"}).status_code == 302
        vera = User.objects.get(username="vera")
        assert (vera.is_active, vera.profile.role, vera.profile.overrides) == (False, "user", {"prod": ["etl"]})
        assert "(changed: overrides)" in caplog.text

    def test_a_field_that_both_changed_comes_back_with_all_that_was_typed(self, client, address, opened, command):
        command("user", "edit", "vera", "--map", "lab=theirs")
        answer = client.post(address, opened | {"overrides": "mine", "password": "another password"})
        assert (answer.status_code, "“lab=theirs”" in answer.text, sign_in("vera")) == (409, True, 302)
        client.post(address, form_in(answer.text))
        assert Profile.objects.get(user__username="vera").overrides == {"": ["mine"]}
        assert sign_in("vera", "another password") == 302

    def test_a_second_new_password_is_a_conflict(self, client, address, opened):
        client.post(address, opened | {"password": "the first one"})
        assert client.post(address, opened | {"password": "the second one"}).status_code == 409
        assert sign_in("vera", "the first one") == 302

    def test_the_input_outlasts_the_accounts_removal(self, client, address, opened, command):
        command("user", "remove", "vera")
        answer = client.post(address, opened | {"overrides": "etl"})
        assert (answer.status_code, 'action="/accounts/new/"' in answer.text) == (409, True)
        client.post("/accounts/new/", form_in(answer.text))
        assert Profile.objects.get(user__username="vera").overrides == {"": ["etl"]}

    @covers("new-account")
    def test_a_name_that_was_taken_meanwhile_comes_back_with_the_input(self, client):
        form = form_in(client.get("/accounts/new/").text) | {"name": "bob"}
        client.post("/accounts/new/", form | {"role": "viewer"})
        answer = client.post("/accounts/new/", form | {"overrides": "etl"})
        assert (answer.status_code, form_in(answer.text)["overrides"]) == (400, "etl")
        assert role_of(User.objects.get(username="bob")) == Role.VIEWER
