"""The picture of a job's life on its page."""

from datetime import timedelta

from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.times import stamp
from tests.support.jobs import jobs_of
from tests.support.recordings import frames, load, numbered, poll_frame

from .support import text_of


def parts_of(reader, job, **query):
    return dict(reader.get(job.get_absolute_url(), query).context["timeline"].parts)


def test_a_wait_lies_on_the_axis_with_its_attempts_and_is_told_as_text(reader):
    job = numbered(load("queue-am-limit", 1), 2)
    parts = parts_of(reader, job)
    assert list(parts) == ["Waiting", "Allocation attempts"]
    assert (parts["Waiting"][-1].label, parts["Waiting"][-1].bars[-1].end) == ("AM limit", 100)
    assert all(row.dotted and row.markers for row in parts["Allocation attempts"])
    assert f"AM limit {parts['Waiting'][-1].figure}" in text_of(reader.get(job.get_absolute_url())).replace("  ", " ")


def test_each_node_has_a_row_and_a_run_that_was_lost_is_marked_where_it_ended(reader):
    job = numbered(load("busy-day"), 1)
    first, second = parts_of(reader, job)["Running"]
    assert [first.node, second.node] == [run.node for run in job.stored.app.runs]
    assert [(marker.label, marker.tone) for marker in first.markers] == [("Run 1: Node lost", "bad")]
    assert first.bars[0].x < first.markers[0].x <= second.bars[0].x + 1


def test_the_ending_is_shown_only_once_it_has_come(reader):
    cluster = load("slurm/22.05.8/busy-day")
    job = next(job for job in jobs_of(cluster) if job.cause == "time-limit")
    (ending,) = parts_of(reader, job)["Ending"]
    assert (ending.label, ending.markers[0].x) == ("Time limit", 100)
    then = parts_of(reader, job, at=stamp(job.stored.spans[0].started_at + timedelta(seconds=1)))
    assert ("Ending" in then, then["Running"][0].markers) == (False, [])


def test_no_wait_is_drawn_past_the_start_of_the_run_that_ended_it(reader):
    cluster, checked = load("slurm/22.05.8/busy-day"), 0
    for job in [job for job in jobs_of(cluster) if job.started_at and job.stored.spans[0].state == "waiting"][:5]:
        parts = parts_of(reader, job)
        began = parts["Running"][0].bars[0].x
        # The thinnest bar is wider than the time that it stands for.
        assert max(bar.end for row in parts["Waiting"] for bar in row.bars) <= began + 0.7
        checked += 1
    assert checked


def test_a_time_without_polls_is_shaded_and_explained(reader):
    cluster, waits = Cluster.objects.create(name="lab", kind="yarn", recording=True), frames("queue-am-limit")[1]
    poll_frame(cluster, waits)
    poll_frame(cluster, replace(waits, at=waits.at + timedelta(hours=1)))
    page = reader.get(numbered(cluster, 2).get_absolute_url())
    assert page.context["timeline"].gaps[0].width > 90
    assert "no poll succeeded, so the cause may have been another" in text_of(page)
