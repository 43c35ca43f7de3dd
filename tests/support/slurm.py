"""The Slurm lab's recordings, whole or altered."""

from msgspec.structs import replace

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers.slurm import SCHEDULER as SLURM
from scheduler_insight.sources.recording import ReplaySource

from . import recordings

CATALOGUE = Catalogue(SLURM.texts.rules)


def named(scenario):
    return f"slurm/22.05.8/{scenario}"


def frames(scenario):
    return recordings.frames(named(scenario))


def source_of(frame):
    return ReplaySource(frame, SLURM.collector.stand_in)


def collect(*some_frames):
    snapshot = None
    for frame in some_frames:
        snapshot = SLURM.collector.collect(source_of(frame), snapshot, {})
    return snapshot


def verdicts(*some_frames):
    return explain(SLURM.wait_model(collect(*some_frames)), CATALOGUE)


def edited(frame, start, *changes):
    """With each (old, new) replaced in what the commands that begin so have printed."""

    def changed(text):
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        return text

    own = {line: replace(o, stdout=changed(o.stdout)) for line, o in frame.commands.items() if line.startswith(start)}
    return replace(frame, commands=frame.commands | own)
