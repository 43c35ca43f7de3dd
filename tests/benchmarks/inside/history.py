"""Imports an accounting file, the product's way and the bare way, and adds polls to what it left."""

import time
from datetime import timedelta
from itertools import islice
from pathlib import Path

from django.db import connection, transaction
from django.db.models import Max, Min

from scheduler_insight.history.models import Application, Cluster, ExitState, Run, VerdictSpan
from scheduler_insight.ledger.models import Charge
from scheduler_insight.polling import imports
from scheduler_insight.polling.poll import poll
from scheduler_insight.sources.recording import Frame, ReplaySource

from ..bench import CLUSTER
from ..gridengine_cell import Cell
from .disk import database_bytes

POLLED_SCALE, BURSTS, POLLS_IN_A_BURST = 0.02, 5, 4


def _new_cluster():
    return Cluster.objects.create(name=CLUSTER, kind="gridengine", recording=True)


def load(path):
    cluster, empty = _new_cluster(), database_bytes()
    began, cpu = time.perf_counter(), time.process_time()
    tally = imports.load(cluster, Path(path), cluster.scheduler.accounting, lambda read: None)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    assert not tally.skipped
    return {
        "seconds": seconds,
        "cpu": cpu,
        "records": tally.new,
        "jobs": cluster.applications.count(),
        "bytes": database_bytes() - empty,
    }


def load_bare(path):
    """Splits each line, and puts its fields in the five tables that hold a job, by the driver's quickest way.

    It checks nothing, explains nothing, and cannot tell a record that it has seen before.
    """
    cluster, began = _new_cluster().pk, time.perf_counter()
    with Path(path).open() as file:
        lines = enumerate((line for line in file if line[0] != "#"), 1)
        while batch := list(islice(lines, imports.BATCH)):
            tables = zip(*(_bare_rows(cluster, key, line.split(":")) for key, line in batch), strict=True)
            with transaction.atomic():
                for (model, named), rows in zip(BARE_COLUMNS.items(), tables, strict=True):
                    _bare_insert(model, named.split(), rows)
    return {"seconds": time.perf_counter() - began}


BARE_COLUMNS = {
    Application: "id cluster_id scheduler_id incarnation name user queue project array state cause submitted_at "
    "started_at ended_at since changed_at",
    Run: "id application_id number node state started_at ended_at",
    ExitState: "run_id exit_code cause",
    VerdictSpan: "application_id state cause started_at",
    Charge: "cluster_id application_id queue user project start end",
}


def _bare_rows(cluster, key, fields):
    submitted, started, ended = (time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(int(at))) for at in fields[8:11])
    queue, node, _, user, name, job = fields[:6]
    state, task, project = "succeeded" if fields[11] == fields[12] == "0" else "failed", fields[35], fields[31]
    id_, array = (job, "") if task == "0" else (f"{job}.{task}", job)
    return (
        (
            key,
            cluster,
            id_,
            key,
            name,
            user,
            queue,
            project,
            array,
            state,
            state,
            submitted,
            started,
            ended,
            ended,
            ended,
        ),
        (key, key, 1, node, state, started, ended),
        (key, fields[12], state),
        (key, state, state, ended),
        (cluster, key, queue, user, project, fields[9], fields[10]),
    )


def _bare_insert(model, named, rows):
    blanks = {"JSONField": "{}", "TextField": "", "CharField": ""}
    others = (
        f for f in model._meta.concrete_fields if not (f.attname in named or f.null or f.primary_key or f.generated)
    )
    rest = {field.column: blanks.get(field.get_internal_type(), 0) for field in others}
    columns, filler = ", ".join(f'"{name}"' for name in (*named, *rest)), tuple(rest.values())
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * (len(named) + len(rest)))
            cursor.executemany(
                f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks})", [row + filler for row in rows]
            )
        else:
            with cursor.copy(f"COPY {model._meta.db_table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row + filler)


def add_polls():
    """A few bursts, spread from the first imported day to the last, so that there are moments to rewind to."""
    cluster = Cluster.objects.get(name=CLUSTER)
    first, last = cluster.applications.aggregate(Min("since"), Max("since")).values()
    cell = Cell(POLLED_SCALE, first)
    for burst in range(1, BURSTS + 1):
        for number in range(POLLS_IN_A_BURST):
            cell.step(at := first + (last - first) * burst / BURSTS + timedelta(seconds=cluster.interval_s * number))
            frame = Frame(at, commands=cell.outputs(), files={"accounting": cell.accounting, "messages": ""})
            result = poll(cluster, ReplaySource(frame, cluster.scheduler.stand_in))
            assert result.ok, result.error
    database_bytes()
    return {}
