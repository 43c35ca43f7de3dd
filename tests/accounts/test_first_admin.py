"""The link that makes the first admin."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from scheduler_insight.accounts import first_admin
from scheduler_insight.accounts.models import FirstAdminLink, Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.cli.management.commands import serve
from scheduler_insight.clusters.models import Cluster
from tests.support.edits import covers

PASSWORD = "a long password"


@pytest.fixture
def code(db):
    return first_admin.new_code()


@pytest.fixture
def served(command, monkeypatch, settings):
    """What `serve` prints as it starts."""
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS]
    monkeypatch.setattr(serve, "listen", lambda host, port, _: (SimpleNamespace(run=list), f"http://{host}:{port}/"))
    return lambda *options: command("serve", "--no-poll", *options)


def send(client, code, **changed):
    return client.post("/setup/", {"code": code, "name": "ada", "password": PASSWORD, "again": PASSWORD} | changed)


def test_the_printed_link_makes_an_admin_who_is_signed_in_and_led_to_add_a_cluster(client, served):
    code = re.search(r"http://127\.0\.0\.1:8000/setup/#([\w-]{43})\n", served("--host", "0.0.0.0"))[1]
    assert code not in str(FirstAdminLink.objects.values().get())
    assert send(client, code)["Location"] == "/add-cluster/"
    assert client.get("/add-cluster/").status_code == 200
    assert User.objects.get().profile.role == Role.ADMIN
    assert User.objects.get().check_password(PASSWORD)
    assert "/setup/" not in served()


def test_behind_a_proxy_the_link_has_the_public_address(served, settings):
    settings.PUBLIC_ORIGIN = "https://insight.example.com"
    assert "https://insight.example.com/setup/#" in served()


def test_with_a_cluster_already_there_it_leads_to_the_first_page(client, code):
    Cluster.objects.create(name="lab", kind="yarn")
    assert send(client, code)["Location"] == "/"


@pytest.mark.parametrize("wrong", ["", "x" * 43, "é"])
def test_a_wrong_code_makes_nobody_and_leaves_the_link_working(client, code, wrong):
    assert send(client, wrong).status_code == 400
    assert not User.objects.exists()
    assert send(client, code).status_code == 302


@pytest.mark.parametrize("slip", [{"again": "another"}, {"password": "short", "again": "short"}, {"name": "a b"}])
def test_a_slip_does_not_use_the_link_up(client, code, slip):
    answer = send(client, code, **slip)
    assert answer.status_code == 400 and "no-store" in answer["Cache-Control"]
    assert send(client, code).status_code == 302


def test_a_new_start_replaces_the_link_and_an_old_one_expires(client, code):
    newer = first_admin.new_code()
    assert send(client, code).status_code == 400
    FirstAdminLink.objects.update(expires_at=timezone.now())
    assert send(client, newer).status_code == 400
    assert not User.objects.exists()


def test_any_account_ends_the_link_for_good(client, code):
    user = add_user("vera", Role.VIEWER, None)
    assert (client.get("/setup/").status_code, send(client, code).status_code) == (410, 410)
    user.delete()
    assert send(client, code).status_code == 400
    assert not User.objects.exists()


def test_an_account_from_djangos_own_command_ends_it_too(code):
    User.objects.create_superuser("root")
    assert first_admin.make_first_admin(code, "ada", PASSWORD) is None


@pytest.mark.parametrize("setting", ["OIDC_ISSUER", "PROXY_USER_HEADER"])
def test_with_outside_sign_on_there_is_advice_and_no_link(client, code, served, settings, setting):
    setattr(settings, setting, "set")
    assert send(client, code).status_code == 410
    assert "/setup/" not in served() and "user edit NAME --role admin" in served()
    settings.ROLE_GROUPS = settings.ROLE_GROUPS | {"viewer": ["staff"]}
    assert "SCHEDULER_INSIGHT_ADMIN_GROUPS" in served() and "user edit" not in served()
    settings.ROLE_GROUPS = settings.ROLE_GROUPS | {"admin": ["ops"]}
    assert "Nobody" not in served()


@covers("first-admin")
def test_of_two_people_at_once_only_one_becomes_admin(transactional_db, monkeypatch):
    code, both = first_admin.new_code(), threading.Barrier(2, timeout=30)

    def together(*given):
        both.wait()
        return first_admin.make_first_admin(*given)

    def visit(name):
        try:
            return send(Client(), code, name=name).status_code
        finally:
            connection.close()

    monkeypatch.setattr("scheduler_insight.web.site.first_admin.make_first_admin", together)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(visit, ["ada", "bea"])) == [302, 410]
    assert User.objects.count() == 1
