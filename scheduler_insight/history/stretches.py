"""Lists of applications that cost the same however long the history is.

A list is all live applications and one stretch of the ended ones, which is read newest first along one index
of the stored applications and one of the imported records.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import BooleanField, Case, F, Q, QuerySet, When

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import LIVE_STATES

from .imported import FIRST_KEY, rows_of
from .imported_filters import imported, translated
from .listed import Listed
from .models import Application, Cluster
from .models.receipts import STANDS_FOR_A_JOB
from .told import IS_LIVE, unsettled_keys, with_told

MOST_ENDED = 500
MOST_EXAMINED = 20_000
EPOCH = datetime.fromtimestamp(0, UTC)
TICK = timedelta(microseconds=1)
MARK = regex.compile(r"(-?[0-9]{1,17})-([0-9]{1,18})")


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
    rows: Listed
    # None if it reaches back to the start of the history.
    older: Mark | None


class Scan(NamedTuple):
    """Of one table, the newest first."""

    keys: list[int]
    # The last row that was looked at, if there are more and too few matched.
    gave_up_at: int | None


def ended(cluster: Cluster, selection: Selection, after: Mark | None, most: int) -> tuple[list[int], Mark | None]:
    """The keys of the latest matches, and where to go on if there may be more."""
    if selection.indexed is None:
        return [], None
    stored = cluster.applications.filter(selection.indexed).exclude(state__in=LIVE_STATES)
    stored = with_told(cluster, stored.filter(since__lte=cluster.at) if cluster.at else stored)
    records = imported(cluster, selection.indexed)
    if after:
        stored = stored.filter(Q(since__lt=after.since) | Q(pk__lt=after.pk), since__lte=after.since)
        at = after.since.timestamp()
        records = records.filter(Q(at__lt=at) | Q(pk__lt=after.pk - FIRST_KEY), at__lte=at)
    scans = [_scan(stored.order_by("-since", "-pk").values_list("pk"), selection.condition & ~IS_LIVE, most)]
    if cluster.scheduler.accounting:
        keyed = records.order_by("-at", "-pk").values_list(F("pk") + FIRST_KEY)
        scans.append(_scan(keyed, translated(cluster, selection.condition) & STANDS_FOR_A_JOB, most))
    return _merged([scan for scan in scans if scan.keys or scan.gave_up_at], most)


def _scan(keys: QuerySet[Any], condition: Q, most: int) -> Scan:
    # The condition is selected and not filtered by, so that it can neither change the index nor prolong the scan.
    tested = keys.annotate(matches=Case(When(condition, True), default=False, output_field=BooleanField()))
    examined: list[tuple[int, bool]] = []
    for reach in (most + 1, max(3 * most, MOST_EXAMINED // 10), MOST_EXAMINED + 1):
        examined += tested[len(examined) : min(reach, MOST_EXAMINED + 1)]
        if len(examined) < reach or sum(match for _, match in examined) > most:
            break
    found = [key for key, match in examined[:MOST_EXAMINED] if match][: most + 1]
    return Scan(found, examined[MOST_EXAMINED - 1][0] if len(found) <= most and len(examined) > MOST_EXAMINED else None)


def _merged(scans: list[Scan], most: int) -> tuple[list[int], Mark | None]:
    """No further back than both tables were looked at."""
    if len(scans) == 1:
        [(keys, gave_up_at)] = scans
        last = keys[most - 1] if len(keys) > most else gave_up_at
        return keys[:most], next(iter(_marks([last] if last else [])), None)
    reach = max(_marks([scan.gave_up_at for scan in scans if scan.gave_up_at]), default=None)
    found = sorted(_marks([key for scan in scans for key in scan.keys]), reverse=True)
    found = [mark for mark in found if not reach or mark >= reach]
    return [mark.pk for mark in found[:most]], found[most - 1] if len(found) > most else reach


def _marks(keys: list[int]) -> list[Mark]:
    stored = Application.objects.filter(pk__any_of=[key for key in keys if key < FIRST_KEY]).values_list("since", "pk")
    records = rows_of(keys).values_list("at", "pk")
    return [*map(Mark._make, stored), *(Mark(datetime.fromtimestamp(at, UTC), FIRST_KEY + pk) for at, pk in records)]


def among(cluster: Cluster, keys: Sequence[int], *, live_too: Q | None = None) -> Listed:
    """By key alone: with the cluster in the condition, a database may walk one of its indexes from end to end.

    `live_too` adds the live applications that meet it, which those of the keys must meet as well.
    """
    rows = Application.objects.filter(pk__any_of=[key for key in keys if key < FIRST_KEY])
    if live_too is not None:
        rows = Application.objects.filter(pk__among=unsettled_keys(cluster).union(rows.values("pk"), all=True))
    return Listed.of(cluster, with_told(cluster, rows).filter(live_too or Q()), keys)


def stretch(cluster: Cluster, selection: Selection, after: Mark | None = None) -> Stretch:
    """The first one has the live applications too."""
    keys, older = ended(cluster, selection, after, MOST_ENDED)
    return Stretch(among(cluster, keys, live_too=None if after else selection.condition), older)
