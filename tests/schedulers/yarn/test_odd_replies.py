"""A call that fails, an odd record or an odd listing costs only itself."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster, StateSpan
from scheduler_insight.schedulers.yarn.manager import DETAIL_DEADLINE_S
from scheduler_insight.shares.audit import audit
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.sources.recording import ReplaySource
from scheduler_insight.worker.recordings import open_replay
from tests.support.jobs import charges_of, jobs_of, spans_of, standings_of
from tests.support.recordings import (
    API,
    RECORDINGS,
    YARN,
    answering,
    body,
    collect,
    frames,
    numbered,
    poll_frame,
    verdicts_of,
    with_app,
)

HEALTHY = frames("healthy")[1]
BORROWED = frames("borrowed-partition")[1]
BROKEN = Reply(500, "text/html", "<html>")


def later(frame, seconds):
    return replace(frame, at=frame.at + timedelta(seconds=seconds))


def failing(frame, path):
    assert path in frame.replies
    return replace(frame, replies={**frame.replies, path: BROKEN})


def with_node(frame, **fields):
    listing = body(frame, "/nodes")
    listing["nodes"]["node"][0].update(fields)
    return answering(frame, "/nodes", listing)


def without_queue(frame, name):
    tree = body(frame, "/scheduler")
    queues = tree["scheduler"]["schedulerInfo"]["queues"]
    queues["queue"] = [queue for queue in queues["queue"] if queue["queueName"] != name]
    return answering(frame, "/scheduler", tree)


@pytest.mark.parametrize("path", [f"{API}/get-node-labels", f"{API}/metrics", f"{API}/scheduler-conf", "/conf"])
def test_an_optional_call_keeps_its_last_answer_and_tells_its_age(path):
    stored = {"property": [{"name": "yarn.scheduler.capacity.maximum-applications", "value": "7"}]}
    frame = answering(BORROWED, "/scheduler-conf", stored)
    good, after = collect(frame), collect(frame, later(failing(frame, path), 900))
    assert good.shared_partitions
    assert (after.shared_partitions, after.settings) == (good.shared_partitions, good.settings)
    assert after.metrics == good.metrics
    (notice,) = after.notices
    assert "the answer of 15 min ago is used" in notice


def test_no_labels_are_not_believed_while_nodes_have_them():
    after = collect(BORROWED, later(answering(BORROWED, "/get-node-labels", {}), 15))
    assert after.shared_partitions == collect(BORROWED).shared_partitions != ()


def test_a_slow_poll_keeps_the_labels_that_it_skips():
    class Slow(ReplaySource):
        spent = timedelta()

        def get(self, endpoint, path, accept=JSON):
            self.spent += timedelta(seconds=DETAIL_DEADLINE_S)
            return super().get(endpoint, path, accept)

        def now(self):
            return super().now() + self.spent

    good = collect(BORROWED)
    after = YARN.collector.collect(Slow(later(BORROWED, 15), YARN.collector.stand_in), good, {})
    assert after.shared_partitions == good.shared_partitions
    assert any("node labels" in notice and "The poll took more" in notice for notice in after.notices)


def test_an_application_waits_for_its_outcome_while_the_endings_cannot_be_read():
    ended = later(with_app(HEALTHY, 1, state="KILLED", finishedTime=int(HEALTHY.at.timestamp() * 1000)), 15)

    class WithoutEndings(ReplaySource):
        def get(self, endpoint, path, accept=JSON):
            return BROKEN if "states=FINISHED" in path else super().get(endpoint, path, accept)

    snapshot = collect(HEALTHY)
    for _ in range(3):
        snapshot = YARN.collector.collect(WithoutEndings(ended, YARN.collector.stand_in), snapshot, {})
        assert (numbered(snapshot, 1).state, "the ended applications" in snapshot.notices[0]) == ("running", True)
    assert (
        numbered(YARN.collector.collect(ReplaySource(ended, YARN.collector.stand_in), snapshot, {}), 1).state
        == "killed"
    )


def test_an_earlier_attempt_that_could_not_be_read_is_asked_for_again():
    frame = frames("two-different-attempts")[-1]
    broken = failing(frame, next(path for path in frame.replies if path.endswith("_000001")))
    assert "earlier attempts" in collect(broken).notices[0]
    assert numbered(collect(broken, later(frame, 15)), 1).runs[0].statement.exit_code == -104


@pytest.mark.parametrize(
    "fields", [{"state": None}, {"state": "DOZING"}, {"id": None}, {"id": "a" * 700}], ids=lambda f: str(f)[:20]
)
def test_an_odd_application_stays_as_it_was_and_the_others_move_on(fields):
    listing = body(with_app(with_app(HEALTHY, 2, name="renamed"), 1, **fields), "/apps")
    odd = answering(HEALTHY, "/apps?states=NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING", listing)
    snapshot = collect(HEALTHY, later(odd, 15), later(odd, 30), later(odd, 45))
    assert (numbered(snapshot, 1).state, numbered(snapshot, 2).name) == ("running", "renamed")
    assert "1 application" in snapshot.notices[0]
    assert "45 s ago" in snapshot.notices[0]


@pytest.mark.parametrize("fields", [{"state": None}, {"id": []}, {"id": "n" * 700}], ids=lambda f: str(f)[:15])
def test_an_odd_node_stays_as_it_was(fields):
    odd = with_node(HEALTHY, **fields)
    snapshot = collect(HEALTHY, later(odd, 15), later(odd, 30))
    assert snapshot.nodes == collect(HEALTHY).nodes
    assert "1 node" in snapshot.notices[0]


def test_sums_are_not_audited_while_a_record_is_left_out():
    busy = next(node["id"] for node in body(HEALTHY, "/nodes")["nodes"]["node"] if node["numContainers"])
    nodes = [node | ({"state": 3} if node["id"] == busy else {}) for node in body(HEALTHY, "/nodes")["nodes"]["node"]]
    assert audit(collect(answering(HEALTHY, "/nodes", {"nodes": {"node": nodes}})), ("memory_mb",)) == []


def test_a_queue_without_a_name_is_left_out():
    tree = body(HEALTHY, "/scheduler")
    tree["scheduler"]["schedulerInfo"]["queues"]["queue"].append({"queueName": None})
    snapshot = collect(answering(HEALTHY, "/scheduler", tree))
    assert (snapshot.queues, "1 queue" in snapshot.notices[0]) == (collect(HEALTHY).queues, True)


ODD_LISTINGS = {
    "no applications": answering(HEALTHY, "/apps", {"apps": None}),
    "one application": answering(HEALTHY, "/apps", {"apps": {"app": body(HEALTHY, "/apps")["apps"]["app"][:1]}}),
    "no applications, no metrics": failing(answering(HEALTHY, "/apps", {"apps": None}), f"{API}/metrics"),
    "no nodes": answering(HEALTHY, "/nodes", {"nodes": None}),
    "no queue": without_queue(HEALTHY, "etl"),
}


@pytest.mark.parametrize("odd", ODD_LISTINGS.values(), ids=ODD_LISTINGS)
def test_one_contradicted_listing_leaves_no_trace_in_the_history_or_the_ledger(db, odd):
    def spans():
        told = [spans_of(job) for job in jobs_of(cluster)]
        return told, StateSpan.objects.count(), len(charges_of(cluster)), standings_of(cluster)

    cluster = Cluster.objects.create(name="lab", kind="yarn", recording=True)
    for seconds in (0, 1):
        poll_frame(cluster, later(HEALTHY, seconds))
    as_before = spans()
    assert poll_frame(cluster, later(odd, 15)).ok
    assert "no longer lists" in cluster.notices[-1]
    poll_frame(cluster, later(HEALTHY, 30))
    assert (spans(), cluster.notices) == (as_before, [])


def test_a_second_poll_confirms_a_listing():
    odd = ODD_LISTINGS["no applications"]
    assert {verdict.cause for verdict in verdicts_of(collect(HEALTHY, odd, odd)).values()} == {"vanished"}


def test_placements_of_an_earlier_poll_raise_no_over_release(db):
    replay = open_replay(RECORDINGS / "inputs" / "stale-placements-discrepancy.jsonl.xz", "lab")
    assert all(poll.ok for poll in replay.polls())
    assert not replay.cluster.discrepancies.filter(kind="over-release").exists()
