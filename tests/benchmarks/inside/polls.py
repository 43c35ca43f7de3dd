"""Polls a simulated cluster: in turn with a bare parse of what it served, or for long enough to see the disk grow."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from django.db.models import Sum
from django.db.models.functions import Length

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot, pack
from scheduler_insight.clusters.state import state_at
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.models import ENDED
from scheduler_insight.problems.models import ProblemState
from scheduler_insight.worker.poll import poll
from scheduler_insight.worker.sources import source_of

from ..standin import standing_in
from .disk import database_bytes

MEASURED = 3
SETTLING_POLLS, GROWING_POLLS, HOUR_S = 40, 80, 3600


def timed_poll(cluster, at=None):
    with source_of(cluster) as source:
        # The pause for YARN's heartbeats is no work.
        source.wait = lambda seconds: None
        if at:
            source.now = lambda: at
        began, cpu = time.perf_counter(), time.process_time()
        result = poll(cluster, source)
        took = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - cpu}
    assert result.ok, result.error
    assert not cluster.notices, cluster.notices
    return took


def steady(kind, scale, folder):
    rounds = []
    with standing_in(kind, scale, Path(folder)) as (address, order):
        cluster = Cluster.objects.create(name=kind, **address)
        timed_poll(cluster)
        for _ in range(MEASURED):
            order("step")
            rounds.append(timed_poll(cluster) | order("parse"))
    calls = max(each.call_count for each in cluster.polls.all())
    return {name: median(each[name] for each in rounds) for name in rounds[0]} | {"calls": calls}


def pictures(scale, folder):
    """Polls the cluster that has imported a history. Gives the paths of the pages with pictures, and of two lists."""
    with standing_in("slurm", scale, Path(folder)) as (address, order):
        Cluster.objects.update(**address)
        for _ in range(2):
            timed_poll(cluster := Cluster.objects.get())
            order("step")
    waiter = next(job for job in live_jobs(state_at(cluster)) if job.blocker).scheduler_id
    user = cluster.jobs.filter(ENDED).values_list("user__text", flat=True).first()
    paths = [
        *(
            "applications/",
            "queues/",
            "",
            "nodes/",
            "nodes/?colour=stranded",
            f"nodes/?job={waiter}",
            "waste/?days=365",
        ),
        *("trends/", "trends/?period=7d", "trends/?period=1y", f"trends/?period=1y&user={user}"),
    ]
    return {"paths": {path or "overview": f"/clusters/{cluster.name}/{path}" for path in paths}}


def growth(kind, scale, folder):
    """On a clock that moves by the cluster's interval."""
    with standing_in(kind, scale, Path(folder)) as (address, order):
        cluster, at, sizes = Cluster.objects.create(name=kind, **address), datetime.now(UTC), []
        for polls in (SETTLING_POLLS, GROWING_POLLS):
            for _ in range(polls):
                order(f"step {(at := at + timedelta(seconds=cluster.interval_s)).isoformat()}")
                timed_poll(cluster, at)
            sizes.append((_lasting_bytes(cluster), _live_bytes(cluster), cluster.jobs.filter(ENDED).count()))
    (before, live_before, ended_before), (after, live, ended) = sizes
    hourly = len(pack(latest_snapshot(cluster), kept_for_good=True))
    snapshots = hourly * GROWING_POLLS * cluster.interval_s / HOUR_S
    return {"jobs": ended - ended_before, "rows": after - before, "snapshots": snapshots, "live": live - live_before}


def _live_bytes(cluster):
    return cluster.live_jobs.aggregate(bytes=Sum(Length("detail")))["bytes"]


def _lasting_bytes(cluster):
    """Without snapshots, and without the readings of problems that are thinned after an hour."""
    ProblemState.objects.filter(expires_at__isnull=False, at__lt=cluster.read_at).delete()
    cluster.polls.exclude(pk=cluster.latest_id).update(snapshot=None)
    return database_bytes(packed=True) - cluster.polls.aggregate(bytes=Sum(Length("snapshot")))["bytes"]
