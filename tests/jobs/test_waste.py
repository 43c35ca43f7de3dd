"""What was asked for and used, what to ask for next, and the sums of it."""

from datetime import timedelta

import pytest

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.models import Shortage
from tests.support.recordings import poll_frame
from tests.support.slurm import frames
from tests.web.support import text_of

API = "/api/v1/clusters/lab"
FRAME = frames("memory-fragmented")[0]
HOUR = 3600


def start_of(number):
    return int((FRAME.at - timedelta(days=3)).timestamp()) + number * 2 * HOUR


@pytest.fixture
def ran(db, command, tmp_path):
    cluster = Cluster.objects.create(name="lab", kind="slurm", recording=True)

    def imported(*runs, name="night_{}", user="ada", gb=120):
        """Each is a state and a peak, of an hour on four CPUs with one of them busy."""
        rows = ["JobID|JobName|User|Partition|State|Start|End|Timelimit|AllocTRES|MaxRSS|TotalCPU"]
        for number, (state, peak) in enumerate(runs, 1):
            times = f"{start_of(number)}|{start_of(number) + HOUR}|02:00:00"
            rows.append(f"{number}|{name.format(number)}|{user}|batch|{state}|{times}|cpu=4,mem={gb}G,node=1||01:00:00")
            rows.append(f"{number}.batch|batch|||{state}|{times}||{peak}|")
        (file := tmp_path / "sacct").write_text("\n".join(rows))
        command("import_accounting", "lab", str(file))
        assert poll_frame(Cluster.objects.get(), FRAME).ok
        return cluster

    return imported


def advice(api, id_):
    return [(fix["summary"], fix["command"]) for fix in api.get(f"{API}/applications/{id_}/").json()["next_requests"]]


def test_a_missing_figure_is_no_zero(ran, api, reader):
    ran(("COMPLETED", "11G"), ("COMPLETED", ""))
    first, second = (api.get(f"{API}/applications/{id_}/").json()["efficiency"] for id_ in (1, 2))
    assert first["asked"] == {"memory_mb": 122880, "cpus": 4, "runtime_s": 7200}
    assert (first["used"], second["used"]) == ({"memory_mb": 11264, **second["used"]}, {"cpus": 1, "runtime_s": HOUR})
    assert "Memory Not measured" in text_of(reader.get("/clusters/lab/applications/2/"))
    [row] = api.get(f"{API}/waste/").json()["results"]
    assert (row["name"], row["held_hours"], row["unused_hours"]) == ("ada", 120, 109)


def test_runs_that_wasted_nothing_are_not_called_unmeasured(ran, reader):
    ran(("COMPLETED", "8G"), gb=8)
    assert "No user left enough unused to be listed." in text_of(reader.get("/clusters/lab/waste/"))


def test_a_job_that_recurs_is_told_what_to_ask_for(ran, api):
    ran(*[("COMPLETED", "11G")] * 6)
    assert advice(api, 6) == [("Its last 6 runs peaked at 11 GB. Ask for 16 GB and not 120 GB.", "--mem=16G")]
    assert advice(api, 4) == []


def test_after_a_memory_kill_the_advice_is_more_and_never_less(ran, api):
    ran(*[("COMPLETED", "1G")] * 5, ("OUT_OF_MEMORY", "4M"), ("COMPLETED", "1G"), gb=8)
    assert advice(api, 6) == [("It was killed at its limit. Ask for 16 GB and not 8 GB.", "--mem=16G")]
    assert advice(api, 7) == []


@pytest.mark.parametrize(("peak", "first"), [("2G", "none"), ("7G", None)])
def test_a_cut_comes_first_if_its_history_supports_it_and_goes_if_it_would_kill(ran, api, peak, first):
    waiting = next(line for line in FRAME.commands["squeue"].stdout.splitlines() if "84417" in line).split()
    ran(*[("COMPLETED", peak)] * 6, name=waiting[2], user=waiting[3], gb=8)
    fixes = api.get(f"{API}/applications/84417/").json()["verdict"]["fixes"]
    cuts = [(n, fix["risk"]) for n, fix in enumerate(fixes) if "MinMemoryNode" in (fix["command"] or "")]
    assert cuts == ([(0, first)] if first else [])


def test_the_part_while_others_waited_and_the_export(ran, api, reader):
    for user, number in (("bob", 1), ("ada", 2)):
        span = {"start": start_of(number), "end": start_of(number) + HOUR / 2}
        Shortage.objects.create(cluster=Cluster.objects.get(), resource="cpus", user=user, **span)
    ran(*[("COMPLETED", "1G")] * 2, name="=night_{}")
    [row] = api.get(f"{API}/waste/", {"resource": "cpus", "by": "job"}).json()["results"]
    assert row == {
        "name": "=night_#",
        "user": "ada",
        "held_hours": 8,
        "unused_hours": 6,
        "while_others_waited_hours": 1.5,
    }
    assert "75% of the CPUs that measured jobs held went unused" in text_of(
        reader.get("/clusters/lab/waste/?resource=cpus")
    )
    assert '"\'=night_#","ada",240' in reader.get("/clusters/lab/waste/export/?by=job").text
    assert [reader.get("/clusters/lab/waste/?days=0").status_code, api.get(f"{API}/waste/?by=x").status_code] == [
        400
    ] * 2
