"""Imports an accounting file, the product's way and the bare way, and adds polls to what it left."""

import time
from collections import defaultdict
from datetime import timedelta
from itertools import count, islice
from pathlib import Path

from django.db import transaction
from django.db.models import Max, Min

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.models import Job
from scheduler_insight.jobs.record.imports import COLUMNS
from scheduler_insight.sources.recording import Frame, ReplaySource
from scheduler_insight.storage.intervals import moment, scale_of
from scheduler_insight.storage.rows import append
from scheduler_insight.trends.record.history import count_some
from scheduler_insight.worker import imports
from scheduler_insight.worker.poll import poll

from ..bench import CLUSTER
from ..gridengine_cell import Cell
from .disk import database_bytes

POLLED_SCALE, BURSTS, POLLS_IN_A_BURST = 0.02, 5, 4


def _new_cluster(kind="gridengine"):
    return Cluster.objects.create(name=CLUSTER, kind=kind, recording=True)


def load(path, kind="gridengine"):
    cluster, empty = _new_cluster(kind), database_bytes()
    began, cpu = time.perf_counter(), time.process_time()
    tally = imports.load(cluster, Path(path), cluster.scheduler.accounting, lambda read: None)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    assert not tally.skipped
    began = time.perf_counter()
    while count_some():
        pass
    return {
        "trends_s": time.perf_counter() - began,
        "seconds": seconds,
        "cpu": cpu,
        "records": tally.new,
        "jobs": cluster.jobs.count(),
        "bytes": database_bytes() - empty,
    }


def load_bare(path):
    """Splits each line, and puts its fields in the table of jobs, by the driver's quickest way.

    It keeps no detail, checks, explains and sums nothing, and cannot tell a record that it has seen before.
    """
    cluster, began = _new_cluster().pk, time.perf_counter()
    numbers = defaultdict(count(1).__next__)
    with Path(path).open() as file:
        lines = (line for line in file if line[0] != "#")
        while batch := list(islice(lines, imports.BATCH)):
            with transaction.atomic():
                append(Job, COLUMNS, [_bare_row(cluster, numbers, line.split(":")) for line in batch])
    return {"seconds": time.perf_counter() - began}


def _bare_row(cluster, numbers, fields):
    queue, node, _, user, name, job, _, _, submitted, started, ended, failed, status, wallclock = fields[:14]
    id_, array = (job, "") if fields[35] == "0" else (f"{job}.{fields[35]}", job)
    outcome = 2 if failed == status == "0" else 3
    return (
        cluster, ended, submitted, started, wallclock, numbers[fields[39]], 1, numbers[user], numbers[queue],
        numbers[fields[31]], numbers[node], 1, 1, scale_of(float(wallclock)), outcome, outcome, id_, "", array,
        name,
    )  # fmt: skip


def add_polls():
    """A few bursts, spread from the first imported day to the last, so that there are moments to rewind to."""
    cluster = Cluster.objects.get(name=CLUSTER)
    first, last = map(moment, cluster.jobs.aggregate(Min("since"), Max("since")).values())
    cell = Cell(POLLED_SCALE, first)
    for burst in range(1, BURSTS + 1):
        for number in range(POLLS_IN_A_BURST):
            cell.step(at := first + (last - first) * burst / BURSTS + timedelta(seconds=cluster.interval_s * number))
            frame = Frame(at, commands=cell.outputs(), files={"accounting": cell.accounting, "messages": ""})
            result = poll(cluster, ReplaySource(frame, cluster.scheduler.collector.stand_in))
            assert result.ok, result.error
    database_bytes()
    return {}
