"""A call that fails, an odd record, an odd listing or a wrong clock costs only itself."""

import json
import shlex
import subprocess

import pytest
from msgspec.structs import replace

from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers.mesos.notes import notes_of
from scheduler_insight.sources.base import Reply
from scheduler_insight.sources.recording import read_frames
from tests.support.masters import (
    CATALOGUE,
    MESOS,
    METRICS,
    ROLES,
    STATE,
    TASKS,
    altered,
    answering,
    collect,
    frames,
    later,
    named,
    verdict_on,
)
from tests.support.recordings import RECORDINGS

BUSY = frames("quota-limit")[1]
(OLD_MASTER,) = read_frames(RECORDINGS / "inputs" / "mesos-lost-task-live-agent.jsonl.xz")


def reading(snapshot):
    verdicts = explain(MESOS.wait_model(snapshot), CATALOGUE)
    apps = {id_: (app.state, app.held, verdicts[id_].cause) for id_, app in snapshot.applications.items()}
    return apps, snapshot.nodes, snapshot.queues, snapshot.settings


def at_work(state):
    return next(framework for framework in state["frameworks"] if framework["tasks"])


@pytest.mark.parametrize(
    ("recording", "path"),
    [
        ("suppressed", METRICS),
        ("quota-limit", ROLES),
        ("task-does-not-fit", ROLES),
        ("reserved-for-other-role", TASKS),
        ("maintenance", "/master/maintenance/status"),
    ],
)
def test_an_optional_call_keeps_its_last_answer_and_tells_its_age(recording, path):
    first, frame = frames(recording)[:2]
    after = collect(first, frame, answering(later(frame, 30), path, Reply(500)))
    assert reading(after) == reading(collect(first, frame, later(frame, 30)))
    assert ["the answer of 30 s ago is used" in notice for notice in after.notices] == [True]


ODD_RECORDS = {
    "task": (STATE, lambda state: at_work(state)["tasks"][0].update(resources="many")),
    "task's state": (STATE, lambda state: at_work(state)["tasks"][0].update(state="TASK_DOZING")),
    "task's id": (STATE, lambda state: at_work(state)["tasks"][0].update(id=None)),
    "framework": (STATE, lambda state: at_work(state).update(roles=7)),
    "agent": (STATE, lambda state: state["slaves"][0]["resources"].update(mem=1e308)),
    "agent's name": (STATE, lambda state: state["slaves"][0].update(hostname="h" * 700)),
    "role": (ROLES, lambda roles: named(roles["roles"], "analytics").update(weight=[])),
    "task detail": (TASKS, lambda reply: reply["get_tasks"]["tasks"][0].update(statuses=3)),
}


@pytest.mark.parametrize(("path", "change"), ODD_RECORDS.values(), ids=ODD_RECORDS)
def test_an_odd_record_stays_as_it_was(path, change):
    odd = altered(BUSY, path, change)
    snapshot = collect(BUSY, later(odd, 15), later(odd, 30))
    assert reading(snapshot) == reading(collect(BUSY, later(BUSY, 15), later(BUSY, 30)))
    assert [notice.startswith("Could not read 1 ") for notice in snapshot.notices] == [True]


def test_an_odd_metric_or_half_a_character_costs_nothing():
    odd = altered(BUSY, METRICS, lambda metrics: metrics.update({"system/load_1min": None}))
    snapshot = collect(altered(odd, STATE, lambda state: at_work(state).update(name="a\ud800")))
    assert (snapshot.notices, snapshot.metrics) == ((), collect(BUSY).metrics)
    assert named(snapshot, "a?").state == "running"


ODD_LISTINGS = {
    "frameworks": altered(BUSY, STATE, lambda state: state.update(frameworks=[])),
    "tasks": altered(BUSY, STATE, lambda state: at_work(state).update(tasks=[])),
    "agents": altered(BUSY, STATE, lambda state: state.update(slaves=[])),
    "roles": altered(BUSY, ROLES, lambda roles: roles.update(roles=[])),
}


