"""Adds the stored jobs that no poll has counted, some at a time and in the background."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Max

from scheduler_insight.clusters.models import Cluster, Revision
from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import LIVE_STATES, Cause
from scheduler_insight.jobs import store
from scheduler_insight.jobs.details import Detail
from scheduler_insight.jobs.models import ENDED, Job
from scheduler_insight.jobs.record.waste import add_to_waste, of_records
from scheduler_insight.storage.rows import of_cluster
from scheduler_insight.trends import sums
from scheduler_insight.trends.models import UncountedJobs

from .buckets import Additions, subjects_of

# A poll waits for at most so many.
KEYS_AT_ONCE = 2000


@contextmanager
def counted_later(cluster: Cluster) -> Iterator[None]:
    """The jobs that are stored within. The caller holds the cluster's lock."""
    before = _last_key()
    yield
    if (after := _last_key()) > before:
        cluster.uncounted_jobs.create(after_key=before, last_key=after)


def _last_key() -> int:
    return Job.objects.aggregate(last=Max("pk"))["last"] or 0


def count_some() -> bool:
    """The latest first. Says whether there were any. An import may still replace jobs, so its cluster waits."""
    due = UncountedJobs.objects.exclude(cluster__imports__finished=False).order_by("-last_key")
    if not (next_up := due.values_list("pk", "cluster").first()):
        return False
    with transaction.atomic():
        cluster = Cluster.objects.select_for_update().filter(pk=next_up[1]).first()
        if cluster and (left := cluster.uncounted_jobs.filter(pk=next_up[0]).first()):
            _count(cluster, left)
    if not due.exists():
        Revision.advance()
    return True


def _count(cluster: Cluster, left: UncountedJobs) -> None:
    ended = of_cluster(Job, cluster).filter(ENDED, pk__gt=left.after_key, pk__lte=left.last_key)
    ended = ended if left.ended_by is None else ended.filter(since__lte=left.ended_by)
    jobs = store.load(cluster, ended.order_by("-pk")[:KEYS_AT_ONCE])
    additions = Additions(cluster, cluster.now.timestamp())
    for job in jobs:
        _add(additions, job.detail)
    additions.save()
    if left.ended_by is not None:
        settings = cluster.settings_versions.order_by("pk").values_list("values", flat=True).last() or {}
        add_to_waste(cluster, of_records(cluster, settings, [record for job in jobs for record in job.records]))
    if len(jobs) < KEYS_AT_ONCE:
        left.delete()
    else:
        left.last_key = min(job.key for job in jobs) - 1
        left.save()


def _add(additions: Additions, detail: Detail) -> None:
    app, last = detail.app, detail.spans[-1]
    subjects, end = subjects_of(app.user, app.queue), last.start
    additions.started(app)
    additions.ended(app, end, last.state, last.cause)
    if app.started and (ran_s := end - app.started.timestamp()) > 0:
        used = dict(resources.scale(app.resource_seconds, 1 / ran_s))
        additions.during(end - ran_s, end, subjects, {sums.USED: used})
        additions.during(end - ran_s, end, subjects[:1], {sums.KNOWN: {sums.FROM_RECORDS: 1}})
    for span in detail.spans:
        if span.end and span.state in LIVE_STATES and span.cause not in (Cause.NONE, Cause.HELD):
            additions.during(span.start, span.end, subjects, {sums.LOST: {str(span.cause): 1}})
