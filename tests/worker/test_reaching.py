"""Real HTTP on loopback: failover, authentication, and every kind of bad answer."""

import base64
import gzip
import socket
import ssl
import time

import pytest
import trustme

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.worker.poll import poll_now
from tests.support.jobs import job_of, jobs_of, present
from tests.support.recordings import frames

HEALTHY = frames("healthy")[1]
STANDBY = frames("standby")[0]
pytestmark = pytest.mark.django_db


def cluster_at(*urls, **options):
    return Cluster.objects.create(name="lab", kind="yarn", urls=list(urls), options=options)


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


def raw(*headers, chunks=(), pause=0):
    def answer(handler):
        handler.wfile.write("\r\n".join(["HTTP/1.0 200 OK", *headers, "", ""]).encode())
        for chunk in chunks:
            handler.wfile.write(chunk)
            time.sleep(pause)
        return True

    return answer


BAD_ANSWERS = {
    "401": (lambda _: Reply(401, "text/html", "<html>"), "not-authorised", "--user-name"),
    "kerberos": (lambda _: Reply(401, headers={"WWW-Authenticate": "Negotiate"}), "not-authorised", "Kerberos"),
    "404": (lambda _: Reply(404, "text/html", "<html>"), "not-found", "web address"),
    "502": (lambda _: Reply(502, "text/html", "<html>Bad gateway"), "unreadable", "error 502"),
    "login page": (lambda _: Reply(200, "text/html", "<html>Sign in"), "unreadable", "an HTML page instead of JSON"),
    "redirect": (
        lambda _: Reply(302, headers={"Location": "http://127.0.0.1:1/sso?ticket=x"}),
        "not-found",
        "redirect to http://127.0.0.1:1;",
    ),
    "turned standby": (lambda _: Reply(200, "text/plain", "There is no active RM right now."), "standby", "standby"),
    "truncated": (lambda _: Reply(200, JSON, '{"apps":{"app":[{"id"'), "unreadable", "cut short"),
    "other JSON": (lambda _: Reply(200, JSON, '{"status":"ok"}'), "unreadable", "not a ResourceManager's"),
    "nested": (lambda _: Reply(200, JSON, "[" * 100_000), "unreadable", "malformed"),
    "broken off": (raw("Content-Length: 999", chunks=[b"{"]), "unreadable", "broke off"),
    "endless": (raw(chunks=[b" "] * 200, pause=0.05), "too-slow", "--timeout"),
    "stalled": (raw(chunks=[b" "], pause=3), "too-slow", "--timeout"),
    "huge": (raw(chunks=[b" " * 2**20] * 3), "too-large", "--max-reply-mb"),
    "huge once unpacked": (
        raw("Content-Encoding: gzip", chunks=[gzip.compress(b" " * 2**23)]),
        "too-large",
        "--max-reply-mb",
    ),
}


@pytest.mark.parametrize(("answer", "trouble", "says"), BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_a_bad_answer_gives_one_sentence_and_the_last_good_state_stays(scheduler, answer, trouble, says):
    server = scheduler(HEALTHY)
    cluster = cluster_at(server.url, max_reply_mb=1)
    good = poll_now(cluster)
    cluster.options["timeout_s"] = 1 if trouble == "too-slow" else 30
    server.interfere = lambda handler: answer(handler) if "/apps?" in handler.path else None

    failed = poll_now(cluster)

    assert (failed.ok, failed.trouble) == (False, trouble)
    assert says in failed.error
    assert ". " not in failed.error
    cluster.refresh_from_db()
    assert (cluster.latest, cluster.error, present(cluster).stale) == (good, failed.error, True)
    assert [app.state for app in jobs_of(cluster)] == ["running", "running"]


def test_a_closed_port_is_named():
    url = closed_port()
    assert poll_now(cluster_at(url)).error.startswith(f"Cannot connect to {url} (connection refused)")


def test_the_active_manager_is_found_and_then_asked_first(scheduler):
    standby, active = scheduler(STANDBY), scheduler(HEALTHY)
    cluster = cluster_at(closed_port(), standby.url, active.url)
    assert [poll_now(cluster).endpoint for _ in range(2)] == [active.url] * 2
    assert len(standby.requests) == 1
    standby.frame, active.frame = HEALTHY, STANDBY
    assert poll_now(cluster).endpoint == standby.url


def test_only_standbys_are_said_to_be_so(scheduler):
    assert poll_now(cluster_at(scheduler(STANDBY).url, scheduler(STANDBY).url)).error.startswith(
        "All 2 ResourceManagers are standby"
    )


def test_a_detail_that_stalls_costs_neither_the_poll_nor_another_detail(scheduler):
    server = scheduler(frames("user-limit-factor")[1])
    stall = raw(chunks=[b" "], pause=1)
    server.interfere = lambda handler: stall(handler) if handler.path.startswith("/conf") else None
    cluster = cluster_at(server.url, timeout_s=0.5)
    assert poll_now(cluster).ok
    assert [notice.partition(":")[0] for notice in cluster.notices] == ["Could not read the ResourceManager's settings"]
    assert job_of(cluster).verdict.basis == "reported"
    assert job_of(cluster).cause == "user-limit"


@pytest.mark.parametrize("saved_as", ["pä ss", "pä ss\n", "\ufeffpä ss\r\n"])
def test_every_call_carries_the_user_name_and_basic_credentials(scheduler, tmp_path, saved_as):
    (file := tmp_path / "password").write_bytes(saved_as.encode())
    server = scheduler(HEALTHY)
    assert poll_now(cluster_at(server.url, user_name="a&b", basic_user="ops", password_file=str(file))).ok
    assert {request.headers["Authorization"] for request in server.requests} == {
        "Basic " + base64.b64encode("ops:pä ss".encode()).decode()
    }
    assert all(request.path.endswith("user.name=a%26b") for request in server.requests)


def test_a_missing_password_variable_is_named(scheduler):
    assert (
        "variable RM_PASSWORD"
        in poll_now(cluster_at(scheduler(HEALTHY).url, basic_user="ops", password_env="RM_PASSWORD")).error
    )


def test_a_private_ca_is_trusted_only_when_given(scheduler, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    cluster = cluster_at(scheduler(HEALTHY, tls=context).url)
    assert "--ca-file" in poll_now(cluster).error
    cluster.options = {"ca_file": str(tmp_path / "ca.pem")}
    assert poll_now(cluster).ok
