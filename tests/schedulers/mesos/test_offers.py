"""Why a framework gets nothing, in situations that the recordings come close to."""

import json
import shlex

import pytest

from scheduler_insight.sources.base import Reply
from tests.support.masters import METRICS, ROLES, STATE, altered, answering, collect, frames, later, named, verdict_on

IDLE = frames("task-does-not-fit")[1]


def each_agent(frame, **fields):
    return altered(frame, STATE, lambda state: [agent.update(fields) for agent in state["slaves"]])


def flagged(frame, **flags):
    return altered(frame, STATE, lambda state: state["flags"].update(flags))


def with_quota(frame, role, **quota):
    return altered(frame, ROLES, lambda roles: named(roles["roles"], role)["quota"].update(quota))


def idle_verdict(frame):
    return verdict_on(collect(frame), "solver")


def test_a_framework_that_declines_is_told_the_most_that_it_could_have():
    verdict = idle_verdict(IDLE)
    assert (verdict.cause, verdict.basis, verdict.facts["offered_cpus"]) == ("not-asking", "inferred", 4)


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (each_agent(IDLE, used_resources={"cpus": 3.8, "mem": 1024}), "only 0.2 CPUs"),
        (answering(IDLE, METRICS, Reply(401)), "does not say whether it suppresses"),
        (answering(IDLE, ROLES, Reply(500)), "Quota could not be read"),
        (flagged(IDLE, whitelist="file:///etc/agents"), "--whitelist"),
    ],
)
def test_a_framework_is_not_blamed_where_the_evidence_leaves_another_cause_open(frame, words):
    verdict = idle_verdict(frame)
    assert (verdict.cause, verdict.basis) == ("awaiting-resources", "unknown")
    assert words in verdict.summary


@pytest.mark.parametrize(
    ("frame", "cause", "facts"),
    [
        (each_agent(IDLE, used_resources={"cpus": 1, "mem": 8192}), "cluster-full", {"resource": "mem"}),
        (with_quota(IDLE, "batch", limit={"cpus": 0}), "queue-limit", {"limit_cpus": 0}),
        (
            with_quota(IDLE, "batch", limit={"cpus": 9, "mem": 512}, consumed={"mem": 500}),
            "queue-limit",
            {"resource": "mem", "limit_memory_mb": 512, "used_memory_mb": 500},
        ),
        (each_agent(IDLE, reserved_resources={"batch/x": {"cpus": 4}}), "outranked", {"kept_for": "batch/x"}),
        (each_agent(IDLE, reserved_resources={"batch": {"cpus": 4}}), "not-asking", {}),
        (flagged(IDLE, min_allocatable_resources="cpus:8;mem:32|mem:9000"), "no-node-fits", {}),
        (
            each_agent(IDLE, domain={"fault_domain": {"region": {"name": "far"}}}),
            "placement",
            {"capability": "REGION_AWARE"},
        ),
    ],
)
def test_causes(frame, cause, facts):
    verdict = idle_verdict(frame)
    assert (verdict.cause, {name: verdict.facts[name] for name in facts}) == (cause, facts)


def test_a_roles_own_reservation_is_not_cut_by_its_limit():
    frame = each_agent(IDLE, reserved_resources={"batch": {"cpus": 2}})
    verdict = idle_verdict(with_quota(frame, "batch", limit={"cpus": 4}, consumed={"cpus": 4}))
    assert (verdict.cause, verdict.facts["offered_cpus"]) == ("not-asking", 2)


def test_a_roles_own_guarantee_is_served_whatever_others_are_owed():
    frame = with_quota(frames("quota-headroom")[1], "adhoc", guarantee={"cpus": 2})
    assert verdict_on(collect(frame), "notebooks").facts["offered_cpus"] == 2


def test_a_cluster_with_only_scraps_left_names_its_holders_and_leaves_the_cause_open():
    verdict = verdict_on(collect(frames("busy-day")[8]), "spark-shell")
    assert (verdict.cause, verdict.basis) == ("awaiting-resources", "unknown")
    assert "only 0.5 CPUs" in verdict.summary
    assert "nightly-etl" in {holder.name for holder in verdict.holders}


def test_a_reservation_is_named_though_another_role_has_a_guarantee():
    frame = altered(
        each_agent(IDLE, reserved_resources={"db": {"cpus": 4}}),
        ROLES,
        lambda roles: roles["roles"].append({"name": "prod", "quota": {"guarantee": {"cpus": 1}, "consumed": {}}}),
    )
    assert idle_verdict(frame).facts["kept_for"] == "db"


def test_a_limit_comes_before_a_full_cluster():
    verdict = idle_verdict(with_quota(each_agent(IDLE, used_resources={"cpus": 4}), "batch", limit={"cpus": 0}))
    assert [verdict.cause, *(further.cause for further in verdict.further)] == ["queue-limit", "cluster-full"]


def test_gpu_agents_are_open_to_all_once_the_filter_is_off():
    frame = frames("gpu-agents")[1]
    assert verdict_on(collect(frame), "nightly-etl").holders == ()
    assert verdict_on(collect(flagged(frame, filter_gpu_resources="false")), "nightly-etl").cause != "placement"


def test_offers_count_as_sat_on_only_after_a_minute_under_one_master():
    first = frames("offer-hoarder")[0]
    new_master = altered(later(first, 61), STATE, lambda state: state.update(id="another"))
    causes = [verdict_on(collect(first, then), "nightly-etl").cause for then in (later(first, 59), new_master)]
    assert causes == ["awaiting-resources"] * 2
    assert verdict_on(collect(first, later(first, 61)), "nightly-etl").facts["offered_cpus"] == 11


def test_the_command_that_raises_a_limit_keeps_the_rest_of_the_quota():
    frame = with_quota(frames("quota-limit")[1], "analytics", guarantee={"cpus": 1}, limit={"cpus": 4, "mem": 9000})
    command = verdict_on(collect(frame), "notebooks").fixes[0].command
    assert json.loads(shlex.split(command)[-1])["update_quota"]["quota_configs"] == [
        {
            "role": "analytics",
            "guarantees": {"cpus": {"value": 1}},
            "limits": {"cpus": {"value": 5}, "mem": {"value": 9000}},
        }
    ]


def test_offers_are_the_allocation_history():
    def history(name):
        return {(a.outcome, a.node, a.count) for a in collect(*frames(name)[:2]).attempts}

    assert history("invalid-task") == {("offer sent", "", 3), ("offer accepted", "", 3)}
    assert history("offer-hoarder") == {("offer held", f"agent{n}.lab:510{n + 1}", 1) for n in (1, 2, 3)}
    assert collect(frames("invalid-task")[1]).attempts == ()
