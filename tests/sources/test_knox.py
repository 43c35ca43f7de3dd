"""A stand-in for Knox, written from its service definitions, before a recorded ResourceManager."""

import json
import secrets

import pytest
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.sources.base import Reply
from scheduler_insight.worker.poll import poll_now
from tests.support.jobs import job_of
from tests.support.recordings import YARN, frames

FRAME = frames("user-limit-factor")[1]
pytestmark = pytest.mark.django_db


@pytest.fixture
def knox(scheduler, command, monkeypatch):
    monkeypatch.setenv("KNOX_PASSWORD", "guest-password")

    def start(typed, *, rewrites):
        def answer(handler):
            service, _, rest = handler.path.removeprefix("/gateway/cluster/").partition("/")
            if handler.headers["Authorization"] != "Basic Z3Vlc3Q6Z3Vlc3QtcGFzc3dvcmQ=":
                return Reply(401)
            if service == "resourcemanager" and not rest.startswith("v1/cluster"):
                return Reply(404)
            path = f"/ws/{rest}" if service == "resourcemanager" else f"/{rest}"
            reply = FRAME.replies.get(path) or YARN.collector.stand_in(FRAME, path)
            if not (rewrites and path.endswith("/nodes")):
                return reply
            listing = json.loads(reply.body)
            for node in listing["nodes"]["node"]:
                if service == "resourcemanager":
                    node.update(id=secrets.token_urlsafe(), nodeHostName="", nodeHTTPAddress="")
                else:
                    node["nodeHTTPAddress"] = f"{server.url}/gateway/cluster/yarnuiv2/node?host={node['nodeHostName']}"
            return replace(reply, body=json.dumps(listing))

        server = scheduler(FRAME)
        server.interfere = answer
        login = ("--basic-user", "guest", "--password-env", "KNOX_PASSWORD")
        command("cluster", "add", "lab", "--kind", "yarn", "--url", f"{server.url}/gateway/cluster/{typed}", *login)
        return Cluster.objects.get()

    return start


@pytest.mark.parametrize(
    ("typed", "rewrites"),
    [
        ("yarnuiv2", True),
        ("yarnuiv2/redirect#/cluster-overview", True),
        ("resourcemanager", False),
        ("resourcemanager/v1/cluster/info", False),
    ],
)
def test_the_verdict_is_the_same_through_knox(knox, typed, rewrites):
    cluster = knox(typed, rewrites=rewrites)
    assert cluster.urls[0].endswith("/gateway/cluster/" + typed.partition("/")[0])
    assert poll_now(cluster).ok
    assert (job_of(cluster).cause, cluster.notices) == ("user-limit", [])


def test_scrambled_nodes_are_refused_with_the_address_that_works(knox):
    cluster = knox("resourcemanager", rewrites=True)
    assert "/gateway/cluster/yarnuiv2, or" in poll_now(cluster).error
    assert not cluster.nodes.exists()
