"""Imported jobs that ran once. Each is only its record's row, and is made into an application when it is read."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec
from django.db.models import QuerySet

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.rules import Catalogue, Rule
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.schedulers.base import History

from .models import Application, Cluster, ExitState, Receipt, Ruling, Run, VerdictSpan
from .models.receipts import STANDS_FOR_A_JOB
from .record.applications import Change, application_row, span_row
from .record.runs import exit_state_row, run_row

# Among the keys of applications, such a job has that of its record plus this.
FIRST_KEY = 10**17
MOST_SETTINGS_KEPT = 8
_histories: dict[tuple[str, str], History] = {}


class Telling:
    """A ruling, ready to be applied."""

    def __init__(self, cluster: Cluster, ruling: Ruling) -> None:
        self.cluster, self.ruling = cluster, ruling
        self.rule = msgspec.convert(ruling.rule, Rule | None)
        self.catalogue = Catalogue([self.rule] if self.rule else [])

    @cached_property
    def history(self) -> History:
        """The settings of a large cell take longer to read than a page does."""
        accounting, ruling = self.cluster.scheduler.accounting, self.ruling
        assert accounting
        if not (history := _histories.get(key := (self.cluster.kind, ruling.settings_digest))):
            if len(_histories) >= MOST_SETTINGS_KEPT:
                _histories.clear()
            history = _histories[key] = accounting.history(ruling.settings.values if ruling.settings else {})
        return history

    @cached_property
    def lineage(self) -> list["Telling"]:
        """From the first that the records had, to this one."""
        previous = self.ruling.previous
        return [*Telling(self.cluster, previous).lineage, self] if previous else [self]


class Job:
    """Its rows are those that it would have if it were stored whole, and are never saved."""

    def __init__(self, pk: int, receipt: seen.Receipt, telling: Telling) -> None:
        self.receipt, self.key, self.telling = pk, FIRST_KEY + pk, telling
        [self.app] = telling.history([receipt])
        self.ended = receipt.at

    @cached_property
    def verdict(self) -> Verdict:
        return explain_ending(self.app, self.telling.catalogue)

    def verdicts(self) -> list[tuple[Ruling, Verdict]]:
        """By each ruling that it has had, the first one first."""
        *earlier, latest = self.telling.lineage
        told = [(one.ruling, explain_ending(self.app, one.catalogue)) for one in earlier]
        return [*told, (latest.ruling, self.verdict)]

    def application(self) -> Application:
        row = Application(pk=self.key, **self._columns(self.verdict))
        row.cluster, row.job = self.telling.cluster, self
        return row

    def run(self, application: Application) -> Run:
        [only] = self.app.runs
        run = Run(pk=self.key, **run_row(self.key, only))
        run.application = application
        run.exit = ExitState(**exit_state_row(self.key, self.app, self.verdict, only, self.telling.catalogue))
        return run

    def span(self) -> VerdictSpan:
        ruling, verdict = self.verdicts()[0]
        return VerdictSpan(pk=self.key, **span_row(self.key, verdict, self._columns(verdict), ruling.catalogue_version))

    def _columns(self, verdict: Verdict) -> Mapping[str, Any]:
        read_at = max(self.telling.lineage[0].ruling.at, self.ended)
        return application_row(self.telling.cluster.pk, Change(self.app, verdict, None), read_at, {})


def jobs_in(cluster: Cluster, rows: QuerySet[Receipt]) -> list[Job]:
    """In the order of the rows, which all stand for jobs."""
    if not (found := list(receipts_in(rows))):
        return []
    rulings = Ruling.objects.filter(pk__any_of={ruling for _, ruling, _ in found})
    tellings = {ruling.pk: Telling(cluster, ruling) for ruling in rulings}
    return [Job(pk, receipt, tellings[ruling]) for pk, ruling, receipt in found]


def rows_of(keys: Iterable[int]) -> QuerySet[Receipt]:
    """Those of these keys of applications that are records'."""
    own = [key - FIRST_KEY for key in keys if key >= FIRST_KEY]
    return Receipt.objects.filter(STANDS_FOR_A_JOB, pk__any_of=own) if own else Receipt.objects.none()


def receipts_in(rows: QuerySet[Receipt]) -> Iterator[tuple[int, int, seen.Receipt]]:
    """Each after the keys of its row and its ruling."""
    for pk, ruling, at, submitted, started, dated, *values in rows.values_list(*TIMES, *COLUMNS.values()):
        times = {"at": moment(at), "submitted": moment(submitted), "started": moment(started)}
        columns: dict[str, Any] = dict(zip(COLUMNS, values, strict=True), **times)
        yield pk, ruling, seen.Receipt(ended=times["at"] if dated else None, **columns)


TIMES = ("pk", "ruling", "at", "submitted", "started", "dated")
# By the field of a `seen.Receipt`.
COLUMNS = {
    "application": "scheduler_id",
    **{name: name for name in ("key", "name", "failed", "exit_code", "part", "deleted_by")},
    **{name: name for name in ("wallclock_s", "cpu_s", "peak_memory_mb")},
    **{name: f"{name}__text" for name in ("user", "queue", "node")},
    **{name: f"shape__{name}" for name in ("project", "request", "slots")},
}


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
