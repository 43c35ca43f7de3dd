"""A password on a command line reaches no table, snapshot or new recording, and an upgrade takes it out of old ones."""

import importlib
import lzma
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.jobs.verdicts import verdict_of
from scheduler_insight.polling import poll
from scheduler_insight.polling.recordings import capture, open_replay
from scheduler_insight.sources.recording import read_frames, write_frames
from tests.support.recordings import RECORDINGS
from tests.support.tables import every_row

RECORDING = RECORDINGS / "inputs" / "yarn-command-line-kept.jsonl.xz"
ARGUMENTS = ("hunter2", "master.sh")


def replayed(name):
    replay = open_replay(RECORDING, name)
    list(replay.polls())
    return replay.cluster


def arguments_in(thing):
    return [argument for argument in ARGUMENTS if argument in repr(thing)]


def test_a_poll_stores_the_verdict_and_no_arguments(db):
    cluster = replayed("lab")
    app = cluster.applications.get()
    assert (verdict_of(app).cause, verdict_of(app).facts["limit_memory_mb"]) == ("memory-limit", 1024)
    assert "(perl) 28 103 1468665856 333750" in app.diagnostics
    assert arguments_in((every_row(), latest_snapshot(cluster))) == []


def test_a_new_recording_holds_no_arguments(db, scheduler, tmp_path):
    server = scheduler(list(read_frames(RECORDING))[-1])
    cluster = Cluster.objects.create(name="lab", kind="yarn", urls=[server.url])
    write_frames(file := tmp_path / "new.jsonl.xz", capture(cluster, 1, 0))
    recorded = lzma.decompress(file.read_bytes())
    assert (b"process-tree" in recorded, arguments_in(recorded)) == (True, [])


def test_the_migration_leaves_what_a_poll_would_store_today(transactional_db, monkeypatch):
    clean = replayed("clean")
    monkeypatch.setattr(poll, "SecretFreeSource", lambda source: source)
    old = replayed("old")
    assert arguments_in(latest_snapshot(old)) == arguments_in(every_row()) == list(ARGUMENTS)

    migration = importlib.import_module("scheduler_insight.clusters.migrations.0008_remove_secrets")
    migration.remove_secrets(apps, SimpleNamespace(connection=connection))
    assert arguments_in(every_row()) == []
    assert latest_snapshot(old) == latest_snapshot(clean)
    assert old.applications.get().diagnostics == clean.applications.get().diagnostics
