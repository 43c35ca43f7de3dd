"""A statement as CSV."""

import csv
import io
from collections.abc import Iterable

from .periods import Period
from .statements import Line, resources_of

COLUMNS = ("from", "to", "partition", "by", "tenant", "resource", "used_hours", "borrowed_hours", "denied_hours")
FORMULA_STARTS = ("=", "+", "-", "@")


def as_csv(period: Period, lines: Iterable[Line]) -> str:
    text = io.StringIO()
    # Quoted throughout, since some spreadsheets also split at semicolons and tabs.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    ends = [end.isoformat(timespec="seconds") for end in (period.start, period.end)]
    for line in lines:
        for name in resources_of(period.book, line.partition):
            figures = (round(h.get(name, 0), 6) for h in (line.used_hours, line.borrowed_hours, line.denied_hours))
            writer.writerow([*ends, *map(_inert, (line.partition, line.by, line.tenant, name)), *figures])
    return text.getvalue()


def _inert(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(FORMULA_STARTS) or name[:1] in ("\t", "\r", "\n") else name
