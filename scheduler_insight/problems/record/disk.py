"""The problem of a disk that will soon be full. It is the whole site's, so only one cluster has it."""

from scheduler_insight.clusters import disk
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.problems.description import ProblemDescription
from scheduler_insight.problems.models import Kind

from .tracker import ProblemTracker

# It closes a little later than it opens, so that it does not flap.
OPENS_AT_DAYS, CLOSES_AT_DAYS = 14, 16
KEY = "disk"
MAKE_ROOM = "Give the database a larger disk, or set SCHEDULER_INSIGHT_KEEP_DAYS to delete old history."


def record_disk(tracker: ProblemTracker) -> None:
    if tracker.cluster.recording:
        return
    problem = tracker.open_problems(Kind.DISK).get(KEY)
    first = Cluster.objects.filter(recording=False, paused=False, error="").order_by("pk").values_list("pk").first()
    found = disk.forecast(tracker.at) if not first or first[0] >= tracker.cluster.pk else None
    days = found.days_left if found else None
    if found and days is not None and days <= (CLOSES_AT_DAYS if problem else OPENS_AT_DAYS):
        if not problem:
            (problem := tracker.new(Kind.DISK, KEY, tracker.at)).save()
        tracker.read(problem, _description(found, days), 0)
    elif problem:
        tracker.close(problem)


def _description(found: disk.Forecast, days: float) -> ProblemDescription:
    used, free, growth = (wording.memory((size or 0) / 1024**2) for size in (*found.room, found.growth_a_day))
    left = wording.counted(round(days), "day") if days >= 1 else "less than a day"
    return ProblemDescription(
        cause=Cause.DISK_LIMIT,
        title=f"Scheduler Insight's disk is full in {left}",
        summary=f"Its database holds {used} and grows by {growth} a day, with {free} free. Then polls stop.",
        fault=Fault.CONFIGURATION,
        fix=Fix(MAKE_ROOM),
    )
