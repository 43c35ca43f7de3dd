"""The Grid Engine lab's recordings, whole or altered."""

import json

from msgspec.structs import replace

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from scheduler_insight.schedulers.gridengine import qmaster
from scheduler_insight.sources.base import Output
from scheduler_insight.sources.recording import ReplaySource

from . import recordings

LISTING, DETAILS = " ".join(qmaster.LISTING), " ".join(qmaster.DETAILS)
CATALOGUE = Catalogue(GRID_ENGINE.texts.rules)


def named(scenario):
    return f"gridengine/8.1.9/{scenario}"


def frames(scenario):
    return recordings.frames(named(scenario))


def expected(scenario):
    return json.loads(recordings.path_of(named(scenario)).with_name("truth.json").read_text())["expect"]


def the_wait(scenario):
    """The frame and the id of the scenario's last wait."""
    case = [case for case in expected(scenario) if case["state"] == "waiting"][-1]
    return frames(scenario)[case["frame"]], case["id"]


def collect(*some_frames):
    snapshot = None
    for frame in some_frames:
        snapshot = GRID_ENGINE.collector.collect(ReplaySource(frame, GRID_ENGINE.collector.stand_in), snapshot, {})
    return snapshot


def verdicts(*some_frames):
    snapshot = collect(*some_frames)
    return explain(GRID_ENGINE.wait_model(snapshot), CATALOGUE)


def printing(frame, command, stdout="", exit=0, stderr=""):
    return replace(frame, commands={**frame.commands, command: Output(exit, stdout, stderr)})


def edited(frame, command, old, new):
    assert old in frame.commands[command].stdout
    return printing(frame, command, frame.commands[command].stdout.replace(old, new))


def record(job=7, task=0, owner="alice", submitted=1000, start=1010, end=1070, failed=0, status=0, **more):
    """A line of the accounting file."""
    rest = {"cpu": 30, "slots": 1, "category": "NONE", "part": "NONE", "vmem": 0, "name": "align", "extra": ""} | more
    times = f"{submitted}:{start}:{end}:{failed}:{status}:{end - start}"
    return (
        f"all.q:node01:users:{owner}:{rest['name']}:{job}:sge:0:{times}{':0' * 17}:NONE:dept:NONE:"
        f"{rest['slots']}:{task}:{rest['cpu']}:0:0:"
        f"{rest['category']}:0.000000:{rest['part']}:{rest['vmem']}:0:0{rest['extra']}\n"
    )
