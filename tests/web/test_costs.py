"""What each page and list route asks of the database. PIN_QUERIES=1 writes the counts anew."""

import json
import os
import re
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from msgspec.structs import replace

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.jobs import lists, recurring, store
from scheduler_insight.jobs.models import Job
from scheduler_insight.jobs.record.imports import Importer
from scheduler_insight.shares.entries import CHARGES
from scheduler_insight.shares.record.spans import append
from scheduler_insight.web.views import users
from tests.benchmarks.routes import routes
from tests.support.cells import record
from tests.support.jobs import charges_of, jobs_of
from tests.support.recordings import load

from .support import CELL

PINNED = Path(__file__).with_name("query_counts.json")
STEP = 10


def add_history(cluster, days):
    """For each of these days in the past, a copy of every ended application, and as many imported jobs."""
    originals = [job for job in jobs_of(cluster) if not job.live and job.name[:3] != "old" != job.scheduler_id[:3]]
    charges = [charge for charge in charges_of(cluster) if charge.job in {job.key for job in originals}]
    accounting = cluster.scheduler.accounting
    importer, read = Importer(cluster, accounting, catalogue_for(cluster)), accounting.reader(None)
    for day in days:
        back = timedelta(days=day)
        copies = [
            replace(
                job.stored,
                app=replace(job.stored.app, id=f"old{day}-{job.scheduler_id}"),
                spans=tuple(earlier(span, back) for span in job.stored.spans),
            )
            for job in originals
        ]
        store.save(cluster, [(None, copy) for copy in copies])
        append(CHARGES, cluster, [earlier(charge, back) for charge in charges])
        end = int((cluster.read_at - back).timestamp())
        lines = (
            record(1000 * day + n, n % 2, app.user, end - 90, end - 60, end, status=n % 3, name=f"old{day}")
            for n, app in enumerate(originals)
        )
        importer.store(cluster, [read(line.encode()) for line in lines])


def earlier(span, back):
    return replace(span, start=span.start - back.total_seconds(), end=span.end and span.end - back.total_seconds())


def test_query_counts_are_pinned(reader):
    counts = {}
    for label, url in routes(load(CELL + "array-mixed")).items():
        with CaptureQueriesContext(connection) as queries:
            assert reader.get(url, follow=True).status_code == 200, url
        counts[label] = len(queries)
    if os.environ.get("PIN_QUERIES"):
        PINNED.write_text(json.dumps(counts, indent=2) + "\n")
    assert counts == json.loads(PINNED.read_text())


def steps_of(client, url):
    steps = count()
    connection.connection.set_progress_handler(lambda: next(steps) < 0, STEP)
    try:
        assert client.get(url, follow=True).status_code == 200, url
    finally:
        connection.connection.set_progress_handler(None, 0)
    return STEP * next(steps)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite counts the steps of its queries.")
def test_no_route_does_more_work_as_the_history_grows(reader, monkeypatch):
    monkeypatch.setattr(lists, "MAX_EXAMINED", 20)
    monkeypatch.setattr(users, "LATEST_ENDED", 20)
    monkeypatch.setattr(recurring, "MAX_EXAMINED", 20)
    cluster = load(CELL + "array-mixed")
    urls = routes(cluster)
    # These sum the days of the history.
    urls = {label: url for label, url in urls.items() if not re.search("usage by|waste|trends", label)}
    add_history(cluster, range(20, 45))
    short = {label: steps_of(reader, url) for label, url in urls.items()}
    before = Job.objects.count()
    add_history(cluster, range(45, 145))
    added = Job.objects.count() - before
    grown = {label: steps_of(reader, url) - short[label] for label, url in urls.items()}
    # Merely passing over a row takes several steps.
    assert {label: steps for label, steps in grown.items() if steps > added} == {}
