import json

import pytest

from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.sources.recording import Frame
from tests.support.masters import STATE, TASKS, altered, answering, collect, frames, later, named, verdict_on


def test_each_use_of_an_id_is_a_run_and_keeps_its_number_when_the_master_forgets_the_oldest():
    *earlier, last = frames("crash-loop")

    def forget(state):
        del state["frameworks"][0]["completed_tasks"][:4]

    runs = named(collect(*earlier, altered(last, STATE, forget)), "search").runs
    assert [(run.number, run.state) for run in runs] == [*((n, "failed") for n in range(3, 7)), (7, "running")]


def test_a_run_that_is_listed_twice_counts_once_however_often_it_is_polled():
    def repeat(state):
        state["frameworks"][0]["completed_tasks"] += state["frameworks"][0]["completed_tasks"][-1:]

    *earlier, last = frames("crash-loop")
    twice = altered(last, STATE, repeat)
    polled = collect(*earlier, twice, later(twice, 15), later(twice, 30))
    assert named(polled, "search").runs == named(collect(*earlier, last), "search").runs


def test_a_lost_task_that_comes_back_is_the_same_run():
    snapshot = collect(*frames("agent-lost"))
    assert [(run.number, run.state, run.ended) for run in named(snapshot, "load.1").runs] == [(1, "running", None)]


def test_an_unreachable_agent_stays_as_a_node_that_is_down():
    node = collect(*frames("agent-lost")[:2]).nodes["agent2.lab:5103"]
    assert (node.up, node.scheduler_state, node.total["cpus"]) == (False, "UNREACHABLE", 4)


def test_nothing_ends_while_a_new_master_awaits_its_agents():
    snapshot = collect(*frames("master-restart")[:2])
    assert {app.state for app in snapshot.applications.values()} == {"running"}
    assert verdict_on(snapshot, "convert.1").basis == "unknown"


def test_a_refused_call_is_named_and_takes_no_known_reason_away():
    frame = frames("task-endings")[1]
    refused = answering(later(frame, 15), TASKS, Reply(401))
    snapshot = collect(frame, refused)
    assert verdict_on(snapshot, "convert.1").facts["exit_code"] == 3
    assert "GET_TASKS" in snapshot.notices[0]
    assert verdict_on(collect(refused), "convert.1").basis == "unknown"


def test_old_endings_are_read_once():
    frame = frames("task-endings")[1]
    snapshot = collect(frame, later(frame, 3600), later(frame, 3615))
    assert [app.kind for app in snapshot.applications.values()] == ["framework"]


def test_a_disk_limit_gives_its_numbers():
    facts = verdict_on(collect(frames("executor-endings")[1]), "large.1").facts
    assert (facts["limit_disk_mb"], facts["used_disk_mb"]) == (10, 28.62)


def test_a_framework_that_was_torn_down_is_killed():
    snapshot = collect(*frames("framework-teardown")[:2])
    assert [app.state for app in snapshot.applications.values() if app.kind == "framework"] == ["killed"]


@pytest.fixture
def old_state():
    """As before 0.27: agents state no use, and frameworks have one role and one total."""
    size = {"cpus": 0.5, "mem": 64, "ports": "[31000-31000]"}
    tasks = [{"id": id_, "state": "TASK_RUNNING", "slave_id": "S0", "resources": size} for id_ in ("web", "stale")]
    executor = {"slave_id": "S0", "resources": [{"name": "cpus", "scalar": {"value": 0.25}}, {"name": "ports"}]}
    framework = {"id": "F", "name": "old", "resources": {"cpus": 0.75, "mem": 64}, "executors": [executor]}
    return {
        "version": "0.19.0",
        "pid": "master@10.0.0.1:5050",
        "leader": "master@10.0.0.1:5050",
        "slaves": [
            {"id": "S0", "hostname": "a", "pid": "slave(1)@10.0.0.2:5051", "resources": {"cpus": 2, "mem": 999}}
        ],
        "frameworks": [framework | {"tasks": tasks[:1], "completed_tasks": tasks[1:]}],
    }


def test_an_old_master_is_read_under_its_old_paths(old_state):
    reply = Reply(200, JSON, json.dumps(old_state))
    snapshot = collect(Frame(frames("healthy")[0].at, replies={"/master/state.json": reply}))
    assert snapshot.nodes["a:5051"].used == snapshot.queues["*"].shares[""].used == {"cpus": 0.75, "memory_mb": 64}
    assert [verdict_on(snapshot, name).cause for name in ("old", "web", "stale")] == ["none", "none", "vanished"]
    assert len(snapshot.notices) == 4


def test_an_old_masters_guarantee_is_also_its_limit(old_state):
    old_state["version"], old_state["frameworks"][0]["role"] = "1.5.0", "web"
    quota = {"infos": [{"role": "web", "guarantee": [{"name": "cpus", "scalar": {"value": 0.75}}]}]}
    replies = {
        path: Reply(200, JSON, json.dumps(body)) for path, body in ((STATE, old_state), ("/master/quota", quota))
    }
    verdict = verdict_on(collect(Frame(frames("healthy")[0].at, replies=replies)), "old")
    assert (verdict.cause, verdict.facts["limit_cpus"], verdict.fixes[0].command) == ("queue-limit", 0.75, None)
