"""What each page and list route asks of the database. PIN_QUERIES=1 writes the counts anew."""

import json
import os
from copy import copy
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduler_insight.history import stretches
from scheduler_insight.history.models import Application, Run, VerdictSpan
from scheduler_insight.history.record.imports import Importer
from scheduler_insight.ledger.models import Charge
from scheduler_insight.polling.catalogues import catalogue_for
from tests.benchmarks.routes import routes
from tests.support.cells import record
from tests.support.recordings import load

from .support import CELL

PINNED = Path(__file__).with_name("query_counts.json")
STEP = 10


def add_history(cluster, days):
    """For each of these days in the past, a copy of every ended application, and as many imported jobs."""
    originals = list(cluster.applications.exclude(ended_at=None).exclude(scheduler_id__startswith="old"))
    accounting = cluster.scheduler.accounting
    importer, read = Importer(cluster, accounting, catalogue_for(cluster)), accounting.reader()
    for day in days:
        back, copies = timedelta(days=day), {}
        for app in originals:
            copies[app.pk] = old = earlier(app, back, "submitted_at", "started_at", "ended_at", "since")
            old.scheduler_id = f"old{day}-{app.scheduler_id}"
        Application.objects.bulk_create(copies.values())
        for model, shift, times in (
            (Run, back, ("started_at", "ended_at")),
            (VerdictSpan, back, ("started_at", "ended_at")),
            (Charge, back.total_seconds(), ("start", "end")),
        ):
            rows = [earlier(row, shift, *times) for row in model.objects.filter(application__in=copies)]
            for row in rows:
                row.application = copies[row.application_id]
            model.objects.bulk_create(rows)
        end = int((cluster.read_at - back).timestamp())
        lines = (
            record(1000 * day + n, n % 2, app.user, end - 90, end - 60, end, status=n % 3, name=f"old{day}")
            for n, app in enumerate(originals)
        )
        importer.store(cluster, [read(line.encode()) for line in lines])


def earlier(row, shift, *times):
    row = copy(row)
    row.pk = None
    for name in times:
        setattr(row, name, getattr(row, name) and getattr(row, name) - shift)
    return row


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
    monkeypatch.setattr(stretches, "MOST_EXAMINED", 20)
    cluster = load(CELL + "array-mixed")
    urls = routes(cluster)
    # It sums the days of the history.
    del urls["API usage by user"]
    add_history(cluster, range(20, 45))
    short = {label: steps_of(reader, url) for label, url in urls.items()}
    before = Application.objects.count()
    add_history(cluster, range(45, 145))
    added = Application.objects.count() - before
    grown = {label: steps_of(reader, url) - short[label] for label, url in urls.items()}
    # Merely passing over a row takes several steps.
    assert {label: steps for label, steps in grown.items() if steps > added} == {}
