import io
import re
import time
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from scheduler_insight.accounts.models import Profile
from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.sources.base import Reply
from tests.support.recordings import frames
from tests.support.services import free_port

HEALTHY = frames("healthy")[1]
pytestmark = pytest.mark.django_db


def doctor(*names):
    """Its lines, and whether it passed."""
    printed, passed = io.StringIO(), False
    with suppress(CommandError):
        call_command("doctor", *names, stdout=printed)
        passed = True
    return printed.getvalue(), passed


def cluster_at(*urls, **fields):
    Cluster.objects.create(name="lab", kind="yarn", urls=list(urls), **fields)


def test_each_manager_is_tried_and_nothing_is_stored(scheduler):
    active, standby, dead = (
        scheduler(HEALTHY).url,
        scheduler(frames("standby")[0]).url,
        f"http://127.0.0.1:{free_port()}",
    )
    cluster_at(active, standby, dead)
    said, passed = doctor("lab")
    assert f"ok    cluster lab: {active} is active" in said
    assert f"ok    cluster lab: {standby} stands by" in said
    assert f"warn  cluster lab: Cannot connect to {dead}" in said
    assert (passed, Poll.objects.count()) == (True, 0)


def test_a_cluster_that_refuses_fails_with_the_mend(scheduler):
    server = scheduler(HEALTHY)
    server.interfere = lambda handler: Reply(403)
    cluster_at(server.url)
    said, passed = doctor("lab")
    assert ("FAIL  cluster lab" in said, "--user-name" in said, passed) == (True, True, False)


def test_a_password_without_tls_is_told(scheduler, monkeypatch):
    monkeypatch.setenv("RM_PASSWORD", "hunter2")
    cluster_at(scheduler(HEALTHY).url, options={"basic_user": "ops", "password_env": "RM_PASSWORD"})
    said, passed = doctor("lab")
    assert ("warn  cluster lab: Its password travels unencrypted" in said, passed) == (True, True)


def test_missing_rights_are_told_once(scheduler):
    cluster_at(scheduler(frames("caller-without-rights")[-1]).url)
    assert doctor("lab")[0].count("yarn.admin.acl") == 1


def test_a_wrong_clock_is_told(scheduler):
    server = scheduler(HEALTHY)
    cluster_at(server.url)
    assert f"{server.url} has a clock within 5 s" in doctor("lab")[0]
    server.interfere = lambda handler: setattr(
        handler, "date_time_string", lambda: type(handler).date_time_string(handler, time.time() - 610)
    )
    assert "has a clock 10 min behind this host's; set both by NTP" in doctor("lab")[0]


def test_a_new_installation_is_told_what_to_do_next():
    said, passed = doctor()
    assert said.startswith("ok    database")
    assert all(step in said for step in ("start scheduler-insight serve", "user add", "cluster add", "TLS proxy"))
    assert not passed


def test_a_dead_broker_and_provider_fail_without_showing_the_password(settings):
    settings.CELERY_BROKER_URL = f"redis://:hunter2@127.0.0.1:{free_port()}/0"
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    said = doctor()[0]
    assert all(f"FAIL  {subject}:" in said for subject in ("broker", "beat", "workers", "sign-on"))
    assert "hunter2" not in said


def test_a_missing_name_claim_and_an_account_tied_to_nobody_are_told(settings):
    settings.OIDC_ISSUER, settings.OIDC_NAME_CLAIM = f"http://127.0.0.1:{free_port()}", ""
    Profile.objects.create(user=User.objects.create(username="otto"), role="viewer", sign_on="oidc")
    said = doctor()[0]
    assert "set SCHEDULER_INSIGHT_OIDC_NAME_CLAIM" in said and "Nobody can sign in as otto" in said


def test_a_dead_database_fails_without_showing_the_password(installation):
    installation.env["DATABASE_URL"] = f"postgres://insight:hunter2@127.0.0.1:{free_port()}/insight"
    done = installation.run("doctor", check=False)
    assert (done.returncode, done.stdout.startswith("FAIL  database: Cannot use it")) == (1, True)
    assert "hunter2" not in done.stdout + done.stderr


def test_a_misspelt_variable_is_told_and_a_sites_own_is_not(monkeypatch):
    for name in ("KEEP_DAY", "DATABASE_URL", "RM_PASSWORD", "HSTS_S", "OIDC_CLIENT_SECRET", "ADMIN_GROUPS"):
        monkeypatch.setenv(f"SCHEDULER_INSIGHT_{name}", "1")
    assert re.findall(r"warn  environment: Nothing reads (\w+); rename it if you meant (\w+)", doctor()[0]) == [
        ("SCHEDULER_INSIGHT_KEEP_DAY", "SCHEDULER_INSIGHT_KEEP_DAYS"),
        ("SCHEDULER_INSIGHT_DATABASE_URL", "DATABASE_URL"),
    ]
