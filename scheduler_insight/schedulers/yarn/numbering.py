"""YARN numbers applications in sequence, so the numbers tell which endings are new and how many were never seen."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Record

MAX_RANGES = 500
MAX_SERIES = 20
MISSED_SHOWN_FOR = timedelta(days=1)
MISSED_JOINED_WITHIN = timedelta(hours=1)

Range = tuple[int, int]


class Series(Record, frozen=True, kw_only=True):
    """The applications submitted to one ResourceManager process."""

    highest: int = 0
    # The first and last number of each range whose endings were read, in order.
    ended: tuple[Range, ...] = ()


class Missed(Record, frozen=True, kw_only=True):
    """`count` of the numbers from `first` to `last` were never listed."""

    at: datetime
    series: int
    first: int
    last: int
    count: int


class Numbering(Record, frozen=True, kw_only=True):
    # By the time at which the process started, as the ids give it. None before the first listing.
    series: Mapping[int, Series] | None = None
    missed: tuple[Missed, ...] = ()

    def has_ended(self, id_: str) -> bool:
        start, number = _parts(id_)
        ranges = series.ended if (series := (self.series or {}).get(start)) else ()
        index = bisect_right(ranges, number, key=lambda found: found[0])
        return index > 0 and number <= ranges[index - 1][1]

    def skipped(self, listed: Iterable[str], at: datetime) -> list[Missed]:
        """The numbers that were given out since the listing before, and that this one lacks."""
        if self.series is None:
            return []
        found, latest = [], max(self.series, default=0)
        for start, numbers in _by_series(listed).items():
            if start in self.series or start > latest:
                first, last = self.series.get(start, Series()).highest + 1, max(numbers)
                if (count := last - first + 1 - sum(number >= first for number in numbers)) > 0:
                    found.append(Missed(at=at, series=start, first=first, last=last, count=count))
        return found

    def with_listed(self, live: Iterable[str], ended: Iterable[str]) -> "Numbering":
        series, running, endings = dict(self.series or {}), _by_series(live), _by_series(ended)
        for start in running.keys() | endings.keys():
            known, numbers = series.get(start, Series()), endings.get(start, set())
            highest = max(known.highest, *running.get(start, ()), *numbers)
            series[start] = Series(highest=highest, ended=_merged([*known.ended, *((n, n) for n in numbers)]))
        return replace(self, series=dict(sorted(series.items())[-MAX_SERIES:]))

    def with_missed(self, missed: list[Missed], first_listed: Iterable[str], at: datetime) -> "Numbering":
        arrived = _by_series(first_listed)
        standing = []
        for old in self.missed:
            # A client takes its number before it uploads its files, so submissions overtake each other.
            late = sum(old.first <= number <= old.last for number in arrived.get(old.series, ()))
            if old.count > late and abs(at - old.at) < MISSED_SHOWN_FOR:
                standing.append(replace(old, count=old.count - late))
        for more in missed:
            if standing and standing[-1].series == more.series and at - standing[-1].at < MISSED_JOINED_WITHIN:
                standing[-1] = replace(standing[-1], last=more.last, count=standing[-1].count + more.count)
            else:
                standing.append(more)
        return replace(self, missed=tuple(standing))

    def notices(self) -> list[str]:
        if not (count := sum(missed.count for missed in self.missed)):
            return []
        return [
            f"{wording.counted(count, 'application')} never appeared in a poll within the last day, judging by YARN's "
            "numbering, so usage and failure counts may be short by as many. YARN forgets all but its latest "
            "max-completed-applications endings, and never lists a submission that it refused."
        ]


def _parts(id_: str) -> tuple[int, int]:
    """Zeros for an id of another form."""
    start, _, number = id_.removeprefix("application_").partition("_")
    sound = start.isdecimal() and number.isdecimal() and len(start) < 19 and len(number) < 11
    return (int(start), int(number)) if sound else (0, 0)


def _by_series(ids: Iterable[str]) -> dict[int, set[int]]:
    found: dict[int, set[int]] = {}
    for start, number in map(_parts, ids):
        if start:
            found.setdefault(start, set()).add(number)
    return found


def _merged(ranges: list[Range]) -> tuple[Range, ...]:
    merged: list[Range] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    # Numbers that were never submitted leave gaps for good, so the oldest gaps are closed.
    if len(merged) > MAX_RANGES:
        merged[: 1 - MAX_RANGES] = [(merged[0][0], merged[-MAX_RANGES][1])]
    return tuple(merged)
