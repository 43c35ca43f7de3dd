from datetime import timedelta

import pytest
from django.apps import apps
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster, Poll, SeriesBlock
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.jobs.live import stored_listing
from scheduler_insight.jobs.models import AllocationAttempt
from scheduler_insight.worker.poll import poll_now
from tests.support.jobs import attempts_of, jobs_of, runs_of, spans_of
from tests.support.recordings import answering, body, collect, frames, load, numbered, poll_frame, with_app

pytestmark = pytest.mark.django_db


def row_counts():
    counts = {model._meta.label: model.objects.count() for model in apps.get_models() if model is not Poll}
    return counts, list(SeriesBlock.objects.values_list("last")), [job.stored for job in jobs_of(Cluster.objects.get())]


def later(frame, **delta):
    return replace(frame, at=frame.at + timedelta(**delta))


@pytest.mark.parametrize(
    "recording", ["user-limit-factor", "queue-am-limit", "fair-max-resources", "bad-node", "fragmentation"]
)
def test_polling_an_unchanged_cluster_adds_no_rows_beyond_the_polls_own(recording):
    cluster, frame = load(recording, 1), frames(recording)[1]
    poll_frame(cluster, later(frame, seconds=25))
    before = row_counts()
    again = poll_frame(cluster, later(frame, seconds=40))
    assert (row_counts(), again.changes) == (before, 0)


def test_running_counters_are_no_change():
    cluster = load("healthy")
    moved = with_app(frames("healthy")[1], 1, memorySeconds=10**9, elapsedTime=10**6, progress=55)
    assert poll_frame(cluster, later(moved, seconds=15)).changes == 0


def test_a_verdict_is_one_span_until_its_cause_changes():
    cluster = load("user-limit-factor")
    first, second = spans_of(numbered(cluster, 1))
    moments = [frame.at for frame in frames("user-limit-factor")]
    assert (first.cause, first.started_at, first.ended_at) == ("user-limit", moments[1], moments[3])
    assert (second.cause, second.started_at, second.ended_at) == ("none", moments[3], None)


def test_holders_are_stored_once_for_all_who_wait_on_a_limit_and_go_with_the_wait():
    cluster = load("fair-max-resources", 1)
    [blocker] = stored_listing(cluster.pk).holders
    assert sum(job.verdict.blocker == blocker and bool(job.verdict.holders) for job in jobs_of(cluster)) == 2
    poll_frame(cluster, frames("fair-max-resources")[3])
    assert not stored_listing(cluster.pk).holders


def test_a_repeated_attempt_adds_to_a_count():
    recorded = frames("user-limit-factor")
    cluster = load("user-limit-factor", 1)
    rejected = AllocationAttempt.objects.filter(reason__outcome="rejected")
    before = dict(rejected.values_list("pk", "count"))
    poll_frame(cluster, recorded[2])
    after = dict(rejected.values_list("pk", "count"))
    assert after.keys() == before.keys()
    assert all(after[pk] > count for pk, count in before.items())


def test_attempts_are_stored_at_all_four_levels():
    load("user-limit-factor", as_name="a")
    levels = {
        level
        for cluster in (Cluster.objects.get(), load("behind-a-reservation"))
        for level in (attempt.level for attempt in attempts_of(cluster))
    }
    assert levels == {"queue", "application", "request", "node"}


def test_each_run_keeps_its_own_exit_state():
    runs = runs_of(numbered(load("two-different-attempts"), 1))
    assert [(run.number, run.exit.cause, run.exit.exit_code) for run in runs] == [
        (1, "memory-limit", -104),
        (2, "application-error", 1),
    ]
    assert "'PHYSICAL' memory limit" in runs[0].exit.diagnostics


def test_settings_are_kept_as_versions():
    name = "yarn.scheduler.capacity.root.adhoc.user-limit-factor"
    assert [version.values[name] for version in load("user-limit-factor").settings_versions.order_by("pk")] == [
        "1",
        "1",
        "4",
    ]


def test_a_node_keeps_the_history_of_its_states_even_when_it_is_gone():
    cluster = load("all-nodes-unhealthy")
    for seconds in (15, 30):
        empty = answering(frames("all-nodes-unhealthy")[-1], "/nodes", {"nodes": None})
        poll_frame(cluster, later(empty, seconds=seconds))
    spans = cluster.nodes.get(host="node1.lab").spans.order_by("pk")
    assert [span.state for span in spans] == ["RUNNING", "UNHEALTHY", "RUNNING", "GONE"]
    assert spans[1].detail == "ERROR /data is mounted read-only"


def test_ended_applications_are_fetched_from_the_watermark_and_stored_once(scheduler):
    frame = frames("success")[-1]
    finished = body(frame, "/apps")["apps"]["app"][0] | {"finishedTime": 1_000_000_000}
    just_behind = finished | {"id": "application_1_0002", "finishedTime": 999_990_000}
    server = scheduler(answering(frame, "/apps", {"apps": {"app": [finished]}}))
    poll_now(Cluster.objects.create(name="lab", kind="yarn", urls=[server.url]))
    server.frame = answering(frame, "/apps", {"apps": {"app": [finished, just_behind]}})
    server.requests.clear()

    poll_now(cluster := Cluster.objects.get())

    assert sum("finishedTimeBegin=913600000" in request.path for request in server.requests) == 1
    assert [len(spans_of(app)) for app in jobs_of(cluster)] == [1, 1]


def test_an_ending_far_behind_the_watermark_is_looked_for_before_it_is_called_vanished():
    first = with_app(frames("healthy")[1], 2, state="KILLED", finishedTime=1_000_000_000)
    assert numbered(collect(first, with_app(first, 1, state="KILLED", finishedTime=5)), 1).state == "killed"


def test_an_ending_dated_in_the_future_hides_no_later_one():
    frame = frames("success")[-1]
    snapshot = collect(with_app(frame, 1, finishedTime=4_000_000_000_000))
    assert snapshot.cursor["endings"]["watermark"] == frame.at.timestamp() * 1000


def test_a_gap_in_polling_is_noted():
    cluster, frame = load("healthy"), frames("healthy")[1]
    assert poll_frame(cluster, later(frame, seconds=15)).gap_since is None
    assert poll_frame(cluster, later(frame, hours=1)).gap_since == frame.at + timedelta(seconds=15)


def test_snapshots_read_back_whole_and_are_thinned_with_age():
    cluster, recorded = load("healthy"), frames("healthy")
    assert latest_snapshot(cluster) == collect(*recorded)
    for delta in ({"microseconds": 1}, {"hours": 2}, {"hours": 2, "microseconds": 1}):
        poll_frame(cluster, later(recorded[1], **delta))
    assert [bool(kept) for kept in cluster.polls.order_by("pk").values_list("snapshot", flat=True)][2:] == [
        False,
        True,
        True,
    ]
    assert cluster.polls.earliest("pk").snapshot
