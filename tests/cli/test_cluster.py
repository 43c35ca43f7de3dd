"""`cluster edit` and `cluster remove` lose nothing unasked, and activities can be switched."""

import io

import pytest
from django.core.management import CommandError

from scheduler_insight.cli import base
from scheduler_insight.clusters.models import Cluster
from tests.support.jobs import job_of
from tests.support.recordings import answering, body, frames

LIMITED = frames("user-limit-factor")[1]


@pytest.fixture
def paused(db):
    return Cluster.objects.create(name="lab", kind="yarn", urls=["http://127.0.0.1:1"], paused=True)


def test_an_edit_keeps_what_another_has_just_changed(command, paused, monkeypatch):
    look_up = base.live_cluster

    def overtaken(name):
        found = look_up(name)
        Cluster.objects.update(interval_s=99, options={"user_name": "ops"}, stated={"root.a.maxAMShare": "0.1"})
        return found

    monkeypatch.setattr(base, "live_cluster", overtaken)
    command("cluster", "edit", "lab", "--timeout", 5, "--set", "root.b.maxAMShare=0.2")
    assert Cluster.objects.values_list("interval_s", "options", "stated").get() == (
        99,
        {"user_name": "ops", "timeout_s": 5},
        {"root.a.maxAMShare": "0.1", "root.b.maxAMShare": "0.2"},
    )


@pytest.mark.parametrize(
    ("typed", "options", "removed"), [("\n", (), False), ("y\n", (), True), ("", ("--yes",), True)]
)
def test_a_person_is_asked_before_a_cluster_is_removed(command, paused, monkeypatch, typed, options, removed):
    terminal = io.StringIO(typed)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    if removed:
        command("cluster", "remove", "lab", *options)
    else:
        with pytest.raises(CommandError, match="Nothing was changed"):
            command("cluster", "remove", "lab")
    assert Cluster.objects.exists() != removed


@pytest.mark.parametrize(
    ("version", "choices", "armed"),
    [
        ("3.3.0", [], True),
        ("3.2.4", [], False),
        ("2.10.2", [], False),
        ("3.2.4", ["on"], True),
        ("3.4.3", ["off"], False),
        ("3.4.3", ["off", ""], True),
    ],
)
def test_activities_are_armed_from_3_3_unless_switched(command, scheduler, version, choices, armed):
    info = body(LIMITED, "/info")
    info["clusterInfo"] |= {"hadoopVersion": version, "resourceManagerVersion": version}
    server = scheduler(answering(LIMITED, "/info", info))
    command("cluster", "add", "lab", "--kind", "yarn", "--url", server.url)
    for choice in choices:
        command("cluster", "edit", "lab", "--activities", choice)
    command("poll", "lab")
    cluster = Cluster.objects.get()
    assert any("activities" in request.path for request in server.requests) == armed
    assert (job_of(cluster).cause, cluster.notices) == ("user-limit", [])


def test_only_yarn_has_activities(command):
    with pytest.raises(CommandError, match="--activities does not apply to Mesos"):
        command("cluster", "add", "m", "--kind", "mesos", "--url", "http://127.0.0.1:1", "--activities", "on")
