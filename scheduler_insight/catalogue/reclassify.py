"""Reads stored endings again when the catalogue changes, by an edit or by an upgrade. Raw text is never written.

Any number of callers may work on a cluster: each batch holds its lock, and starts where the last one ended.
"""

import time
from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone
from msgspec import Struct
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.jobs import store
from scheduler_insight.jobs.classifications import succeeding
from scheduler_insight.jobs.details import Detail, ExitState, exits_of, with_ending
from scheduler_insight.jobs.models import ENDED, Job
from scheduler_insight.jobs.store import StoredJob
from scheduler_insight.storage.rows import of_cluster

from . import layers
from .models import Reclassification
from .store import stored_edits

BATCH = 1000
# Polls wait for the lock, and on SQLite so does every write, so a slow rule makes batches shorter.
BATCH_S = 0.5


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
    run = run or Reclassification(cluster=cluster, catalogue_version=catalogue.version, total=_count(cluster))
    if run.finished:
        return False
    jobs = store.load(cluster, of_cluster(Job, cluster).filter(pk__gt=run.last_job).order_by("pk")[:BATCH])
    read, changed = _read_again(cluster, jobs, catalogue, time.monotonic() + BATCH_S)
    run.done, run.changed = run.done + read, run.changed + changed
    run.last_job = jobs[read - 1].key if jobs else run.last_job
    run.finished = read == len(jobs) < BATCH
    run.save()
    return not run.finished


def _count(cluster: Cluster) -> int:
    return cluster.jobs.filter(ENDED).count() + cluster.live_jobs.count()


def _read_again(cluster: Cluster, jobs: Sequence[StoredJob], catalogue: Catalogue, deadline: float) -> tuple[int, int]:
    """How many were read, and how many of them changed. It reads at least one, so that every batch gets somewhere."""
    read = changed = 0
    rewritten: list[tuple[StoredJob | None, Detail]] = []
    # Those that are just a record, by their classification and the rule that reads them now.
    moving: defaultdict[tuple[int, str], list[StoredJob]] = defaultdict(list)
    for job in jobs:
        old = job.detail
        if not job.rebuilder:
            if (new := _reread(old, catalogue)) != old:
                rewritten.append((job, new))
            changed += len(new.readings) - len(old.readings)
        elif (rule := catalogue.rule_for(old.app.statement)) != job.rebuilder.rule:
            moving[job.rebuilder.classification.pk, rule.key if rule else ""].append(job)
            changed += ExitState.of(explain_ending(old.app, catalogue)) != ExitState.of(old.ending)
        read += 1
        if time.monotonic() > deadline:
            break
    store.save(cluster, rewritten)
    for alike in moving.values():
        assert alike[0].rebuilder
        found = succeeding(alike[0].rebuilder.classification, alike[0].detail.app.runs[0], catalogue)
        Job.objects.filter(pk__any_of=[job.key for job in alike]).update(classification=found, cause=found.cause)
    return read, changed


def _reread(detail: Detail, catalogue: Catalogue) -> Detail:
    verdict = None if detail.app.live else explain_ending(detail.app, catalogue)
    if verdict and verdict != detail.ending:
        detail = with_ending(detail, verdict, timezone.now(), catalogue.version)
    return replace(detail, exits=exits_of(detail.app, verdict, catalogue))
