"""Reads stored endings again when the catalogue changes, by an edit or by an upgrade. Raw text is never written.

Any number of callers may work on a cluster: each batch holds its lock, and starts where the last one ended.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

import msgspec
from django.db import transaction
from django.db.models import Q
from msgspec import Struct

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.endings import explain_ending, explain_run
from scheduler_insight.history.imported import Job, jobs_in
from scheduler_insight.history.imported_filters import imported
from scheduler_insight.history.models import Application, Cluster, ExitState, Receipt
from scheduler_insight.history.record.rulings import succeeding
from scheduler_insight.history.verdicts import restored, stored_form

from . import layers
from .models import Reading, Reclassification
from .preview import Told
from .store import stored_edits

BATCH = 300
# An imported job is read again in a fraction of the time.
RECORDS_FOR_A_ROW = 5
# Polls wait for the lock, and on SQLite so does every write, so a slow rule makes batches shorter.
BATCH_S = 0.5

T = TypeVar("T")


class Progress(Struct, frozen=True):
    cluster: str
    started: bool
    finished: bool
    done: int
    total: int
    changed: int


def progress() -> list[Progress]:
    edits, runs = stored_edits(), {run.pk: run for run in Reclassification.objects.all()}
    found = []
    for pk, name, kind in Cluster.objects.values_list("pk", "name", "kind"):
        if (run := runs.get(pk)) and run.catalogue_version == layers.catalogue(kind, edits, name).version:
            found.append(Progress(name, True, run.finished, run.done, max(run.total, run.done), run.changed))
        else:
            found.append(Progress(name, False, False, 0, 0, 0))
    return found


@transaction.atomic
def advance(name: str) -> bool:
    """One batch. Says whether there is more to do."""
    if not (cluster := Cluster.objects.select_for_update().filter(name=name).first()):
        return False
    catalogue = layers.catalogue(cluster.kind, stored_edits(), name)
    run = Reclassification.objects.filter(cluster=cluster, catalogue_version=catalogue.version).first()
    records = imported(cluster, Q(pk__gt=run.last_receipt if run else 0))
    run = run or Reclassification(
        cluster=cluster, catalogue_version=catalogue.version, total=cluster.applications.count() + records.count()
    )
    if run.finished:
        return False
    after_last = Application.objects.filter(cluster=cluster, pk__gt=run.last_application).order_by("pk")
    deadline = time.monotonic() + BATCH_S
    rows = list(after_last.only("verdict", "ending")[:BATCH])
    read, changed = _read_applications(rows, catalogue, deadline)
    room = (BATCH - len(rows)) * RECORDS_FOR_A_ROW if read == len(rows) else 0
    jobs = jobs_in(cluster, records.order_by("pk")[:room])
    jobs_read, jobs_changed = _read_imported(jobs, catalogue, deadline)
    run.changed += changed + jobs_changed
    run.done += read + jobs_read
    run.last_application = rows[read - 1].pk if rows else run.last_application
    run.last_receipt = jobs[jobs_read - 1].receipt if jobs else run.last_receipt
    run.finished = jobs_read == len(jobs) < room
    run.save()
    return not run.finished


def _until(deadline: float, items: Sequence[T]) -> Iterator[T]:
    """At least one, so that every batch gets somewhere."""
    for item in items:
        yield item
        if time.monotonic() > deadline:
            return


def _read_imported(jobs: list[Job], catalogue: Catalogue, deadline: float) -> tuple[int, int]:
    """How many were read, and how many of them changed."""
    moving: defaultdict[tuple[int, str], list[Job]] = defaultdict(list)
    read = changed = 0
    for job in _until(deadline, jobs):
        read += 1
        if (rule := catalogue.rule_for(job.app.statement)) != job.telling.rule:
            moving[job.telling.ruling.pk, rule.key if rule else ""].append(job)
            changed += Told.of(explain_ending(job.app, catalogue)) != Told.of(job.verdict)
    for alike in moving.values():
        ruling = succeeding(alike[0].telling.ruling, alike[0].app.runs[0], catalogue)
        Receipt.objects.filter(pk__any_of=[job.receipt for job in alike]).update(ruling=ruling)
    return read, changed


def _read_applications(rows: list[Application], catalogue: Catalogue, deadline: float) -> tuple[int, int]:
    """How many were read, and how many of them changed."""
    exits = defaultdict(list)
    for stored in ExitState.objects.filter(run__application__in=rows).select_related("run").defer("diagnostics"):
        exits[stored.run.application_id].append(stored)
    read, changed, changed_exits, readings = 0, [], list[ExitState](), []
    for row in _until(deadline, rows):
        read += 1
        changed_exits += [stored for stored in exits[row.pk] if _read_run(stored, row, catalogue)]
        if not row.ending:
            continue
        ended = msgspec.convert(row.ending, seen.Application)
        old, new = restored(row.verdict, ended), explain_ending(ended, catalogue)
        if new != old:
            # Without its digest, the row is written afresh if a poll sees it again.
            row.cause, row.verdict, row.digest = new.cause.value, stored_form(new, ended), ""
            changed.append(row)
        if Told.of(new) != Told.of(old):
            told = {"cause": new.cause.value, "rule": new.rule or "", "summary": new.summary}
            readings.append(Reading(application=row, catalogue_version=catalogue.version, **told))
    Application.objects.bulk_update(changed, ("cause", "verdict", "digest"))
    ExitState.objects.bulk_update(changed_exits, ("cause", "rule", "summary"))
    return read, len(Reading.objects.bulk_create(readings))


def _read_run(row: ExitState, app: Application, catalogue: Catalogue) -> bool:
    """Says whether it changed the row."""
    # A run that succeeded keeps no statement of its own: it is its application's.
    shared = (app.ending or {}).get("statement") if row.run.state == State.SUCCEEDED else None
    statement = msgspec.convert(row.statement or shared, seen.Statement | None)
    run = seen.Run(number=row.run.number, node=row.run.node, state=State(row.run.state), statement=statement)
    verdict, before = explain_run(run, catalogue), (row.cause, row.rule, row.summary)
    row.cause, row.rule, row.summary = verdict.cause.value, verdict.rule or "", verdict.summary
    return (row.cause, row.rule, row.summary) != before
