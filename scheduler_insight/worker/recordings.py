"""Recording a cluster, and loading a recording as one."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import Source, SourceError
from scheduler_insight.sources.recording import Frame, RecordingError, RecordingSource, ReplaySource, read_frames
from scheduler_insight.sources.secrets import SecretFreeSource

from .logs import MAX_READ, read_one, take_turn
from .poll import explain_again, poll
from .replacing import save_in_place_of_earlier
from .sources import source_of

STATED = "stated-settings"
MIN_INTERVAL_S = 15


def capture(cluster: Cluster, count: int, every_s: float, *, with_logs: bool = False) -> Iterator[Frame]:
    """Starts from nothing, as a replay will. A frame whose reading failed is kept, with the reason as its note."""
    before, seen = None, set[tuple[str, str]]()
    with source_of(cluster) as source:
        for number in range(count):
            recorder = RecordingSource(SecretFreeSource(source), cluster.scheduler.collector.redact)
            try:
                before = cluster.scheduler.collector.collect(recorder, before, cluster.stated)
                if with_logs:
                    _capture_logs(cluster, recorder, before, seen)
            except SourceError as error:
                recorder.frame.note = str(error)
            if cluster.stated:
                recorder.frame.files[STATED] = cluster.stated
            yield recorder.frame
            if number + 1 < count:
                source.wait(every_s - (source.now() - recorder.frame.at).total_seconds())


def _capture_logs(cluster: Cluster, recorder: Source, snapshot: Snapshot, seen: set[tuple[str, str]]) -> None:
    """Of as many jobs as one turn reads."""
    reader, catalogue = cluster.log_reader, catalogue_for(cluster)
    apps = (app for app in snapshot.applications.values() if reader and reader.worth_reading(app))
    for app in sorted((app for app in apps if (app.id, app.state) not in seen), key=lambda app: app.live)[:MAX_READ]:
        seen.update([] if app.live else [(app.id, app.state)])
        read_one(cluster, recorder, snapshot, catalogue, app)


@dataclass(frozen=True)
class Replay:
    path: Path
    cluster: Cluster
    frames: int
    # The recording that had this name. See `replacing`.
    earlier: Cluster | None

    def polls(self, *, each_is_read: bool = False) -> Iterator[Poll | None]:
        """Fixes are replaced at each poll, so they are searched for only where somebody reads them."""
        for number, frame in enumerate(read_frames(self.path), 1):
            stated = frame.files.get(STATED)
            self.cluster.stated = (
                {name: str(value) for name, value in stated.items()} if isinstance(stated, dict) else {}
            )
            source = ReplaySource(frame, self.cluster.scheduler.collector.stand_in)
            result = poll(self.cluster, source, with_fixes=each_is_read or number == self.frames)
            while take_turn(self.cluster, source):
                pass
            if self.cluster.log_requests.filter(state=State.RUNNING, found__isnull=False).exists():
                explain_again(self.cluster)
            yield result


def open_replay(path: Path, name: str) -> Replay:
    """Reads the whole file before anything changes. An earlier recording of that name is set aside.

    Raises `RecordingError`, or `ValidationError` for the name.
    """
    moments, kind = [], ""
    for frame in read_frames(path):
        moments.append(frame.at)
        kind = kind or next(
            (scheduler.kind for scheduler in SCHEDULERS.values() if scheduler.collector.recognises(frame)), ""
        )
    if not kind:
        known = ", ".join(scheduler.title for scheduler in SCHEDULERS.values())
        raise RecordingError(f"{path} holds nothing from a scheduler that can be read ({known}); check the file.")
    spacing = statistics.median([(b - a).total_seconds() for a, b in pairwise(moments)] or [0])
    cluster = Cluster(
        name=name, kind=kind, recording=True, interval_s=min(max(math.ceil(spacing), MIN_INTERVAL_S), 86400)
    )
    return Replay(path, cluster, len(moments), earlier=save_in_place_of_earlier(cluster))
