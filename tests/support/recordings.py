"""The lab's recordings, whole or altered."""

import json
from pathlib import Path

from msgspec.structs import replace

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.sources.recording import ReplaySource, read_frames
from scheduler_insight.worker.poll import poll
from scheduler_insight.worker.recordings import open_replay
from tests.support.jobs import jobs_of

RECORDINGS = Path(__file__).parent.parent / "recordings"
API = "/ws/v1/cluster"
YARN = SCHEDULERS["yarn"]
CATALOGUE = Catalogue(YARN.texts.rules)


def path_of(name):
    return RECORDINGS / (name if "/" in name else f"yarn/3.4.3/{name}") / "frames.jsonl.xz"


def frames(name):
    return list(read_frames(path_of(name)))


def load(name, last_frame=None, as_name="lab"):
    """The recording as a cluster in the database, up to and including a frame."""
    replay = open_replay(path_of(name), as_name)
    for number, _ in enumerate(replay.polls(each_is_read=last_frame is not None)):
        if number == last_frame:
            break
    return replay.cluster


def poll_frame(cluster, frame):
    return poll(cluster, ReplaySource(frame, cluster.scheduler.collector.stand_in))


def collect(*some_frames, stated=None):
    """The snapshot after these YARN frames, with no database."""
    snapshot = None
    for frame in some_frames:
        snapshot = YARN.collector.collect(ReplaySource(frame, YARN.collector.stand_in), snapshot, stated or {})
    return snapshot


def snapshot_of(name, frame):
    return collect(*frames(name)[: frame + 1])


def verdicts_of(snapshot):
    """By the application's sequence number."""
    found = explain(YARN.wait_model(snapshot), CATALOGUE)
    return {int(id_.rpartition("_")[2]): verdict for id_, verdict in found.items()}


def numbered(things, number):
    """From a cluster or a snapshot, the application with this sequence number."""
    if isinstance(things, Snapshot):
        return next(app for id_, app in things.applications.items() if id_.endswith(f"_{number:04}"))
    return next(job for job in jobs_of(things) if job.scheduler_id.endswith(f"_{number:04}"))


def body(frame, path):
    return json.loads(frame.replies[API + path].body)


def answering(frame, path, payload, status=200, content_type=JSON):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return replace(frame, replies={**frame.replies, API + path: Reply(status, content_type, text)})


def with_app(frame, number, **fields):
    """The frame with fields of one listed application changed."""
    listing = body(frame, "/apps")
    next(app for app in listing["apps"]["app"] if app["id"].endswith(f"_{number:04}")).update(fields)
    return answering(frame, "/apps", listing)