@pytest.mark.parametrize("odd", ODD_LISTINGS.values(), ids=ODD_LISTINGS)
@pytest.mark.parametrize("metrics", [BUSY.replies[METRICS], Reply(500)], ids=["with metrics", "without"])
def test_a_contradicted_listing_is_doubted_until_a_second_poll_confirms_it(odd, metrics):
    odd, expected = answering(odd, METRICS, metrics), reading(collect(BUSY, later(BUSY, 15)))
    doubted = collect(BUSY, later(odd, 15))
    assert (reading(doubted), "no longer lists" in doubted.notices[-1]) == (expected, True)
    assert reading(collect(later(odd, 30), before=doubted)) != expected


def test_a_short_task_is_read_though_its_agents_clock_is_behind():
    def end_one_more(state):
        ended = {"state": "TASK_FAILED", "timestamp": BUSY.at.timestamp() - 7200}
        framework = at_work(state)
        framework["completed_tasks"].append(framework["tasks"][0] | ended | {"id": "brief", "statuses": [ended]})

    behind = altered(BUSY, STATE, end_one_more)
    snapshot = collect(BUSY, later(behind, 15))
    assert named(snapshot, "brief").state == "failed"
    assert not any(id_.endswith("/brief") for id_ in collect(later(behind, 30), before=snapshot).applications)


def test_an_offer_is_not_first_seen_in_the_future_after_this_hosts_clock_steps_back():
    frame = frames("offer-hoarder")[1]
    notes = notes_of(collect(later(frame, 3600), frame))
    assert {offer.since for note in notes.frameworks.values() for offer in note.offers} == {frame.at}


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({}, "other"),
        ({"active": False}, "node-lost"),
        ({"reregistered_time": 1427886050}, "node-lost"),
        ({"id": "another"}, "node-lost"),
    ],
)
def test_a_task_lost_without_a_reason_blames_its_agent_only_if_that_was_away(agent, cause):
    frame = altered(OLD_MASTER, STATE, lambda state: state["slaves"][0].update(agent))
    assert verdict_on(collect(frame), "worker-1").cause == cause


def test_an_agent_that_leaves_later_does_not_change_why_a_task_was_lost():
    frame = replace(OLD_MASTER, at=OLD_MASTER.at.fromtimestamp(1427886010, OLD_MASTER.at.tzinfo))
    away = altered(frame, STATE, lambda state: state["slaves"][0].update(active=False))
    assert verdict_on(collect(frame, later(away, 15)), "worker-1").cause == "other"


def test_an_old_agents_use_includes_executors():
    (node,) = collect(OLD_MASTER).nodes.values()
    assert (node.used, node.containers) == ({"cpus": 2, "memory_mb": 2048}, 1)


@pytest.mark.parametrize("recording", ["quota-limit", "agent-deactivated"])
def test_a_shell_passes_every_name_in_a_fix_on_as_text(recording, tmp_path):
    odd, frame = "a'b\"$(echo no)`echo no`;|&*\\\n", frames(recording)[1]
    agents = [agent["id"] for agent in json.loads(frame.replies[STATE].body)["slaves"]]
    for name in ("analytics", *agents):
        bodies = {path: r.body.replace(name, json.dumps(name + odd)[1:-1]) for path, r in frame.replies.items()}
        frame = replace(frame, replies={path: replace(r, body=bodies[path]) for path, r in frame.replies.items()})
    snapshot = replace(collect(frame), endpoint="http://master:5050/$(echo no)")
    verdicts = explain(MESOS.wait_model(snapshot), CATALOGUE).values()
    fixes = [fix for verdict in verdicts for fix in verdict.fixes if fix.command]
    assert fixes
    for fix in (*fixes, *(MESOS.drain(snapshot, node) for node in snapshot.nodes.values())):
        # This curl only prints its arguments.
        script = f"curl() {{ printf '%s\\0' \"$@\"; }}; {fix.command}"
        printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True, cwd=tmp_path).stdout
        url, *_, sent = words = printed.split("\0")[:-1]
        assert (words, url) == (shlex.split(fix.command)[1:], f"{snapshot.endpoint}/api/v1")
        assert json.dumps(odd)[1:-1] in json.dumps(json.loads(sent))
