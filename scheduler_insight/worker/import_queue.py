"""Imports as rows that show their progress, and that a worker can take up.

One that was interrupted reads its file again from the start, as a line's meaning depends on those before it. Records
that are stored already are passed over.
"""

import logging
import socket
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from scheduler_insight.clusters.models import Cluster, Revision
from scheduler_insight.jobs.record.forecasts import learn_from_history
from scheduler_insight.storage.outages import is_outage

from . import imports
from .models import Import

log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The import was cancelled, or its worker has to stop."""


def enqueue(cluster: Cluster, files: Iterable[Path], *, background: bool) -> list[Import]:
    """Replaces earlier imports of the same files."""
    sizes = {str(file.absolute()): file.stat().st_size for file in files}
    with transaction.atomic():
        cluster.imports.filter(path__in=sizes).delete()
        return [cluster.imports.create(path=path, size=size, background=background) for path, size in sizes.items()]


def waiting() -> QuerySet[Import]:
    return Import.objects.filter(background=True, finished=False).order_by("pk")


def carry_out(job: Import, advance: Callable[[int], object]) -> imports.Tally:
    """Raises `Interrupted` or `NotAccounting`."""
    row, read = Import.objects.filter(pk=job.pk), 0

    def note(more: int) -> None:
        nonlocal read
        read += more
        if not row.update(read=read, changed_at=timezone.now()):
            raise Interrupted
        advance(more)

    assert job.cluster.scheduler.accounting
    row.update(starts=F("starts") + 1, changed_at=timezone.now())
    tally = imports.load(job.cluster, Path(job.path), job.cluster.scheduler.accounting, note)
    error = f"It was not read whole: {tally.cut_short}." if tally.cut_short else ""
    row.update(finished=True, tally=msgspec.to_builtins(tally), error=error, changed_at=timezone.now())
    if tally.new:
        learn_from_history(job.cluster)
    Revision.advance()
    return tally


def import_next(may_go_on: Callable[[], bool]) -> None:
    """A file that cannot be imported is marked so, and holds up no other."""
    if not (job := waiting().select_related("cluster").first()):
        return

    def check(more: int) -> None:
        if not may_go_on():
            raise Interrupted

    try:
        carry_out(job, check)
        return
    except Interrupted:
        return
    except imports.NotAccounting as error:
        message = f"{error} The worker on {socket.gethostname()} must see the file under the same path."
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("The import of %s failed", job.path)
        message = f"Scheduler Insight itself failed ({type(error).__name__}); report it with the worker's log."
    Import.objects.filter(pk=job.pk).update(finished=True, error=message, changed_at=timezone.now())
