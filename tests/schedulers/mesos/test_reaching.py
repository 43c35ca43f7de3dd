"""Real HTTP on loopback: a change of leader, authentication, bad answers and secrets."""

import base64
import json
import ssl

import pytest
import trustme
from django.apps import apps

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.schedulers.mesos.recorded import SHAPES
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.sources.recording import read_frames
from scheduler_insight.sources.secrets import first_line_without_values
from scheduler_insight.worker.poll import poll_now
from tests.support.jobs import jobs_of
from tests.support.masters import MESOS, STATE, altered, collect, frames

FOLLOWER, LEADER, LEADERLESS = frames("standby")
pytestmark = pytest.mark.django_db


def cluster_at(*servers, **options):
    return Cluster.objects.create(name="lab", kind="mesos", urls=[server.url for server in servers], options=options)


def test_polls_follow_the_leader(scheduler):
    one, other = scheduler(FOLLOWER), scheduler(LEADER)
    cluster = cluster_at(one, other)
    assert [poll_now(cluster).endpoint for _ in range(2)] == [other.url] * 2
    assert (len(one.requests), len(other.requests)) == (1, 10)
    one.frame, other.frame = LEADER, FOLLOWER
    assert poll_now(cluster).endpoint == one.url


@pytest.mark.parametrize(
    ("reply", "trouble", "words"),
    [
        (FOLLOWER.replies[STATE], "standby", "names master1.lab:5050"),
        (LEADERLESS.replies[STATE], "standby", "no elected leader"),
        (altered(LEADER, STATE, lambda s: s.update(leader="master@b:5050")).replies[STATE], "standby", "names b:5050"),
        (frames("unauthenticated")[0].replies[STATE], "not-authorised", "--basic-user"),
        (Reply(404), "not-found", "a Mesos master's"),
        (Reply(200, "text/html", "<html>Sign in"), "unreadable", "not a Mesos master's"),
        (Reply(200, JSON, '{"version": "1.11.0", "frameworks": []}'), "unreadable", "not an agent"),
        (Reply(200, JSON, LEADER.replies[STATE].body[:2000]), "unreadable", "not a Mesos master's"),
        (None, "unreachable", "Cannot connect"),
    ],
)
def test_a_bad_answer_is_named_and_changes_nothing(scheduler, reply, trouble, words):
    server = scheduler(LEADER)
    cluster = cluster_at(server)
    good, stored = poll_now(cluster), [job.stored for job in jobs_of(cluster)]
    server.interfere = lambda handler: reply or True
    bad = poll_now(cluster)
    assert (bad.trouble, words in bad.error) == (trouble, True), bad.error
    assert (cluster.latest, [job.stored for job in jobs_of(cluster)]) == (good, stored)


def test_basic_auth_and_a_private_ca_cover_every_call(scheduler, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("MESOS_PASSWORD", "sesame")
    server, wanted = scheduler(LEADER, tls=context), f"Basic {base64.b64encode(b'ops:sesame').decode()}"
    server.interfere = lambda handler: None if handler.headers["Authorization"] == wanted else Reply(401)
    cluster = cluster_at(server, basic_user="ops", password_env="MESOS_PASSWORD", ca_file=str(tmp_path / "ca.pem"))
    assert (poll_now(cluster).ok, cluster.notices) == (True, [])
    posts = [(call.path, call.headers["Content-Type"]) for call in server.requests if call.command == "POST"]
    assert posts == [("/api/v1", JSON)]
    assert len(server.requests) <= MESOS.collector.call_budget


@pytest.mark.parametrize("frame", [frames("secrets")[0], LEADER], ids=["secrets", "standby"])
def test_no_secret_reaches_the_database_a_log_or_a_recording(scheduler, command, tmp_path, caplog, frame):
    assert "CANARY" in frame.replies[STATE].body
    caplog.set_level("DEBUG")
    printed = command("cluster", "add", "lab", "--kind", "mesos", "--url", scheduler(frame).url)
    assert "leads: Mesos 1.11.0, 1 agent and 1 framework" in printed
    printed += command("poll", "lab") + command("record", "lab", tmp_path / "new.jsonl", "--frames", 1)
    rows = [list(model.objects.values()) for model in apps.get_models()]
    snapshot = latest_snapshot(Cluster.objects.get())
    assert "CANARY" not in f"{printed} {rows} {snapshot} {caplog.text} {(tmp_path / 'new.jsonl').read_text()}"
    again = collect(*read_frames(tmp_path / "new.jsonl"))
    assert (again.nodes, again.queues, again.sharing) == (snapshot.nodes, snapshot.queues, snapshot.sharing)
    assert again.applications.keys() == snapshot.applications.keys()


def test_a_recording_keeps_all_that_explains_an_ending():
    frame = frames("task-endings")[1]
    whole = collect(frame)
    frame.replies = {
        path: MESOS.collector.redact.reply(path, reply) for path, reply in frame.replies.items() if path in SHAPES
    }
    assert collect(frame) == whole
    assert "container_status" not in json.dumps([reply.body for reply in frame.replies.values()])


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Failed to run 'docker -H unix:///d.sock run -e 'A B' img CANARY': no", "Failed to run 'docker -H unix:///"),
        ("Failed to fetch 'https://me:CANARY@files.example/CANARY?t=CANARY'", "'https://files.example'"),
        ("Health check 'mysql -p CANARY' failed with TOKEN=CANARY", "Health check '…' failed with TOKEN=…"),
        ("Memory limit exceeded: Requested: 288MB\nCANARY", "Requested: 288MB"),
    ],
)
def test_a_status_message_loses_what_it_quotes(message, kept):
    assert "CANARY" not in first_line_without_values(message)
    assert kept.removesuffix("/") in first_line_without_values(message)
