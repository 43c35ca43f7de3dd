"""The accounting record of an imported job that ran once. Its row has a part of it, and its line the rest."""

from operator import attrgetter
from typing import Any

import msgspec

from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.storage.intervals import moment

IN_THE_ROW = (
    *("scheduler_id", "name", "user__text", "project__text", "queue__text", "node__text"),
    *("since", "submitted", "started", "wallclock_s"),
)
# The line is an array of these, after whether the record has an end of its own. A new field goes last.
IN_THE_LINE = ("key", "failed", "exit_code", "slots", "cpu_s", "peak_memory_mb", "request", "deleted_by", "facts")
_rest_of = attrgetter(*IN_THE_LINE)


def line_of(record: AccountingRecord) -> bytes:
    *rest, facts = _rest_of(record)
    return msgspec.json.encode((record.ended is not None, *rest, *([facts] if facts else ())))


def record_of(row: tuple[Any, ...], line: bytes) -> AccountingRecord:
    (*texts, at, submitted, started, wallclock_s), (dated, *rest) = row, msgspec.json.decode(line)
    return AccountingRecord(
        **dict(zip(("application", "name", "user", "project", "queue", "node"), texts, strict=True)),
        at=moment(at),
        submitted=None if submitted is None else moment(submitted),
        started=None if started is None else moment(started),
        ended=moment(at) if dated else None,
        wallclock_s=wallclock_s,
        **dict(zip(IN_THE_LINE, rest, strict=False)),
    )
