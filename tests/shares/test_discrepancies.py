from datetime import timedelta

import pytest
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.snapshot import Node, Queue, Share, Snapshot
from scheduler_insight.shares.audit import audit
from scheduler_insight.shares.record.discrepancies import Suspicion
from scheduler_insight.sources.base import SourceError
from scheduler_insight.sources.recording import ReplaySource
from tests.support.recordings import RECORDINGS, YARN, answering, body, collect, frames, poll_frame, with_app
from tests.web.support import one_line

from .history import SLOTS, hour, job, slots


def with_busy_node(frame, change):
    listing = body(frame, "/nodes")
    change(next(node for node in listing["nodes"]["node"] if node["numContainers"]))
    return answering(frame, "/nodes", listing)


def node_uses(megabytes):
    def change(node):
        node["usedMemoryMB"], node["usedResource"] = megabytes, {"memory": megabytes, "vCores": 1}

    return lambda frame: with_busy_node(frame, change)


def node_is(**fields):
    return lambda frame: with_busy_node(frame, lambda node: node.update(fields))


def queue_leaks(frame):
    tree = body(frame, "/scheduler")
    etl = next(q for q in tree["scheduler"]["schedulerInfo"]["queues"]["queue"] if q["queueName"] == "etl")
    etl["resources"]["resourceUsagesByPartition"][0]["used"]["memory"] += 1024
    return answering(frame, "/scheduler", tree)


def polled(*some_frames):
    cluster = Cluster.objects.create(name="lab", kind="yarn", recording=True)
    for number, frame in enumerate(some_frames):
        assert poll_frame(cluster, replace(frame, at=frame.at + timedelta(seconds=15 * number))).ok
    return cluster


@pytest.fixture(scope="module")
def healthy():
    """A frame whose books balance, with masters of 2 GB on known nodes."""
    return next(
        frame
        for frame in frames("queue-am-limit")
        if any(app.placements for app in collect(frame).applications.values())
    )


def test_no_recording_has_a_mismatch_in_two_polls_running():
    polls = 0
    for path in RECORDINGS.glob("yarn/*/*/frames.jsonl.xz"):
        snapshot, last = None, set()
        for frame in frames(str(path.parent.relative_to(RECORDINGS))):
            try:
                snapshot = YARN.collector.collect(ReplaySource(frame, YARN.collector.stand_in), snapshot, {})
            except SourceError:
                continue
            found = {mismatch.key for mismatch in audit(snapshot, YARN.wait_model(snapshot).counted)}
            assert not found & last, path
            last, polls = found, polls + 1
    assert polls > 200


@pytest.mark.parametrize(
    ("plant", "kind", "difference"),
    [
        (queue_leaks, "applications-queue", -1024),
        (node_uses(7168), "applications-nodes", -5120),
        (node_uses(1024), "over-release", 1024),
        (node_uses(-1024), "over-release", 3072),
        (node_is(state="LOST"), "node-gone", 2048),
        (node_is(totalResource={"memory": 1024, "vCores": 8}), "over-capacity", 1024),
    ],
)
def test_a_planted_fault_is_named_with_both_numbers_and_ends_when_mended(db, healthy, plant, kind, difference):
    cluster = polled(healthy, *[plant(healthy)] * 4, healthy)
    found = cluster.discrepancies.get(kind=kind)
    assert found.left - found.right == difference
    assert (found.started_at - healthy.at).total_seconds() == 15
    assert (found.ended_at - healthy.at).total_seconds() == 75


def test_a_master_on_an_unlisted_node_is_found_where_containers_were_not_read(db):
    frame = frames("busy-day")[1]
    app = next(app for app in collect(frame).applications.values() if app.held and app.placements is None)
    nodes = [node for node in body(frame, "/nodes")["nodes"]["node"] if node["id"] != app.runs[-1].node]
    found = polled(*[answering(frame, "/nodes", {"nodes": {"node": nodes}})] * 3).discrepancies.get(kind="node-gone")
    assert (found.node, app.id in found.applications) == (app.runs[-1].node, True)


def test_a_passing_difference_is_not_reported(db, healthy):
    leak = queue_leaks(healthy)
    assert not polled(leak, leak, healthy, leak, leak).discrepancies.exists()


def test_a_repeated_poll_does_not_make_a_difference_last(db, healthy):
    cluster = polled()
    for _ in range(4):
        poll_frame(cluster, queue_leaks(healthy))
    assert not cluster.discrepancies.exists()


def test_a_draining_node_and_an_uncounted_resource_are_no_fault(db, healthy):
    draining = node_is(state="DECOMMISSIONING")(healthy)
    assert not polled(*[draining] * 3, *[frames("vcores-ignored")[2]] * 3).discrepancies.exists()


def test_a_caller_without_rights_compares_only_queues_and_nodes(db):
    hidden = with_app(frames("caller-without-rights")[0], 1, resourceInfo=None)
    cluster = polled(*[hidden] * 3, *[queue_leaks(hidden)] * 3)
    assert [(row.kind, row.sides) for row in cluster.discrepancies.all()] == [
        ("queues-nodes", {"queues": 3072, "nodes": 2048})
    ]


@pytest.mark.parametrize(("sides", "polls"), [(lambda n: (n + 5, n), 8), (lambda n: (2 * n + 5, n), 40)])
def test_a_difference_between_moving_sides_must_last_longer(sides, polls):
    suspicion, seen = Suspicion(0, *sides(0)), 1
    while not suspicion.lasted:
        suspicion, seen = suspicion.then(*sides(seen), at=seen), seen + 1
    assert seen == polls


def test_pages_and_api_show_a_standing_discrepancy(reader, healthy):
    polled(*[queue_leaks(healthy)] * 3)
    [row] = reader.get("/api/v1/clusters/lab/discrepancies/?open=true").json()["results"]
    assert (row["queue"], row["sides"]["queue"] - row["sides"]["applications"]) == ("root.etl", 1024)
    assert row["summary"] in reader.get("/clusters/lab/discrepancies/").text
    assert "See 1 discrepancy" in one_line(reader.get("/clusters/lab/"))
    assert reader.get("/api/v1/clusters/lab/discrepancies/?open=false").json()["results"] == []


@pytest.mark.parametrize(("nodes", "queues"), [(("n1", "n2"), []), (("n1",), ["a", "b"])])
def test_only_a_parallel_job_may_count_in_two_queues(nodes, queues):
    parts = {node: slots(8 / len(nodes)) for node in nodes}
    snapshot = Snapshot(
        at=hour(0),
        kind="any",
        queues={name: Queue(path=name, shares={"": Share(used=slots(4))}) for name in "ab"},
        nodes={node: Node(id=node, host=node, up=True, total=slots(8), used=used) for node, used in parts.items()},
        applications={"a1": job("a1", 8, placements=parts)},
    )
    assert [mismatch.queue for mismatch in audit(snapshot, (SLOTS,))] == queues
