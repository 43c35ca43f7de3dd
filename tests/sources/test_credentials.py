"""Cluster credentials go to the cluster, and nowhere else."""

import base64
import html
import json
from urllib.parse import quote

import pytest
from django.core.management import CommandError

from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.worker.poll import poll_now
from tests.support.jobs import jobs_of
from tests.support.recordings import frames

HEALTHY = frames("healthy")[1]
PASSWORD, COOKIE = 'corr"ect-hörse-battery', "u=ops&s=signature-of-the-session"
BASIC = base64.b64encode(f"ops:{PASSWORD}".encode()).decode()
TRACES = ("horse", "hörse", "rse-battery", BASIC[:20], "signature-of")
pytestmark = pytest.mark.django_db


@pytest.fixture
def add(command, monkeypatch):
    monkeypatch.setenv("RM_PASSWORD", PASSWORD)
    login = ("--basic-user", "ops", "--password-env", "RM_PASSWORD")
    return lambda url, kind="yarn": command("cluster", "add", "lab", "--kind", kind, "--url", url, *login)


def echo(status, type_):
    def answer(handler):
        said = f"{handler.headers} password={PASSWORD} {html.escape(PASSWORD)} {quote(PASSWORD)} {COOKIE}"
        body = json.dumps({"clusterInfo": {"hadoopVersion": said}}) if type_ == JSON else f"<pre>{said}"
        headers = {"Set-Cookie": f'hadoop.auth="{COOKIE}"; Path=/', "Location": f"http://{BASIC}.invalid/"}
        return Reply(status, type_, body, headers) if "/info" in handler.path else None

    return answer


@pytest.mark.parametrize(("status", "type_"), [(200, JSON), (200, "text/html"), (302, "text/html"), (500, "text/html")])
def test_a_server_that_repeats_them_gets_them_into_no_page_log_recording_or_error(
    scheduler, add, command, reader, caplog, tmp_path, status, type_
):
    caplog.set_level("DEBUG")
    server = scheduler(HEALTHY)
    server.interfere = echo(status, type_)
    seen = [add(server.url)]
    for call in (["poll", "lab"], ["record", "lab", tmp_path / "lab.jsonl"], ["doctor", "lab"], ["cluster", "list"]):
        try:
            seen.append(command(*call))
        except CommandError as error:
            seen.append(str(error))
    seen += [
        reader.get(f"{root}/clusters/lab/{page}").text
        for root, page in [("", ""), ("", "health/"), ("/api/v1", ""), ("/api/v1", "polls/")]
    ]
    seen += [
        caplog.text,
        (tmp_path / "lab.jsonl").read_text(),
        str([*Cluster.objects.values(), *Poll.objects.values()]),
    ]

    assert server.requests[0].headers["Authorization"] == f"Basic {BASIC}"
    assert "[hidden]" in "".join(seen)
    assert [trace for trace in TRACES if trace in "".join(seen)] == []


@pytest.mark.parametrize("kind", ["yarn", "mesos"])
@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_redirect_is_followed(scheduler, add, status, kind):
    server, other = scheduler(HEALTHY), scheduler(HEALTHY)
    server.interfere = lambda handler: Reply(status, headers={"Location": other.url + handler.path})
    add(server.url, kind)
    assert not poll_now(Cluster.objects.get()).ok
    assert (bool(server.requests), other.requests) == (True, [])


def test_a_proxy_in_the_environment_gets_nothing(scheduler, add, monkeypatch):
    server, proxy = scheduler(HEALTHY), scheduler(HEALTHY)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert "is active" in add(server.url)
    assert proxy.requests == []


def test_a_short_password_that_is_also_a_name_leaves_the_data_alone(scheduler, add, monkeypatch):
    monkeypatch.setenv("RM_PASSWORD", "root")
    add(scheduler(HEALTHY).url)
    assert poll_now(cluster := Cluster.objects.get()).ok
    assert all(app.queue.startswith("root.") for app in jobs_of(cluster)) and cluster.jobs.exists()
