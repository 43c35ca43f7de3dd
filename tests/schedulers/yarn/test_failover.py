"""What a new ResourceManager process says before its nodes and the applications' masters have come back."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.support.recordings import answering, body, collect, frames, numbered, verdicts_of, with_app

HEALTHY = frames("healthy")[1]


def after_failover(frame, seconds):
    info = body(frame, "/info")
    info["clusterInfo"]["startedOn"] += 1
    return replace(answering(frame, "/info", info), at=frame.at + timedelta(seconds=seconds))


def recovered(**fields):
    bare = {"allocatedMB": 0, "allocatedVCores": 0, "runningContainers": 0, "resourceInfo": None}
    return with_app(HEALTHY, 1, state="ACCEPTED", **bare, **fields)


def test_an_application_runs_on_until_its_master_is_overdue():
    polls = [HEALTHY, after_failover(recovered(), 15), after_failover(recovered(), 300)]
    snapshot = collect(*polls)
    assert (numbered(snapshot, 1).state, verdicts_of(snapshot)[1].cause) == ("running", "none")
    assert numbered(snapshot, 1).held == numbered(collect(HEALTHY), 1).held
    assert "awaits 1 application master" in snapshot.notices[0]
    assert numbered(collect(*polls, after_failover(recovered(), 1000)), 1).state == "waiting"


@pytest.mark.parametrize(
    "frame",
    [
        recovered(),
        after_failover(recovered(amContainerLogs="http://n/container_1_0001_02_000001/u"), 15),
        after_failover(
            recovered(amContainerLogs="", resourceRequests=[{"numContainers": 1, "capability": {"memory": 1024}}]), 15
        ),
    ],
    ids=["no failover", "a new attempt is launched", "a new attempt asks for a master"],
)
def test_an_application_that_needs_a_new_master_does_wait(frame):
    assert numbered(collect(HEALTHY, frame), 1).state == "waiting"


def test_a_node_that_has_yet_to_return_does_not_make_a_request_too_large():
    large = {"numContainers": 1, "nodeLabelExpression": "", "capability": {"memory": 6144, "vCores": 1}}
    asking = with_app(HEALTHY, 1, resourceRequests=[large])
    small = {"id": "small:1", "state": "RUNNING", "totalResource": {"memory": 4096, "vCores": 4}}
    refilling = answering(asking, "/nodes", {"nodes": {"node": [small]}})
    polls = [asking, after_failover(refilling, 15), after_failover(refilling, 30)]
    assert verdicts_of(collect(*polls))[1].cause == "node-unavailable"
    assert list(collect(*polls, *[after_failover(refilling, 700)] * 2).nodes) == ["small:1"]
