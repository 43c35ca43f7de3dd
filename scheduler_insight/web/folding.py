"""Like things folded into one row with a count."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.snapshot import Statement
from scheduler_insight.jobs.attempts import COLUMNS, AttemptView, attempt_views
from scheduler_insight.jobs.masking import Own, sees
from scheduler_insight.jobs.models import AllocationAttempt
from scheduler_insight.jobs.summaries import JobSummary
from scheduler_insight.jobs.view import views_of
from scheduler_insight.queries.verdicts import for_reader
from scheduler_insight.storage.intervals import moment

from .strips import Segment, between
from .tones import tone
from .window import Window

MAX_WAIT_GROUPS = 12
MAX_ATTEMPT_ROWS = 2000
MAX_ATTEMPT_GROUPS = 25


@dataclass
class AttemptGroup:
    newest: AttemptView
    first_at: datetime
    meaning: str
    tone: str
    count: int = 0
    # In the past, some counts are not known in full.
    at_least: bool = False
    nodes: dict[str, None] = field(default_factory=dict)
    # One attempt of each job.
    applications: dict[tuple[str, str], AttemptView] = field(default_factory=dict)
    segment: Segment | None = None


def wait_groups(state: ClusterState, waiting: Iterable[JobSummary], own: Own) -> list[dict[str, Any]]:
    """By cause and blocker, the largest first. The example is the oldest that the reader may see, and may be None."""
    alike: defaultdict[tuple[str, str], list[JobSummary]] = defaultdict(list)
    for job in waiting:
        alike[job.cause, job.blocker].append(job)
    groups: list[dict[str, Any]] = [
        {
            "cause": cause,
            "key": blocker if own is None else None,
            "count": len(jobs),
            "users": len({job.user for job in jobs}),
            "began": moment(min(job.since for job in jobs)),
            "example": min((job for job in jobs if sees(own, job.user)), key=lambda job: job.key, default=None),
        }
        for (cause, blocker), jobs in alike.items()
    ]

    def rank(group: dict[str, Any]) -> tuple[Any, ...]:
        oldest = (False, group["example"].key) if group["example"] else (True, 0)
        return () if own is None else oldest, -group["count"], group["began"], oldest

    groups = sorted(groups, key=rank)[:MAX_WAIT_GROUPS]
    examples = for_reader(state, views_of(state, (group["example"] for group in groups if group["example"])), own)
    by_key = {job.key: job for job in examples}
    return [group | {"example": group["example"] and by_key.get(group["example"].key)} for group in groups]


def attempt_groups(window: Window, attempts: QuerySet[AllocationAttempt]) -> list[AttemptGroup]:
    catalogue = catalogue_for(window.state.cluster)
    rows = attempts.filter(last__gte=window.start.timestamp()).order_by("-last", "pk").values(*COLUMNS)
    groups: dict[tuple[str, str, str], AttemptGroup] = {}
    for row in sorted(attempt_views(window.state, rows[:MAX_ATTEMPT_ROWS]), key=lambda row: row.last_at, reverse=True):
        if not (group := groups.get(key := (row.level, row.outcome, row.reason))):
            match = catalogue.match(Statement(families=("attempt", "wait"), text=row.text)) if row.text else None
            colour = tone(match.rule.cause) if match and match.rule.blocks else "calm"
            group = groups[key] = AttemptGroup(row, row.first_at, match.rule.meaning if match else "", colour)
        group.count += row.count
        group.at_least |= row.at_least
        group.first_at = min(group.first_at, row.first_at)
        if row.node:
            group.nodes[row.node] = None
        if row.application:
            group.applications[row.application, row.incarnation] = row
    for group in groups.values():
        group.segment = between(window, group.first_at, group.newest.last_at, group.tone, "")
    return sorted(groups.values(), key=lambda group: group.tone == "calm")[:MAX_ATTEMPT_GROUPS]
