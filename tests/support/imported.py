"""Imported jobs, and the same jobs as they would be if each were stored whole."""

import subprocess
import sys
from functools import cache

from django.db import transaction

from scheduler_insight.history.imported import jobs_in
from scheduler_insight.history.imported_filters import imported
from scheduler_insight.history.record.imports import store_whole
from scheduler_insight.ledger.record.imports import charge_ended
from scheduler_insight.polling.catalogues import catalogue_for
from tests.benchmarks.bench import MAKE_ACCOUNTING


@cache
def made_up_records(count):
    text = subprocess.check_output([sys.executable, MAKE_ACCOUNTING, str(count)], text=True)
    return [line for line in text.splitlines(keepends=True) if line[0] != "#"]


def job_count(cluster):
    return cluster.applications.count() + imported(cluster).count()


@transaction.atomic
def make_whole(cluster, every=1):
    jobs = jobs_in(cluster, imported(cluster).order_by("pk"))[::every]
    wanted = {(job.app.id, job.app.incarnation) for job in jobs}
    charge_ended(cluster, store_whole(cluster, wanted, catalogue_for(cluster)), ())
