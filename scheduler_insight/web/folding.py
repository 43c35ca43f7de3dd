"""Like things folded into one row with a count."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Min, QuerySet

from scheduler_insight.domain.snapshot import Statement
from scheduler_insight.history.masking import Own, owned
from scheduler_insight.history.models import AllocationAttempt, Application, Cluster
from scheduler_insight.history.queries import attempts_as_told
from scheduler_insight.polling.catalogues import catalogue_for
from scheduler_insight.polling.questions import with_verdicts

from .strips import Segment, between
from .tones import tone
from .window import Window

MOST_WAIT_GROUPS = 12
MOST_ATTEMPT_ROWS = 2000
MOST_ATTEMPT_GROUPS = 25


@dataclass
class AttemptGroup:
    newest: AllocationAttempt
    first_at: datetime
    meaning: str
    tone: str
    count: int = 0
    # In the past, some counts are not known in full.
    at_least: bool = False
    nodes: dict[str, None] = field(default_factory=dict)
    applications: dict[int, Application] = field(default_factory=dict)
    segment: Segment | None = None


def wait_groups(cluster: Cluster, waiting: QuerySet[Application], own: Own) -> list[dict[str, Any]]:
    """By cause and blocker, the largest first. The example is the oldest that the reader may see, and may be None."""
    grouped = waiting.values(why=F("told_cause"), key=F("told_blocker")).annotate(
        count=Count("pk"),
        users=Count("user", distinct=True),
        began=Min("told_since"),
        oldest=Min("pk", filter=owned(own) or None),
    )
    own_first = () if own is None else (F("oldest").asc(nulls_last=True),)
    groups: list[dict[str, Any]] = [
        dict(group) for group in grouped.order_by(*own_first, "-count", "began", "oldest")[:MOST_WAIT_GROUPS]
    ]
    rows = Application.objects.defer("diagnostics").filter(pk__in=[group["oldest"] for group in groups])
    examples = {row.pk: row for row in with_verdicts(cluster, rows, own)}
    return [
        group
        | {
            "cause": group["why"],
            "example": examples.get(group["oldest"]),
            "key": group["key"] if own is None else None,
        }
        for group in groups
    ]


def attempt_groups(window: Window, attempts: QuerySet[AllocationAttempt]) -> list[AttemptGroup]:
    catalogue = catalogue_for(window.cluster)
    rows = attempts.filter(last_at__gte=window.start).select_related("node", "application")
    rows = rows.defer("application__verdict", "application__diagnostics", "application__ending")
    groups: dict[tuple[str, str, str], AttemptGroup] = {}
    told = attempts_as_told(window.cluster, rows.order_by("-last_at", "pk")[:MOST_ATTEMPT_ROWS])
    for row in sorted(told, key=lambda row: row.last_at, reverse=True):
        if not (group := groups.get(key := (row.level, row.outcome, row.reason))):
            match = catalogue.match(Statement(families=("attempt", "wait"), text=row.text)) if row.text else None
            colour = tone(match.rule.cause) if match and match.rule.blocks else "calm"
            group = groups[key] = AttemptGroup(row, row.first_at, match.rule.meaning if match else "", colour)
        group.count += row.count
        group.at_least |= hasattr(row, "at_least")
        group.first_at = min(group.first_at, row.first_at)
        if row.node:
            group.nodes[row.node.scheduler_id] = None
        if row.application:
            group.applications[row.application.pk] = row.application
    for group in groups.values():
        group.segment = between(window, group.first_at, group.newest.last_at, group.tone, "")
    return sorted(groups.values(), key=lambda group: group.tone == "calm")[:MOST_ATTEMPT_GROUPS]
