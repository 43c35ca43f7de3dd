"""A password on a command line reaches no table, snapshot or new recording, and an upgrade takes it out of old ones."""

import lzma

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.sources.recording import read_frames, write_frames
from scheduler_insight.worker.recordings import capture, open_replay
from tests.support.jobs import job_of
from tests.support.recordings import RECORDINGS
from tests.upgrade.contents import rows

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
    app = job_of(cluster)
    assert (app.verdict.cause, app.verdict.facts["limit_memory_mb"]) == ("memory-limit", 1024)
    assert "(perl) 28 103 1468665856 333750" in app.diagnostics
    assert arguments_in((rows(), latest_snapshot(cluster))) == []


def test_a_new_recording_holds_no_arguments(db, scheduler, tmp_path):
    server = scheduler(list(read_frames(RECORDING))[-1])
    cluster = Cluster.objects.create(name="lab", kind="yarn", urls=[server.url])
    write_frames(file := tmp_path / "new.jsonl.xz", capture(cluster, 1, 0))
    recorded = lzma.decompress(file.read_bytes())
    assert (b"process-tree" in recorded, arguments_in(recorded)) == (True, [])
