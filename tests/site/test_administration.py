"""An admin's pages of accounts."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from scheduler_insight.accounts.identity import cluster_users, role_of
from scheduler_insight.accounts.models import Profile, Role, SignOn, Token
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user, map_user
from scheduler_insight.history.models import Cluster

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
        shown = {field.name: field.value() for field in client.get(address).context["form"]}
        form = {"role": "user", "sign_on": "local"} | {name: value for name, value in shown.items() if value} | changes
        return client.post(address, {name: value for name, value in form.items() if value})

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


@pytest.mark.parametrize("overrides", [{}, {"": []}, {"": ["a", "b"], "lab": [], "removed": ["c"]}])
def test_saving_what_is_shown_changes_nothing(save, overrides):
    bob = add_user("bob", Role.VIEWER, None, SignOn.OIDC)
    Profile.objects.filter(user=bob).update(subject="issuer 1", overrides=overrides)
    before = list(Profile.objects.order_by("pk").values()), list(User.objects.order_by("pk").values())
    assert save(bob).status_code == 302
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


@pytest.mark.parametrize("change", [{"enabled": False}, {"sign_on": "proxy"}, {"password": "another password"}])
def test_the_old_password_and_session_stop_working(save, viewer, change):
    (browser := Client()).force_login(viewer)
    save(viewer, **change)
    assert (sign_in("vera"), browser.get("/api/v1/me/").status_code) == (200, 401)


def test_admins_cannot_shut_themselves_out(save, ada):
    assert save(ada, role="user", enabled=False, sign_on="oidc", password="another password").status_code == 302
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
