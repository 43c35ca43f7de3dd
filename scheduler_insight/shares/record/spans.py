from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import astuple

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.series import Series
from scheduler_insight.shares.entries import CAPACITIES, STANDINGS, Capacity, Charge, OpenStandings, Standing
from scheduler_insight.shares.models import Book
from scheduler_insight.shares.reading import ShareSample

S = TypeVar("S", Capacity, Charge, Standing)


class Interval(NamedTuple):
    """From the last poll to this one."""

    cluster: Cluster
    last: float
    at: float
    # Whether the time in between is a gap.
    broken: bool
    unbroken_since: float

    @property
    def closing(self) -> float:
        return self.last if self.broken else self.at


def record_standings(book: Book, step: Interval, reading: ShareSample) -> None:
    old = book.open_standings
    capacities = [Capacity(step.at, None, partition, terms.capacity) for partition, terms in reading.terms.items()]
    standings = [
        Standing(0, step.at, None, partition, **vars(balance))
        for partition, balances in reading.balances.items()
        for balance in balances
    ]
    new = OpenStandings(
        _renewed(CAPACITIES, step, old.capacities, capacities), _renewed(STANDINGS, step, old.standings, standings)
    )
    for span in new.standings:
        span.number = span.number or book.next_number()
    book.open_standings = new


def _renewed(series: Series[S], step: Interval, old: Sequence[S], new: Sequence[S]) -> list[S]:
    """Leaves open the spans that are still true, ends the others and starts the new ones."""
    ending, found = {span.subject: span for span in old}, []
    for span in new:
        same = ending.get(subject := span.subject)
        found.append(ending.pop(subject) if same and not step.broken and _values(same) == _values(span) else span)
    for span in ending.values():
        span.end = step.closing
    append(series, step.cluster, ending.values())
    return found


def _values(span: Capacity | Charge | Standing) -> tuple[Any, ...]:
    return astuple(span)[span.__struct_fields__.index("partition") :]


def append(series: Series[S], cluster: Cluster, spans: Iterable[S]) -> None:
    by_subject = defaultdict(list)
    for span in spans:
        by_subject[span.subject].append(span)
    series.append(cluster, by_subject)


def note_resources(book: Book, names: Mapping[str, Iterable[str]]) -> None:
    for partition, seen in names.items():
        book.resources[partition] = sorted({*book.resources.get(partition, ()), *seen})
