"""Shapes that the lab's versions do not write. They are made up, after the forms of older versions."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from scheduler_insight.explain.verdicts import explain
from scheduler_insight.sources.base import JSON, Reply, SourceError
from tests.support.recordings import (
    API,
    CATALOGUE,
    YARN,
    answering,
    body,
    collect,
    frames,
    numbered,
    verdicts_of,
    with_app,
)

HEALTHY = frames("healthy")[1]
LIMITED = frames("user-limit-factor")[1]


def leaf(name, percent, **more):
    return {
        "queueName": name,
        "capacity": percent,
        "absoluteCapacity": percent,
        "absoluteMaxCapacity": 100,
        "numActiveApplications": 0,
        **more,
    }


def with_queues(frame, *queues):
    info = {"type": "capacityScheduler", "queueName": "root", "capacity": 100, "queues": {"queue": list(queues)}}
    return answering(frame, "/scheduler", {"scheduler": {"schedulerInfo": info}})


@pytest.mark.parametrize("nothing", [None, {}, ""])
def test_an_empty_list_is_written_in_three_ways(nothing):
    snapshot = collect(answering(answering(HEALTHY, "/apps", {"apps": nothing}), "/nodes", {"nodes": nothing}))
    assert (snapshot.applications, snapshot.nodes) == ({}, {})


def test_a_bare_inf_does_not_cost_the_reply_or_touch_a_name():
    text = json.dumps(
        body(with_app(HEALTHY, 1, name='a":INF, b', queueUsagePercentage="?", memorySeconds="?"), "/apps")
    )
    app = numbered(collect(answering(HEALTHY, "/apps", text.replace('"?"', "INF"))), 1)
    assert (app.name, app.resource_seconds.get("memory_mb")) == ('a":INF, b', None)


def test_repeated_entry_keys_are_all_kept_for_an_ended_application():
    frame = frames("success")[-1]
    entries = '{"entry":{"key":"yarn.io/gpu","value":"7"},"entry":{"key":"vcores","value":"1"}}'
    text = json.dumps(body(with_app(frame, 1, resourceSecondsMap="?"), "/apps")).replace('"?"', entries)
    assert numbered(collect(answering(frame, "/apps", text)), 1).resource_seconds["gpus"] == 7


def test_shares_come_from_percentages_where_there_are_no_effective_resources():
    queue = collect(with_queues(HEALTHY, leaf("etl", 25, resourcesUsed={"memory": 512, "vCores": 1}))).queues[
        "root.etl"
    ]
    assert (queue.shares[""].guaranteed["memory_mb"], queue.shares[""].used["memory_mb"]) == (6144, 512)


def test_a_repeated_leaf_name_is_resolved_by_who_is_in_the_queue():
    def parent(name, *users):
        return {
            "queueName": name,
            "queues": {"queue": leaf("etl", 50, users={"user": [{"username": u} for u in users]})},
        }

    frame = with_app(with_app(HEALTHY, 1, queue="etl"), 2, queue="etl")
    snapshot = collect(with_queues(frame, parent("prod", "carol"), parent("test", "alice")))
    assert (numbered(snapshot, 1).queue, numbered(snapshot, 2).queue) == ("root.test.etl", "etl")


def test_a_tree_may_be_deep():
    tree = leaf("q", 100)
    for _ in range(40):
        tree = {"queueName": "q", "queues": {"queue": [tree]}}
    assert collect(with_queues(HEALTHY, tree)).queues["root" + ".q" * 41].leaf


def test_the_fair_scheduler_of_2_7_lists_children_without_a_wrapper():
    root = {"queueName": "root", "childQueues": [{"queueName": "root.etl", "numActiveApps": 0, "maxApps": 3}]}
    snapshot = collect(
        answering(
            HEALTHY, "/scheduler", {"scheduler": {"schedulerInfo": {"@xsi.type": "fairScheduler", "rootQueue": root}}}
        )
    )
    assert snapshot.settings["root.etl.maxRunningApps"] == "3"


def test_the_fifo_scheduler_has_one_queue_and_still_explains_a_wait():
    info = {"type": "fifoScheduler", "qstate": "RUNNING", "usedNodeCapacity": 24576}
    frame = answering(frames("fair-drf-vcores")[1], "/scheduler", {"scheduler": {"schedulerInfo": info}})
    request = {"resourceName": "*", "numContainers": 1, "capability": {"memory": 9216, "vCores": 1}}
    snapshot = collect(with_app(frame, 2, resourceRequests=request))
    assert (list(snapshot.queues), verdicts_of(snapshot)[2].cause) == (["default"], "never-fits")


def gpus(count):
    return {
        "memory": 1024,
        "vCores": 1,
        "resourceInformations": {"resourceInformation": [{"name": "yarn.io/gpu", "value": count}]},
    }


@pytest.mark.parametrize(("asked", "cause"), [(1, "no-node-fits"), (3, "never-fits")])
def test_gpus_count_like_any_resource(asked, cause):
    nodes = body(HEALTHY, "/nodes")
    for node in nodes["nodes"]["node"]:
        node |= {"totalResource": gpus(2) | {"memory": 8192, "vCores": 8}, "usedResource": gpus(2)}
    frame = with_queues(answering(HEALTHY, "/nodes", nodes), leaf("etl", 100, userLimitFactor=10))
    frame = with_app(frame, 1, resourceRequests=[{"resourceName": "*", "numContainers": 1, "capability": gpus(asked)}])
    verdict = verdicts_of(
        collect(frame, stated={"yarn.scheduler.capacity.resource-calculator": "DominantResourceCalculator"})
    )[1]
    assert (verdict.cause, verdict.facts["resource"], verdict.facts["requested_gpus"]) == (cause, "yarn.io/gpu", asked)


def test_a_node_that_is_down_keeps_the_size_that_it_was_last_seen_with():
    nodes = body(HEALTHY, "/nodes")
    nodes["nodes"]["node"] = [
        {"id": node["id"], "state": "LOST", "availMemoryMB": 0} for node in nodes["nodes"]["node"]
    ]
    assert collect(HEALTHY, answering(HEALTHY, "/nodes", nodes)).nodes["node1.lab:8041"].total["memory_mb"] == 8192


def test_activities_before_3_3_use_the_query_form_and_drop_what_the_arming_call_returned():
    id_ = numbered(collect(LIMITED), 1).id
    view = f"/scheduler/app-activities?appId={id_}&maxTime="
    old = {
        "nodeId": "node1.lab:8041",
        "timeStamp": "Fri Jul 05 11:20:30 CST 2019",
        "allocationState": "REJECTED",
        "diagnostic": "old",
    }
    new = {
        "nodeId": "node2.lab:8041",
        "allocationAttempt": {"allocationState": "SKIPPED", "diagnostic": "Locality skipped"},
    }
    frame = answering(LIMITED, f"/scheduler/app-activities/{id_}?actions=refresh&maxTime=1", "", status=404)
    frame = answering(answering(frame, f"{view}1", {"allocations": old}), f"{view}0", {"allocations": [old, new]})
    assert [(a.level, a.node, a.text) for a in numbered(collect(frame), 1).heard] == [
        ("node", "node2.lab:8041", "Locality skipped")
    ]


def test_an_attempt_that_3_5_writes_only_as_xml_is_read():
    frame = frames("two-different-attempts")[-1]
    path = next(path for path in frame.replies if path.endswith("_000001"))
    text = "AM Container for a exited with  exitCode: -102"
    xml = Reply(200, "application/xml", f"<appAttempt><diagnosticsInfo>{text}</diagnosticsInfo></appAttempt>")
    assert (
        numbered(collect(replace(frame, replies={**frame.replies, path: xml})), 1).runs[0].statement.exit_code == -102
    )


def test_nul_and_broken_characters_are_cleaned():
    assert numbered(collect(with_app(HEALTHY, 1, name="a\0b\ud800")), 1).name == "ab?"


def places(value, at=()):
    yield at
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        if key not in ("resourceInformations", "queueAcls", "health", "queueCapacityVectorInfo"):
            yield from places(child, (*at, key))


SPOTS = [
    (path, spot)
    for path, reply in LIMITED.replies.items()
    if reply.status == 200 and path.startswith(API) and "groupBy" not in path
    for spot in list(places(json.loads(reply.body)))[1:400]
]


@given(
    st.lists(
        st.tuples(st.sampled_from(SPOTS), st.sampled_from([None, "", "x", -1, 1e300, 2**70, [], {}, [1], True])),
        min_size=8,
        max_size=30,
    )
)
def test_replies_with_wrong_types_give_a_result_or_a_clear_error(mutations):
    payloads = {path: json.loads(LIMITED.replies[path].body) for (path, _), _ in mutations}
    for (path, spot), value in sorted(mutations, key=lambda mutation: -len(mutation[0][1])):
        parent = payloads[path]
        for key in spot[:-1]:
            parent = parent[key]
        parent[spot[-1]] = value
    frame = replace(
        LIMITED, replies=LIMITED.replies | {path: Reply(200, JSON, json.dumps(p)) for path, p in payloads.items()}
    )
    try:
        snapshot = collect(frame)
    except SourceError as error:
        assert str(error).endswith(".")
    else:
        assert len(explain(YARN.wait_model(snapshot), CATALOGUE)) == len(snapshot.applications)
