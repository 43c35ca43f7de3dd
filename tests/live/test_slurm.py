"""The installed command against a real slurmctld: a wait, its fix as printed, an ending, and the totals of sacct."""

import json

import pytest

from .slurm_lab import lab


@pytest.fixture
def cluster(tmp_path):
    lab.install()
    cluster = lab.Cluster(tmp_path / "cluster")
    try:
        cluster.up(lab.Site(qos={"normal": "MaxTRESPerUser=cpu=2"}))
        yield cluster
    finally:
        cluster.down()


def test_a_wait_is_fixed_as_told_and_its_ending_is_read(cluster, installation):
    def why(job):
        installation.run("poll", "lab")
        return json.loads(installation.run("why", "lab", job, "--json").stdout)

    holder = cluster.submit("alice", "first", "-c 2 --comment=placeholder-secret")
    cluster.reach(holder, "RUNNING")
    job = cluster.submit("alice", "second", "", "sleep 2; exit 3")
    installation.env["SQUEUE_USERS"] = "bob"
    added = installation.run("cluster", "add", "lab", "--kind", "slurm", "--bin", cluster.wrappers)
    assert "1 partition, 3 nodes and 2 live jobs" in added.stdout
    verdict = why(job)["verdict"]
    assert (verdict["cause"], [one["id"] for one in verdict["holders"]]) == ("user-limit", [holder])

    cluster.admin("sh", "-ec", next(fix for fix in verdict["fixes"] if fix["changes"])["command"])
    lab.until(lambda: [row["State"] for row in cluster.records(job)] == ["FAILED"], "its record is written")
    verdict = why(job)["verdict"]
    assert (verdict["cause"], verdict["facts"]["exit_code"]) == ("application-error", 3)

    assert "0 new records, 1 already there" in installation.run("import-accounting", "lab", "--since", "2h ago").stdout
    [used] = map(json.loads, installation.run("usage", "lab", "--json").stdout.splitlines())
    assert used["wallclock_s"] == int(cluster.records(job)[0]["ElapsedRaw"])
