"""Polls a simulated cluster, in turn with a bare parse of what it served."""

import time
from pathlib import Path
from statistics import median

from django.db.models import Sum
from django.db.models.functions import Length

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.polling.poll import poll
from scheduler_insight.polling.sources import source_of

from ..standin import standing_in
from .disk import database_bytes

MEASURED = 3


def timed_poll(cluster):
    with source_of(cluster) as source:
        # The pause for YARN's heartbeats is no work.
        source.wait = lambda seconds: None
        began, cpu = time.perf_counter(), time.process_time()
        result = poll(cluster, source)
        took = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - cpu}
    assert result.ok, result.error
    assert not cluster.notices, cluster.notices
    return took | {"snapshot": len(result.snapshot)}


def _rows_bytes(cluster):
    return database_bytes(packed=True) - cluster.polls.aggregate(bytes=Sum(Length("snapshot")))["bytes"]


def steady(kind, scale, folder):
    rounds = []
    with standing_in(kind, scale, Path(folder)) as (address, order):
        cluster = Cluster.objects.create(name=kind, **address)
        timed_poll(cluster)
        before = _rows_bytes(cluster)
        for _ in range(MEASURED):
            order("step")
            rounds.append(timed_poll(cluster) | order("parse"))
    return {name: median(each[name] for each in rounds) for name in rounds[0]} | {
        "calls": max(each.call_count for each in cluster.polls.all()),
        "rows": (_rows_bytes(cluster) - before) / MEASURED,
        "interval_s": cluster.interval_s,
    }
