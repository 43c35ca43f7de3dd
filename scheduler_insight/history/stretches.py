"""Lists of applications that cost the same however long the history is.

A list is all live applications and one stretch of the ended ones, which is read newest first along a single index.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import BooleanField, Case, Q, QuerySet, When

from scheduler_insight.domain.causes import LIVE_STATES

from .models import Application, Cluster
from .told import IS_LIVE, unsettled_keys, with_told

MOST_ENDED = 500
MOST_EXAMINED = 20_000
EPOCH = datetime.fromtimestamp(0, UTC)
TICK = timedelta(microseconds=1)
MARK = re.compile(r"(-?[0-9]{1,17})-([0-9]{1,18})")


class Mark(NamedTuple):
    """Where a stretch stopped."""

    since: datetime
    pk: int

    @property
    def token(self) -> str:
        return f"{(self.since - EPOCH) // TICK}-{self.pk}"


def read_mark(text: str) -> Mark | None:
    found = MARK.fullmatch(text)
    return Mark(EPOCH + int(found[1]) * TICK, int(found[2])) if found and int(found[1]) > -(10**16) else None


@dataclass(frozen=True)
class Selection:
    condition: Q
    # The part of it that one index of ended applications serves. None where no ended one can match.
    indexed: Q | None


@dataclass(frozen=True)
class Stretch:
    rows: QuerySet[Application]
    # None if it reaches back to the start of the history.
    older: Mark | None


def ended(cluster: Cluster, selection: Selection, after: Mark | None, most: int) -> tuple[list[int], Mark | None]:
    """The keys of the latest matches, and where to go on if there may be more."""
    if selection.indexed is None:
        return [], None
    rows = cluster.applications.filter(selection.indexed).exclude(state__in=LIVE_STATES)
    if cluster.at:
        rows = rows.filter(since__lte=cluster.at)
    if after:
        rows = rows.filter(Q(since__lt=after.since) | Q(pk__lt=after.pk), since__lte=after.since)
    # The condition is selected and not filtered by, so that it can neither change the index nor prolong the scan.
    matches = Case(When(selection.condition & ~IS_LIVE, True), default=False, output_field=BooleanField())
    tested = with_told(cluster, rows).order_by("-since", "-pk").values_list("pk", matches)
    examined: list[tuple[int, bool]] = []
    for reach in (most + 1, max(3 * most, MOST_EXAMINED // 10), MOST_EXAMINED + 1):
        examined += tested[len(examined) : min(reach, MOST_EXAMINED + 1)]
        if len(examined) < reach or sum(match for _, match in examined) > most:
            break
    keys = [key for key, match in examined[:MOST_EXAMINED] if match]
    if len(keys) <= most and len(examined) <= MOST_EXAMINED:
        return keys, None
    last = keys[most - 1] if len(keys) > most else examined[MOST_EXAMINED - 1][0]
    return keys[:most], next((Mark(*row) for row in rows.filter(pk=last).values_list("since", "pk")), None)


def among(cluster: Cluster, keys: Iterable[int], *, with_live: bool = False) -> QuerySet[Application]:
    """By key alone: with the cluster in the condition, a database may walk one of its indexes from end to end."""
    rows = Application.objects.filter(pk__in=list(keys))
    if with_live:
        rows = Application.objects.filter(pk__among=unsettled_keys(cluster).union(rows.values("pk"), all=True))
    return with_told(cluster, rows)


def stretch(cluster: Cluster, selection: Selection, after: Mark | None = None) -> Stretch:
    """The first one has the live applications too."""
    keys, older = ended(cluster, selection, after, MOST_ENDED)
    return Stretch(among(cluster, keys, with_live=not after).filter(selection.condition), older)
