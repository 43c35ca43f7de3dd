"""Writes problems and changes. The caller holds the transaction, and has recorded the applications."""

from collections.abc import Mapping

from scheduler_insight.clusters.models import Poll
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.problems.changes import differences
from scheduler_insight.problems.models import Change, TrackerState
from scheduler_insight.storage.rows import BATCH

from .disk import record_disk
from .endings import new_endings
from .nodes import record_suspects
from .storms import record_storms
from .tracker import ProblemTracker
from .waits import record_waits

REMEMBERED = ("unbroken_since", "at", "clocks", "sightings", "waiting", "peers")


def record_problems(
    poll: Poll, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict], catalogue: Catalogue
) -> None:
    cluster = poll.cluster
    watch = TrackerState.objects.filter(cluster=cluster).first() or TrackerState.objects.create(
        cluster=cluster, first_at=poll.at, unbroken_since=poll.at, at=poll.at
    )
    remembered = {name: getattr(watch, name) for name in REMEMBERED}
    tracker = ProblemTracker(poll, watch)

    record_waits(tracker, snapshot, verdicts)
    endings = new_endings(cluster, before, snapshot, verdicts, catalogue)
    record_storms(tracker, endings.failures)
    record_suspects(tracker, snapshot, endings.outcomes)
    record_disk(tracker)
    tracker.save()

    if before:
        found = differences(before, snapshot)
        Change.objects.bulk_create(
            (Change(cluster=cluster, since=before.at, at=tracker.at, **each._asdict()) for each in found), BATCH
        )
    watch.save(update_fields=[name for name, value in remembered.items() if getattr(watch, name) != value])
