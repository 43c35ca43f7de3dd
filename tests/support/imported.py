"""Imported jobs, and the same jobs as they would be with their whole detail stored."""

import subprocess
import sys
from functools import cache

from django.db import transaction

from scheduler_insight.jobs import store
from scheduler_insight.jobs.record.imports import Imported
from scheduler_insight.shares.record.imports import record_imported
from tests.benchmarks.bench import MAKE_ACCOUNTING


@cache
def made_up_records(count):
    text = subprocess.check_output([sys.executable, MAKE_ACCOUNTING, str(count)], text=True)
    return [line for line in text.splitlines(keepends=True) if line[0] != "#"]


def job_count(cluster):
    return cluster.jobs.count()


def just_records(cluster):
    return cluster.jobs.exclude(classification=None)


@transaction.atomic
def make_whole(cluster, every=1):
    jobs = store.load(cluster, just_records(cluster).order_by("pk"))[::every]
    store.save(cluster, [(job, job.detail) for job in jobs])
    record_imported(cluster, Imported(uncharged=[(job.key, job.detail.app) for job in jobs]))
