import gzip
import io
import json
from contextvars import Context

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection

from scheduler_insight.cli import backups
from scheduler_insight.clusters.models import Cluster
from tests.support import recordings
from tests.support.tables import every_row, fill_every_table


def backup():
    backups.write_backup(file := io.BytesIO(), lambda table: None)
    return file.getvalue()


def restore(data):
    backups.restore_backup(io.BytesIO(data), lambda table: None)


def lines_of(data):
    return [json.loads(line) for line in gzip.decompress(data).splitlines()]


def packed(lines):
    return gzip.compress("\n".join(json.dumps(line, separators=(",", ":")) for line in lines).encode())


def empty():
    call_command("flush", interactive=False)


@pytest.fixture
def site(transactional_db, viewer):
    fill_every_table()


def test_a_restore_gives_back_every_row_and_new_rows_follow(site):
    before, saved = every_row(), backup()
    assert {model._meta.db_table for model, rows in before.items() if not rows} == backups.LEFT_OUT
    empty()
    restore(saved)
    assert every_row() == before
    assert recordings.load("healthy", as_name="new").jobs.exists()


def test_the_file_is_its_owners_alone_and_is_never_overwritten(site, command, tmp_path):
    file = tmp_path / "insight.gz"
    assert "with 3 clusters" in command("backup", file)
    saved = file.read_bytes()
    with pytest.raises(CommandError, match="is never overwritten"):
        command("backup", file)
    with pytest.raises(CommandError, match="The database is not empty"):
        command("restore", file)
    assert (file.stat().st_mode & 0o777, file.read_bytes(), list(tmp_path.iterdir())) == (0o600, saved, [file])


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(site):
    other = connection.copy()

    def write_meanwhile(table):
        if table == "auth_user":
            Context().run(other.cursor().execute, "UPDATE auth_user SET username = 'renamed'")

    backups.write_backup(file := io.BytesIO(), write_meanwhile)
    other.close()
    assert User.objects.get().username == "renamed"
    assert b'"vera"' in gzip.decompress(file.getvalue())


def test_a_damaged_or_foreign_file_restores_nothing(site):
    saved = backup()
    header, *rest = lines = lines_of(saved)
    last_row = max(number for number, line in enumerate(lines) if isinstance(line, list))
    empty()
    for data, message in [
        (b"", "not a whole backup"),
        (b"SQLite format 3\0", "not a whole backup"),
        (saved[: len(saved) // 2], "not a whole backup"),
        (saved[:-8] + bytes(8), "not a whole backup"),
        (packed(lines[:-1]), "rows are missing"),
        (packed(lines[:last_row] + lines[last_row + 1 :]), "rows are missing"),
        (packed([*lines[: last_row + 1], *lines[last_row:]]), "The database refused"),
        (packed([header | {"migrations": [["history", "9999_later"]]}, *rest]), "a later release"),
    ]:
        with pytest.raises(backups.BackupError, match=message):
            restore(data)
        assert not Cluster.objects.exists()


def test_the_backup_of_an_earlier_release_is_migrated(installation, tmp_path):
    columns = ["id", "name", "kind", "urls", "options", "stated", "interval_s", "paused", "recording", "next_poll_at"]
    row = [7, "old", "yarn", [], {}, {}, 15, True, False, "2026-01-01T00:00:00+00:00"]
    blank = {"version": "", "flavour": "", "notices": [], "totals": {}, "error": ""}
    migrations = [["auth", "0001_initial"], ["history", "0001_initial"]]
    table = {"table": "history_cluster", "columns": [*columns, *blank]}
    (file := tmp_path / "old.backup").write_bytes(
        packed([{"format": backups.FORMAT, "migrations": migrations}, table, [*row, *blank.values()], {"rows": 1}])
    )
    installation.run("restore", file)
    assert "old" in installation.run("cluster", "list").stdout
