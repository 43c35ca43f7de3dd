import gzip
import io
import json
import subprocess

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection

from scheduler_insight.cli import backups
from scheduler_insight.history.models import Cluster
from tests.support import recordings
from tests.support.processes import Installation

RECORDINGS = {"yarn": "command-line", "hpc": "gridengine/8.1.9/cpu-limit", "mesos": "mesos/1.11.0/task-endings"}


def backup():
    backups.write_backup(file := io.BytesIO(), lambda table: None)
    return file.getvalue()


def restore(data):
    backups.restore_backup(io.BytesIO(data), lambda table: None)


def lines_of(data):
    return [json.loads(line) for line in gzip.decompress(data).splitlines()]


def packed(lines):
    return gzip.compress("\n".join(json.dumps(line, separators=(",", ":")) for line in lines).encode())


def every_row():
    return {model: list(model._base_manager.order_by("pk").values()) for model in apps.get_models()}


def empty():
    call_command("flush", interactive=False)


@pytest.fixture
def site(transactional_db, viewer):
    for name, recording in RECORDINGS.items():
        recordings.load(recording, as_name=name)
    Cluster.objects.filter(name="hpc").update(error="tab\t, \\N, line\n and 名前")


def test_a_restore_gives_back_every_row_and_new_rows_follow(site):
    before, saved = every_row(), backup()
    empty()
    restore(saved)
    assert every_row() == before
    assert recordings.load("healthy", as_name="new").applications.exists()


def test_a_move_to_postgresql_and_back_loses_nothing(site, command, postgres_url, tmp_path):
    there, file = Installation(tmp_path, DATABASE_URL=postgres_url), tmp_path / "insight.backup"
    before = every_row()
    assert "with 3 clusters" in command("backup", file)
    assert file.stat().st_mode & 0o777 == 0o600

    there.run("restore", file)
    assert "is not empty" in there.run("restore", file, check=False).stderr
    back = subprocess.run([there.command, "backup", "-"], env=there.env, capture_output=True, check=True).stdout
    there.run("replay", recordings.path_of("healthy"), "--name", "new")

    empty()
    restore(back)
    assert every_row() == before


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(site):
    other = connection.copy()

    def write_meanwhile(table):
        if table == "auth_user":
            other.cursor().execute("UPDATE auth_user SET username = 'renamed'")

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
