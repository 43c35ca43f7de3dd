"""Forecasts through polls and imports, to the API and the page."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import State
from scheduler_insight.jobs.forecasts import TOO_LITTLE, forecast_of
from scheduler_insight.jobs.record import forecasts
from scheduler_insight.jobs.summaries import Outlook
from tests.support.jobs import job_of
from tests.support.oncall import story  # noqa: F401
from tests.support.recordings import load, poll_frame
from tests.support.slurm import frames, named
from tests.support.story import HOLDER, at, waiter
from tests.web.support import text_of

API = "/api/v1/clusters/lab"


def history(count, start, wait_s=300):
    """Saved sacct output: jobs of carol's that each waited so long."""
    rows = ["JobID|JobName|User|Partition|State|Submit|Start|End|Timelimit|AllocTRES"]
    for number in range(count):
        submitted = int((start - timedelta(hours=count - number + 1)).timestamp())
        times = f"{submitted}|{submitted + wait_s + number % 7}|{submitted + wait_s + 600}"
        rows.append(f"{number + 1}|report|carol|batch|COMPLETED|{times}|01:00:00|cpu=2,mem=2G,node=1")
    return "\n".join(rows)


@pytest.fixture
def learned(db, command, tmp_path):
    def polled(scenario):
        frame = frames(scenario)[0]
        Cluster.objects.create(name="lab", kind="slurm", recording=True)
        (file := tmp_path / "sacct").write_text(history(600, frame.at))
        command("import_accounting", "lab", str(file))
        cluster = Cluster.objects.get()
        assert poll_frame(cluster, frame).ok
        return cluster

    return polled


def test_too_little_history_gives_no_forecast_and_says_so(db):
    verdict = job_of(load(named("cpus-full"), 0), scheduler_id="45584").verdict
    assert (verdict.forecast, verdict.no_forecast) == (None, TOO_LITTLE)


def test_imported_jobs_give_a_forecast_and_a_short_one_makes_waiting_the_first_advice(learned, api, reader):
    learned("cpus-full")
    verdict = api.get(f"{API}/applications/45584/").json()["verdict"]
    assert 60 < verdict["forecast"]["median_s"] <= verdict["forecast"]["bound_s"] <= 1800
    assert (verdict["forecast"]["sample"], verdict["fixes"][0]["by"]) == (500, "nobody")
    assert "nine in ten such jobs start within" in text_of(reader.get("/clusters/lab/applications/45584/"))


def test_a_held_job_gets_none(learned):
    verdict = job_of(learned("holds"), scheduler_id="55469").verdict
    assert (verdict.forecast, verdict.no_forecast) == (None, "It is held, so there is no forecast.")


def test_a_reservation_in_the_way_is_waited_out(learned):
    assert job_of(learned("maintenance-ahead"), scheduler_id="28489").verdict.forecast.median_s > 6.9 * 3600


def test_a_planned_start_bounds_the_forecast():
    outlook = Outlook(1000, (600, 1200, 3600, 7200, 9000, 20000, 50000), 0, 1500)
    assert forecast_of(outlook, 1000, (None, 0)).bound_s == 500


def test_what_if_gives_the_wait_and_a_time_limit_that_starts_at_once(learned, api):
    learned("backfill-too-long")
    found = api.post(f"{API}/what-if/", {"request": {"options": "-t 6:00:00"}}, "application/json").json()
    assert found["request"]["verdict"]["forecast"]["bound_s"] > 0
    assert found["alternatives"][0] == {"queue": "batch", "option": "--time=01:00:00", "forecast": None}


@pytest.mark.parametrize("same_process", [True, False])
def test_polls_teach_it_and_each_first_forecast_is_scored(story, same_process):  # noqa: F811
    story.poll(0, HOLDER)
    for turn in range(1, 5):
        began, waiting = 100 * turn, [waiter(100 * turn + n, 100 * turn - 5) for n in range(50)]
        story.poll(began, HOLDER, *waiting)
        if not same_process:
            forecasts._kept.clear()
        ran = {"state": State.SUCCEEDED, "requests": (), "started": at(began + 20), "ended": at(began + 30)}
        story.poll(began + 50, HOLDER, *(replace(app, **ran) for app in waiting))
    story.poll(600, HOLDER, new := waiter(999, 599))
    assert job_of(story.cluster, scheduler_id=new.id).verdict.forecast.sample == 100
