"""Reading the spans that touch a period, both those that have ended and those that are open."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import msgspec

from scheduler_insight.clusters.series import Position, Series, Sums, add_to, position_of
from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

from .entries import CAPACITIES, CHARGES, STANDINGS, Capacity, Charge, Standing
from .periods import Period

S = TypeVar("S", Capacity, Charge, Standing)
HOUR = 3600


class Holder(NamedTuple):
    """Whose standings a subject has."""

    partition: str
    by: str
    tenant: str
    subtree: bool


class Payer(NamedTuple):
    """Whose charges a subject has."""

    partition: str
    queue: str
    user: str
    project: str


SERIES: dict[type, Series[Any]] = {Holder: STANDINGS, Payer: CHARGES}


def capacities(period: Period, partition: str) -> list[tuple[float, float, Capacity]]:
    found = [span for _, span in CAPACITIES.between(period.cluster, *period.seconds)]
    return _cut(period, (s for s in (*found, *period.open_standings.capacities) if s.partition == partition))


def standings(period: Period, wanted: Callable[[Holder], bool]) -> list[tuple[float, float, Standing]]:
    """Each after its two ends, cut to the period."""
    subjects = _subjects(period, Holder, wanted)
    found = [span for _, span in STANDINGS.between(period.cluster, *period.seconds, subjects)]
    return _cut(period, (*found, *_open_standings(period, wanted)))


def charges(period: Period, wanted: Callable[[Payer], bool]) -> list[tuple[float, float, Charge]]:
    found = [span for _, span in CHARGES.between(period.cluster, *period.seconds, _subjects(period, Payer, wanted))]
    return _cut(period, (*found, *_open_charges(period, wanted)))


def latest_standings(period: Period, wanted: Callable[[Holder], bool], below: Position, count: int) -> list[Standing]:
    """The newest first."""
    start, end = period.seconds
    below = min(below, (end, period.book.numbered + 1))
    ended = STANDINGS.latest(period.cluster, start, below, count, _subjects(period, Holder, wanted))
    found = [*(span for _, span in ended), *(s for s in _open_standings(period, wanted) if position_of(s) < below)]
    return sorted(found, key=position_of, reverse=True)[:count]


def standings_at_end(period: Period, wanted: Callable[[Holder], bool]) -> list[Standing]:
    """As the last poll before the period's end saw them. None, if that end lies in a gap that has closed."""
    return _at_end(period, STANDINGS, _open_standings(period, wanted), lambda: _subjects(period, Holder, wanted))


def capacity_at_end(period: Period, partition: str) -> Resources:
    spans = _at_end(period, CAPACITIES, period.open_standings.capacities, lambda: None)
    return resources.total(span.total for span in spans if span.partition == partition)


def standing_hours(period: Period, wanted: Callable[[Holder], bool], by: str) -> dict[str, Sums]:
    """Resource-hours asked for, borrowed and denied, summed by one field of the holders."""
    return _hours(period, STANDINGS, Holder, wanted, _open_standings(period, wanted), by)


def charged_hours(period: Period, wanted: Callable[[Payer], bool], by: str) -> dict[str, Resources]:
    found = _hours(period, CHARGES, Payer, wanted, _open_charges(period, wanted), by)
    return {name: sums.get("used", {}) for name, sums in found.items()}


def _open_standings(period: Period, wanted: Callable[[Holder], bool]) -> list[Standing]:
    return [s for s in period.open_standings.standings if wanted(Holder(s.partition, s.by, s.tenant, s.subtree))]


def _open_charges(period: Period, wanted: Callable[[Payer], bool]) -> list[Charge]:
    return [s for s in period.open_charges if wanted(Payer(s.partition, s.queue, s.user, s.project))]


def _subjects(period: Period, kind: Any, wanted: Callable[[Any], bool]) -> dict[str, int]:
    if kind not in period.subjects:
        period.subjects[kind] = SERIES[kind].subjects(period.cluster)
    return {subject: key for subject, key in period.subjects[kind].items() if wanted(_whose(kind, subject))}


@lru_cache(maxsize=50_000)
def _whose(kind: Any, subject: str) -> Any:
    return kind(*msgspec.json.decode(subject))


def _cut(period: Period, spans: Iterable[S]) -> list[tuple[float, float, S]]:
    (start, end), seen_until = period.seconds, period.seen_until
    return [
        (since, max(seen_until if span.end is None else min(span.end, end), since), span)
        for span in spans
        if (since := max(span.start, start)) <= end
    ]


def _at_end(
    period: Period, series: Series[S], open_spans: Iterable[S], subjects: Callable[[], Iterable[str] | None]
) -> list[S]:
    at = period.seen_until
    found = [span for span in open_spans if span.start <= at]
    if at < (period.book.read or 0):
        found += [span for _, span in series.between(period.cluster, at, at, subjects())]
    return found


def _hours(
    period: Period, series: Series[S], kind: Any, wanted: Callable[[Any], bool], open_spans: Sequence[S], by: str
) -> dict[str, Sums]:
    subjects, (start, end) = _subjects(period, kind, wanted), period.seconds
    seconds: defaultdict[str, Sums] = defaultdict(dict)
    for subject, sums in series.sums(period.cluster, start, end, subjects).items():
        summed = seconds[getattr(_whose(kind, subject), by)]
        summed.update({measure: dict(resources.add(summed.get(measure, {}), more)) for measure, more in sums.items()})
    for span in open_spans:
        if span.start <= end:
            add_to(seconds[getattr(span, by)], span, series.summed, start, period.seen_until)
    return {
        name: {measure: {one: n / HOUR for one, n in amounts.items() if n > 0} for measure, amounts in sums.items()}
        for name, sums in seconds.items()
    }
