"""The period and the tenants that a page, an export or an API call asks about."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from django import forms
from django.utils.timezone import localtime

from scheduler_insight.clusters.filters import TimeField
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.times import spoken
from scheduler_insight.domain import regex
from scheduler_insight.jobs.masking import Own, sees
from scheduler_insight.storage.intervals import moment

from .balances import USER, groupings_of
from .entries import Charge, OpenStandings
from .models import Book

MEASURES = ("used", "borrowed", "denied")
DEFAULT_LENGTH = timedelta(days=1)
DATE_ONLY = regex.compile(r"\d{4}-\d\d?-\d\d?|\d{8}")


@dataclass(frozen=True)
class Period:
    state: ClusterState
    book: Book
    start: datetime
    end: datetime
    # Whose applications and shares the reader may see.
    own: Own = None
    # Those of each series, once they have been read.
    subjects: dict[type, dict[str, int]] = field(default_factory=dict, compare=False)

    @property
    def cluster(self) -> Cluster:
        return self.state.cluster

    @property
    def seconds(self) -> tuple[float, float]:
        return self.start.timestamp(), self.end.timestamp()

    @cached_property
    def open_standings(self) -> OpenStandings:
        return self.book.open_standings

    @cached_property
    def open_charges(self) -> list[Charge]:
        return [span for job in self.book.open_charges for span in job.spans]

    @property
    def seen_until(self) -> float:
        """The last moment of the period that polls speak for."""
        return min(self.end.timestamp(), self.book.read or 0)

    @property
    def ends_in_gap(self) -> bool:
        return bool(self.gaps) and self.gaps[-1][1] == self.end

    @cached_property
    def gaps(self) -> list[tuple[datetime, datetime]]:
        return self.state.gaps_between(self.start, self.end)

    def shows(self, by: str, tenant: str) -> bool:
        return by != USER or sees(self.own, tenant)


def book_of(cluster: Cluster) -> Book | None:
    if book := Book.objects.filter(cluster=cluster).defer("suspicions", "charges").first():
        book.cluster = cluster
    return book


def period_of(
    state: ClusterState, book: Book, length: timedelta, start: datetime | None = None, end: datetime | None = None
) -> Period:
    """Cut to the time that the books cover."""
    first, now = moment(book.first), state.at or max(state.now, moment(book.last))
    end = min(end or now, now)
    return Period(state, book, max(start or end - length, first), end)


class MomentField(TimeField):
    def __init__(self, *, closes_day: bool = False) -> None:
        super().__init__(required=False)
        self.closes_day = closes_day

    def to_python(self, value: Any) -> Any:
        found: datetime | None = super().to_python(value)
        if found and self.closes_day and DATE_ONLY.fullmatch(value.strip()):
            # By the local calendar, since a day has 23 or 25 hours when the clocks change.
            return (localtime(found) + timedelta(days=1)).astimezone(UTC)
        return found


class PeriodForm(forms.Form):
    """`period` is None until the ledger has been written to."""

    tenant = forms.CharField(required=False)
    partition = forms.CharField(required=False)
    resource = forms.CharField(required=False)
    measure = forms.ChoiceField(choices=[(measure, measure) for measure in MEASURES], required=False)
    to = MomentField(closes_day=True)

    def __init__(
        self, data: Mapping[str, Any], state: ClusterState, length: timedelta = DEFAULT_LENGTH, own: Own = None
    ) -> None:
        super().__init__(data)
        self.fields["by"] = forms.ChoiceField(
            choices=[(by, by) for by in groupings_of(state.cluster.scheduler)], required=False
        )
        self.fields["from"] = MomentField()
        self.state, self.book, self.length, self.own = state, book_of(state.cluster), length, own

    def clean(self) -> dict[str, Any]:
        asked = self.cleaned_data
        asked |= {
            "by": asked.get("by") or groupings_of(self.state.cluster.scheduler)[0],
            "measure": asked.get("measure") or MEASURES[0],
            "period": None,
        }
        if self.book and not self.errors:
            self._check_names(self.book)
            self._read_period(self.book, asked["from"], asked["to"] or self.state.at)
        return asked

    def _check_names(self, book: Book) -> None:
        known = {
            "partition": {"", *book.resources},
            "resource": {"", *(n for ns in book.resources.values() for n in ns)},
        }
        for name, names in known.items():
            if self.cleaned_data[name] not in names:
                others = ", ".join(sorted(names - {""})) or "none with a name"
                self.add_error(name, f"The cluster has no such {name}; it has {others}.")

    def _read_period(self, book: Book, start: datetime | None, end: datetime | None) -> None:
        period = period_of(self.state, book, self.length, start, end)
        if start and end and end <= start:
            self.add_error("to", f"The period must end after it starts, which is {spoken(start)}.")
        elif end and end.timestamp() < book.first:
            name = "to" if self.cleaned_data["to"] else "at"
            message = f"This is before the first poll; the ledger starts {spoken(moment(book.first))}."
            self.errors[name] = self.error_class([message])
        elif period.end < period.start:
            self.add_error("from", f"This is after the ledger's end, which is {spoken(period.end)}.")
        else:
            self.cleaned_data["period"] = replace(period, own=self.own)
