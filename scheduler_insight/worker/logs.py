"""Reads the logs of jobs that ended badly, after the poll and within a budget of its own."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import timedelta

import msgspec
from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, When
from msgspec.structs import replace

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.models import Cluster, Revision
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application, LoggedError, Snapshot
from scheduler_insight.explain.logs.verdicts import masked_text
from scheduler_insight.jobs import store
from scheduler_insight.jobs.models import LogRequest
from scheduler_insight.jobs.record.logs import record_errors, with_stored_excerpt
from scheduler_insight.jobs.recurring import DIGITS
from scheduler_insight.jobs.store import StoredJob
from scheduler_insight.problems.reclassify import regroup_by_logs
from scheduler_insight.sources.base import ErrorKind, Source, SourceError
from scheduler_insight.sources.secrets import SecretFreeSource
from scheduler_insight.storage.rows import digest_of

log = logging.getLogger(__name__)

# For one cluster in one turn. Turns are `tasks.LOGS_EVERY_S` apart.
MAX_READ, MAX_HANDLED, TURN_S = 10, 500, 20
# Of like failures this many are read, and the rest go by them for as long as requests are kept.
SAMPLE = 3
KEPT_FOR = timedelta(minutes=30)
RUNNING_EVERY = timedelta(minutes=1)
# Tighter than a poll's, since nodes answer these calls.
LIMITS = {"timeout_s": 10, "max_reply_mb": 8}
MAY_PASS = (ErrorKind.UNREACHABLE, ErrorKind.TOO_SLOW, ErrorKind.UNREADABLE)


def waiting(cluster: Cluster) -> QuerySet[LogRequest]:
    """Those whose page is open come first, then failures, and then running jobs, by turns."""
    again = (cluster.now - (timedelta() if cluster.recording else RUNNING_EVERY)).timestamp()
    due = cluster.log_requests.filter(Q(read=None) | Q(state=State.RUNNING, read__lt=again))
    rank = Case(When(state=State.RUNNING, then=1), When(state=State.SUCCEEDED, then=2), default=0)
    return due.order_by("-urgent", rank, F("read").asc(nulls_first=True), "-asked", "pk")


def read_logs(may_go_on: Callable[[], bool]) -> None:
    """One turn for each live cluster."""
    for cluster in Cluster.objects.filter(paused=False, recording=False, pk__in=LogRequest.objects.values("cluster")):
        if may_go_on():
            read_live_logs(cluster)


def read_live_logs(cluster: Cluster, only: int | None = None) -> None:
    with closing(cluster.scheduler.connection.open(cluster.urls, cluster.options | LIMITS)) as source:
        take_turn(cluster, source, only)


def take_turn(cluster: Cluster, source: Source, only: int | None = None) -> int:
    """Reads first, and then writes in one transaction. Gives how many jobs it dealt with."""
    old = cluster.log_requests.exclude(state=State.RUNNING).filter(asked__lt=(cluster.now - KEPT_FOR).timestamp())
    if (stale := old if cluster.log_reader else cluster.log_requests.all()).exists():
        stale.delete()
    requests = list(waiting(cluster).filter(Q(pk=only) if only else Q())[:MAX_HANDLED])
    if not requests or not (snapshot := latest_snapshot(cluster)):
        return 0
    catalogue = catalogue_for(cluster)
    found = list(_read(cluster, SecretFreeSource(source), snapshot, catalogue, requests))
    with transaction.atomic():
        if current := Cluster.objects.select_for_update().filter(pk=cluster.pk).first():
            _write(current, found, catalogue)
    return len(found)


def _read(
    cluster: Cluster, source: Source, snapshot: Snapshot, catalogue: Catalogue, requests: Sequence[LogRequest]
) -> Iterator[tuple[LogRequest, LoggedError | None]]:
    jobs = {job.key: job for job in store.with_keys(cluster, [request.pk for request in requests])}
    samples: dict[str, list[LoggedError]] = {}
    for likeness, error in cluster.log_requests.exclude(likeness="").values_list("likeness", "found"):
        samples.setdefault(likeness, []).append(msgspec.convert(error, LoggedError))
    left, deadline = MAX_READ, time.monotonic() + TURN_S
    for request in requests:
        if not (job := jobs.get(request.pk)):
            yield request, None
            continue
        like = samples.setdefault(likeness := _likeness(job), []) if not job.detail.app.live else []
        if len(like) >= SAMPLE and not request.urgent:
            yield request, _as_in(like)
        elif left and time.monotonic() < deadline:
            left -= 1
            app = (
                snapshot.applications.get(request.scheduler_id, job.detail.app)
                if job.detail.app.live
                else job.detail.app
            )
            if (error := read_one(cluster, source, snapshot, catalogue, app)) and not job.detail.app.live:
                like.append(error)
                request.likeness = likeness
            yield request, error


def read_one(
    cluster: Cluster, source: Source, snapshot: Snapshot, catalogue: Catalogue, app: Application
) -> LoggedError | None:
    """None where a recording does not have its logs."""
    assert cluster.scheduler.logs
    try:
        return cluster.scheduler.logs(source, snapshot, catalogue).read(app)
    except SourceError as error:
        note, may_pass = f"Its logs could not be read. {error}", error.trouble in MAY_PASS
        return None if error.trouble == ErrorKind.NOT_OBSERVED else LoggedError(note=note, may_pass=may_pass)
    except Exception:
        log.exception("The logs of %s on %s could not be read", app.id, cluster.name)
        return LoggedError(note="Scheduler Insight itself failed to read its logs; report it with its log.")


def _likeness(job: StoredJob) -> str:
    app, ending = job.detail.app, job.detail.ending
    said = masked_text(app.statement.output) if app.statement else ""
    return digest_of((app.user, DIGITS.sub("#", app.name), app.state, ending.rule, ending.facts.get("exit_code"), said))


def _as_in(like: Sequence[LoggedError]) -> LoggedError:
    """For a job of a storm, which is not read itself."""
    note = f"Its own logs were not read, since those of {len(like)} like runs were."
    if len({masked_text(error.text) for error in like}) > 1 or not like[-1].text:
        return LoggedError(note=note, like_runs=len(like), caveat=like[-1].caveat if not like[-1].text else "")
    return replace(
        like[-1], like_runs=len(like), note=note, source="logs of a like run", url="", excerpt="", attempts=1
    )


def _write(cluster: Cluster, found: Sequence[tuple[LogRequest, LoggedError | None]], catalogue: Catalogue) -> None:
    """A poll may have moved a job on meanwhile. It has then replaced the request, and what was read is dropped."""
    keys = [request.pk for request, _ in found]
    states = dict(LogRequest.objects.filter(pk__any_of=keys).values_list("pk", "state"))
    jobs, errors = {job.key: job for job in store.with_keys(cluster, keys)}, []
    for request, error in found:
        if states.get(request.pk) != request.state:
            continue
        job, running = jobs.get(request.pk), request.state == State.RUNNING
        if not job or job.detail.app.state != request.state:
            request.delete()
            continue
        error = error and with_stored_excerpt(cluster, error)
        kept = msgspec.to_builtins(error) if error and (error.text or error.use or not running) else None
        errors += [(job, error)] if error and not running else []
        request.found, request.read, request.urgent = kept, cluster.now.timestamp(), False
        request.save(update_fields=("found", "read", "urgent", "likeness"))
    record_errors(cluster, errors, catalogue)
    regroup_by_logs(cluster, [job.detail.app.id for job, error in errors if error.text], catalogue)
    if errors:
        Revision.advance()
