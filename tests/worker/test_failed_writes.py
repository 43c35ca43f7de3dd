"""The database has no room. tests/live/test_full_disk.py has a disk that is really full."""

import logging
import sqlite3
from contextlib import contextmanager

import pytest
from django.core.management import CommandError
from django.db import OperationalError, connection

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.models import Classification
from scheduler_insight.storage import outages
from scheduler_insight.worker import tasks
from tests.support import cells, recordings


@pytest.fixture(autouse=True)
def nothing_logged_yet(monkeypatch):
    monkeypatch.setattr(outages, "_logged_at", {})


@pytest.fixture
def lab(db, scheduler):
    return Cluster.objects.create(name="lab", kind="yarn", urls=[scheduler(recordings.frames("healthy")[1]).url])


@contextmanager
def no_room(for_table=""):
    def execute(run, sql, *arguments):
        if sql.startswith(("INSERT", "UPDATE", "COPY")) and for_table in sql:
            cause = sqlite3.OperationalError("disk I/O error")
            cause.sqlite_errorname = "SQLITE_IOERR_WRITE"
            raise OperationalError(*cause.args) from cause
        return run(sql, *arguments)

    with connection.execute_wrapper(execute):
        yield


def test_the_probe_fails_while_nothing_can_be_written(transactional_db, client):
    with no_room():
        answer = client.get("/healthz")
    assert (answer.status_code, answer.json()) == (503, {"status": "the database cannot store anything"})


def test_the_probe_fails_from_a_poll_without_room_until_one_is_stored(lab, client, command):
    with no_room("history_node"):
        tasks.do(f"poll:{lab.pk}")
    assert (client.get("/healthz").status_code, f"poll:{lab.pk}" in tasks.due()) == (503, False)
    command("poll", "lab")
    assert client.get("/healthz").status_code == 200


def test_a_cluster_is_not_polled_again_and_again_for_nothing(lab):
    with no_room("history_"):
        tasks.do(f"poll:{lab.pk}")
    assert (lab.polls.count(), f"poll:{lab.pk}" in tasks.due()) == (0, False)


def test_the_log_gets_one_line_and_no_traceback(transactional_db, lab, client, viewer, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("django.request"), "filters", [outages.without_outage_tracebacks])
    client.raise_request_exception = False
    with no_room():
        for name in tasks.due() * 5:
            tasks.do(name)
        assert client.post("/login/", {"username": "vera", "password": "a long password"}).status_code == 503
    assert [(line.exc_info, "cannot store anything" in line.message) for line in caplog.records] == [(None, True)]


@pytest.mark.parametrize(
    "arguments",
    [
        ("poll", "lab"),
        ("cluster", "edit", "lab", "--pause"),
        ("user", "add", "ada", "--role", "admin"),
        ("prune", "lab", "--keep-days", 1),
        ("replay", recordings.path_of("healthy"), "--name", "new"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_command_ends_in_one_sentence(lab, command, arguments):
    with no_room(), pytest.raises(CommandError, match=r"^This was not finished, as the database cannot store [^\n]*$"):
        command(*arguments)


def test_an_import_that_is_repeated_with_more_records_shares_the_classifications(command, tmp_path):
    Cluster.objects.create(name="hpc", kind="gridengine")
    for jobs in (2, 4, 6):
        (file := tmp_path / "accounting").write_text("".join(cells.record(n, status=n % 2) for n in range(1, jobs + 1)))
        assert "2 new records" in command("import_accounting", "hpc", file)
    assert sorted(Classification.objects.values_list("state", flat=True)) == ["failed", "succeeded"]
