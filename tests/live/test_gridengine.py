"""The installed command against a real qmaster: a wait, its fix as printed, an ending, and the totals of qacct."""

import json
import os
import subprocess
import sys

import pytest

from scheduler_insight.problems.drain import drain
from scheduler_insight.sources.recording import read_frames
from tests.support.cells import collect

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
    cell.admin("sh", "-ec", next(fix for fix in verdict["fixes"] if fix["changes"])["command"])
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


def test_the_drain_command_closes_every_queue_of_one_host_and_lets_its_job_run_on(cell, installation):
    for queue in ("all.q", "long.q"):
        cell.queue(queue, slots=2)
    running = cell.submit("alice", "first", "-q all.q@node02")
    cells.until(lambda: cell.state(running) == "r", "the first job runs")
    installation.run("cluster", "add", "lab", "--kind", "gridengine", "--bin", cell.wrappers)

    def look(name):
        installation.run("record", "lab", recording := installation.home / name)
        return collect(*read_frames(recording))

    before = look("before.jsonl")
    cell.admin("sh", "-ec", drain(before, before.nodes["node02"]).command)
    pinned = cell.submit("bob", "second", "-l hostname=node02")
    cell.settle()
    assert (cell.state(running), cell.state(pinned)) == ("r", "qw")
    assert [node.id for node in look("after.jsonl").nodes.values() if not node.up] == ["node02"]
