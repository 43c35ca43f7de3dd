"""A statement as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator

from django.utils.timezone import localtime

from .denials import denials, excesses_of, together
from .periods import Period
from .statements import Line, resources_of, statement
from .tenants import Tenant
from .wording import stored_unit

COLUMNS = (
    "from",
    "to",
    "partition",
    "by",
    "tenant",
    "resource",
    "used_hours",
    "borrowed_hours",
    "denied_hours",
    "unit",
)
LOAN_COLUMNS = ("from", "to", "partition", "by", "borrower", "lender", "resource", "hours", "unit")
FORMULA_STARTS = ("=", "+", "-", "@")


def as_csv(period: Period, lines: Iterable[Line]) -> str:
    rows: Iterable[list[str | float]] = (
        [line.partition, line.by, line.tenant, name, *(hours.get(name, 0) for hours in figures), _unit(name)]
        for line in lines
        for figures in [(line.used_hours, line.borrowed_hours, line.denied_hours)]
        for name in resources_of(period.book, line.partition)
    )
    return _table(period, COLUMNS, rows)


def loans_as_csv(period: Period, by: str, partition: str, resource: str) -> str:
    """Who held what each tenant was denied, the largest loan first."""
    loans = sorted(_loans(period, by, partition, resource), key=lambda loan: (-loan[2], loan))
    return _table(
        period, LOAN_COLUMNS, ((partition, by, *pair, resource, hours, _unit(resource)) for *pair, hours in loans)
    )


def _loans(period: Period, by: str, partition: str, resource: str) -> Iterator[tuple[str, str, float]]:
    excesses = excesses_of(period, by, partition, resource)
    for line in statement(period, by, partition):
        if line.denied_hours.get(resource):
            lender = Tenant(by, line.tenant, partition, (line.tenant,))
            for borrower, hours in together(period, denials(period, lender, resource, excesses)).holders:
                yield borrower, line.tenant, hours


def _unit(resource: str) -> str:
    return f"{stored_unit(resource)}-hours"


def _table(period: Period, columns: Iterable[str], rows: Iterable[Iterable[str | float]]) -> str:
    ends = [localtime(end).isoformat(timespec="seconds") for end in (period.start, period.end)]
    return csv_text(columns, ([*ends, *row] for row in rows))


def csv_text(columns: Iterable[str], rows: Iterable[Iterable[str | float]]) -> str:
    text = io.StringIO()
    # Quoted throughout, since some spreadsheets also split at semicolons and tabs.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_inert(cell) if isinstance(cell, str) else round(cell, 6) for cell in row] for row in rows)
    return text.getvalue()


def _inert(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(FORMULA_STARTS) or name[:1] in ("\t", "\r", "\n") else name
