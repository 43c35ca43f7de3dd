"""Recordings of a Mesos master, whole or altered, and read with no database."""

import json
from datetime import timedelta

from msgspec.structs import replace

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.sources.recording import ReplaySource

from . import recordings

MESOS = SCHEDULERS["mesos"]
CATALOGUE = Catalogue(MESOS.texts.rules)
STATE, ROLES, METRICS, TASKS = "/master/state", "/master/roles", "/metrics/snapshot", "POST /api/v1 GET_TASKS"


def frames(name):
    return recordings.frames(f"mesos/1.11.0/{name}")


def load(name, last_frame=None):
    return recordings.load(f"mesos/1.11.0/{name}", last_frame)


def collect(*some_frames, before=None):
    for frame in some_frames:
        before = MESOS.collector.collect(ReplaySource(frame, lambda frame, path: Reply(404)), before, {})
    return before


def named(things, name):
    """From a snapshot, the framework of that name or the task of that id. From a payload's list, the same."""
    if isinstance(things, list):
        return next(thing for thing in things if name in (thing.get("name"), thing.get("hostname")))
    return next(app for app in things.applications.values() if (app.id.partition("/")[2] or app.name) == name)


def verdict_on(snapshot, name):
    return explain(MESOS.wait_model(snapshot), CATALOGUE)[named(snapshot, name).id]


def altered(frame, path, change):
    """`change` alters the payload in place."""
    payload = json.loads(frame.replies[path].body)
    change(payload)
    return answering(frame, path, Reply(200, JSON, json.dumps(payload)))


def answering(frame, path, reply):
    return replace(frame, replies={**frame.replies, path: reply})


def later(frame, seconds):
    return replace(frame, at=frame.at + timedelta(seconds=seconds))
