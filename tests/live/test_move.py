"""The move from SQLite to a real PostgreSQL, as docs/production.md gives it."""

import subprocess

import requests
from django.core.management import call_command

from scheduler_insight.accounts.tokens import create_token
from tests.support import recordings
from tests.support.processes import Installation
from tests.support.tables import every_row, fill_every_table


def test_a_move_to_postgresql_and_back_loses_nothing(transactional_db, viewer, command, postgres_url, tmp_path):
    there, file = Installation(tmp_path, DATABASE_URL=postgres_url), tmp_path / "move.gz"
    token = create_token(viewer)
    fill_every_table()
    before = every_row()
    command("backup", file)

    there.run("restore", file)
    back = subprocess.run([there.command, "backup", "-"], env=there.env, capture_output=True, check=True).stdout
    there.run("replay", recordings.path_of("healthy"), "--name", "new")
    with there.serving("serve", "--no-poll") as site:
        listed = requests.get(f"{site}/api/v1/clusters/", headers={"Authorization": f"Token {token}"}).json()
    assert {cluster["name"] for cluster in listed["results"]} == {"hpc", "mesos", "new", "yarn"}

    call_command("flush", interactive=False)
    file.write_bytes(back)
    command("restore", file)
    assert every_row() == before
