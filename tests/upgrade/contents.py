"""Reads every row of a database, and the API's answers about it. It runs under any release, so that they compare."""

import json
import lzma
import zlib
from pathlib import Path

import msgspec
import zstandard
from django.apps import apps
from django.core.serializers.json import DjangoJSONEncoder
from django.test import Client

from scheduler_insight.sources.recording import ReplaySource, read_frames
from scheduler_insight.worker.poll import poll

RECORDINGS = Path(__file__).resolve().parent.parent / "recordings"
# The release polls all their frames but the last, so that a later one has to go on from its snapshots.
POLLED = {
    "yarn": "yarn/3.4.3/am-exit-code",
    "gridengine": "gridengine/8.1.9/accounting-late",
    "mesos": "mesos/1.11.0/agent-lost",
}
# Django's own bookkeeping, and what speaks of running processes.
UNCOMPARED = {"auth_permission", "django_content_type", "django_session", "polling_lease", "polling_pulse"}


def rows():
    """By table and primary key, with whatever is compressed unpacked."""
    tables = {}
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table not in UNCOMPARED:
            tables[model._meta.db_table] = {
                str(row[model._meta.pk.attname]): _unpacked(row) for row in model._base_manager.values()
            }
    return tables


def _unpacked(row):
    row = {name: bytes(value) if isinstance(value, memoryview) else value for name, value in row.items()}
    if stored := row.get("snapshot"):
        row["snapshot"] = json.loads((zlib if stored[:1] == b"1" else zstandard).decompress(stored[1:]))
    packed = (name for name, value in row.items() if isinstance(value, bytes) and value[:4] == zstandard.FRAME_HEADER)
    return row | {name: zstandard.decompress(row[name]).decode() for name in packed}


def poll_the_live_clusters(which):
    """Gives the errors."""
    errors = []
    for kind, recording in POLLED.items():
        cluster = apps.get_model("history.Cluster").objects.get(name=f"live-{kind}")
        for frame in list(read_frames(RECORDINGS / recording / "frames.jsonl.xz"))[which]:
            errors.append(poll(cluster, ReplaySource(frame, cluster.scheduler.collector.stand_in)).error)
    return list(filter(None, errors))


def client_with(token):
    return Client(headers={"authorization": f"Token {token}", "host": "localhost"})


def answer(client, route):
    reply = client.get(f"/api/v1/{route}")
    assert reply.status_code == 200, f"{route}: {reply.status_code} {reply.content[:300]}"
    return reply.json()


class Encoder(DjangoJSONEncoder):
    def default(self, value):
        if hasattr(value, "isoformat"):
            return value.isoformat()
        return bytes(value).hex() if isinstance(value, bytes | memoryview) else msgspec.to_builtins(value)


def save(file, contents):
    Path(file).write_bytes(lzma.compress(json.dumps(contents, cls=Encoder).encode(), preset=1))


def load(file):
    return json.loads(lzma.decompress(Path(file).read_bytes()))


def read_again(released, into):
    """Asks what the release was asked, with its tokens."""
    old = load(released)
    found = {"rows": rows(), "answers": {}}
    for user, routes in old["answers"].items():
        client = client_with(old["tokens"][user])
        found["answers"][user] = {route: answer(client, route) for route in routes}
    found["signs_in"] = Client(headers={"host": "localhost"}).post("/login/", old["login"]).status_code == 302
    found["poll_errors"] = poll_the_live_clusters(slice(-1, None))
    save(into, found)
