"""The installed command against a real qmaster: a wait, its fix as printed, an ending, and the totals of qacct."""

import json
import os
import subprocess
import sys

import pytest

from .gridengine_lab import LAB
from .gridengine_lab import cell as cells


@pytest.fixture
def cell(tmp_path):
    cells.install()
    before = os.umask(0o022)
    cell = cells.Cell(tmp_path / "cell")
    try:
        cell.up()
        yield cell
    finally:
        cell.down()
        os.umask(before)


def test_a_wait_is_fixed_as_told_and_its_ending_is_read(cell, installation):
    def why(job):
        installation.run("poll", "lab")
        return json.loads(installation.run("why", "lab", job, "--json").stdout)

    cell.scheduler(schedd_job_info="false")
    cell.queue("all.q", slots=4)
    cell.quota("per_user", "users {*} to slots=1")
    holder = cell.submit("alice", "first", "-v TOKEN=placeholder-secret")
    cells.until(lambda: cell.state(holder) == "r", "the first job runs")
    job = cell.submit("alice", "second", script="exit 3")
    place = ("--bin", cell.wrappers, "--accounting", cell.accounting)
    assert "SGE 8.1.9 answers" in installation.run("cluster", "add", "lab", "--kind", "gridengine", *place).stdout

    verdict = why(job)["verdict"]
    assert (verdict["cause"], [held["id"] for held in verdict["holders"]]) == ("user-limit", [holder])
    cell.admin("sh", "-ec", verdict["fixes"][0]["command"])
    cells.until(lambda: cell.records(job), "the second job has run")
    ended = why(job)
    assert (ended["state"], ended["verdict"]["facts"]["exit_code"]) == ("failed", 3)

    installation.run("record", "lab", recording := installation.home / "lab.jsonl")
    assert holder in recording.read_text()
    assert "placeholder-secret" not in recording.read_text()

    history = cell.path("/opt/history")
    with history.open("w") as file:
        subprocess.run([sys.executable, LAB / "make_accounting.py", "2000"], stdout=file, check=True)
    installation.run("import-accounting", "lab", history)
    rows = (line.split() for line in cell.admin("qacct", "-f", "/opt/history", "-o").splitlines()[2:])
    theirs = {row[0]: pytest.approx((float(row[1]), float(row[4])), abs=0.001) for row in rows}
    ours = map(json.loads, installation.run("usage", "lab", "--json").stdout.splitlines())
    assert {row["name"]: (row["wallclock_s"], row["cpu_s"]) for row in ours if row["name"] != "alice"} == theirs

    cell.stop_qmaster()
    assert "The qmaster does not answer" in installation.run("poll", "lab", check=False).stderr
    assert json.loads(installation.run("why", "lab", holder, "--json").stdout)["state"] == "running"
