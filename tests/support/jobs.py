"""What a small cluster has stored, as plain lists."""

import math

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.jobs import attempts, view
from scheduler_insight.jobs.models import AllocationAttempt
from scheduler_insight.jobs.queries import all_jobs, find_job
from scheduler_insight.shares.entries import CAPACITIES, CHARGES, PREEMPTIONS, STANDINGS
from scheduler_insight.shares.periods import book_of


def present(cluster):
    return state_at(Cluster.objects.get(pk=cluster.pk))


def jobs_of(cluster, **values):
    """In the order that they were first seen."""
    return [job for job in all_jobs(present(cluster)) if all(getattr(job, name) == v for name, v in values.items())]


def job_of(cluster, **values):
    (job,) = jobs_of(cluster, **values)
    return job


def found(cluster, id_, own=None):
    return find_job(present(cluster), id_, own)


def spans_of(job):
    """The oldest first."""
    return view.spans_of(present(job.cluster), job, None, 100_000)[::-1]


def runs_of(job):
    return view.runs_of(present(job.cluster), job)


def attempts_of(cluster):
    rows = AllocationAttempt.objects.filter(reason__cluster=cluster).order_by("pk")
    return attempts.attempt_views(present(cluster), rows.values(*attempts.COLUMNS))


def entries_of(series, cluster):
    return [entry for _, entry in series.between(cluster, -math.inf, 1e18)]


def charges_of(cluster):
    book = book_of(cluster)
    return [*entries_of(CHARGES, cluster), *(span for job in (book.open_charges if book else ()) for span in job.spans)]


def standings_of(cluster):
    return [*entries_of(STANDINGS, cluster), *(book.open_standings.standings if (book := book_of(cluster)) else ())]


def capacities_of(cluster):
    return [*entries_of(CAPACITIES, cluster), *(book.open_standings.capacities if (book := book_of(cluster)) else ())]


def preemptions_of(cluster):
    return entries_of(PREEMPTIONS, cluster)
