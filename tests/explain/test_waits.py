import pytest
from msgspec.structs import replace

from scheduler_insight.domain.snapshot import Statement
from scheduler_insight.explain import verdicts
from tests.support.clusters import PREFIX, cluster, running, waiting
from tests.support.fixes import first_change
from tests.support.recordings import CATALOGUE, YARN, collect, frames, numbered, snapshot_of, verdicts_of, with_app


def changes(fix):
    return [
        {change["setting"].removeprefix(PREFIX): change["value"]} if "setting" in change else change
        for change in fix.changes
    ]


@pytest.mark.parametrize(
    ("recording", "number", "setting", "value"),
    [
        # 12 GB x 0.26 is the first share that rounds up to the 4 GB of two masters.
        ("queue-am-limit", 2, "root.etl.maximum-am-resource-percent", "0.26"),
        ("user-am-limit", 2, "root.adhoc.user-limit-factor", "1.4"),
        # The eighth container is let in while 15 GB are held, and 6 GB x 2.4 rounds up to that.
        ("user-limit-factor", 1, "root.adhoc.user-limit-factor", "2.4"),
        ("minimum-user-limit", 2, "root.adhoc.minimum-user-limit-percent", "59"),
        ("queue-maximum", 2, "root.adhoc.maximum-capacity", "30"),
        ("parent-maximum", 2, "root.analytics.maximum-capacity", "30"),
        ("max-parallel-apps", 3, "root.etl.max-parallel-apps", "3"),
        ("fair-am-share", 2, "root.etl.maxAMShare", "0.17"),
        ("fair-max-running-apps", 2, "root.etl.maxRunningApps", "2"),
    ],
)
def test_the_first_fix_is_the_least_value_of_one_setting(recording, number, setting, value):
    assert changes(first_change(verdicts_of(snapshot_of(recording, 1))[number])) == [{setting: value}]


def test_a_partition_without_capacity_is_opened_down_the_whole_path():
    fix = first_change(verdicts_of(snapshot_of("label-without-capacity", 1))[1])
    assert changes(fix) == [
        {"root.accessible-node-labels.highmem.capacity": "100"},
        {"root.etl.accessible-node-labels.highmem.capacity": "100"},
    ]


def test_fragmentation_is_told_from_a_full_cluster_with_the_room_that_is_stranded():
    verdict = verdicts_of(snapshot_of("fragmentation", 1))[2]
    assert (verdict.facts["stranded_memory_mb"], verdict.facts["largest_free_memory_mb"]) == (9216, 3072)
    assert [(step.step, step.nodes) for step in verdict.funnel] == [
        ("all", 4),
        ("up", 4),
        ("allowed", 3),
        ("large enough", 3),
        ("free now", 0),
    ]
    assert changes(first_change(verdict)) == [{"request": {"memory_mb": 3072}}]


def test_a_full_cluster_gets_no_setting_as_its_fix():
    snapshot = snapshot_of("cluster-full", 1)
    assert [changes(fix) for fix in verdicts_of(snapshot)[2].fixes] == [[], [{"end": [numbered(snapshot, 1).id]}]]


def test_a_fix_is_extended_over_the_limit_behind_it():
    queues = {"a": {"maximum-capacity": 50, "maximum-am-resource-percent": 0.1}, "b": {}}
    apps = [running(1, "a", {1: 8}), waiting(2, "a", 2, user="bob", activated=False)]
    verdict = verdicts_of(cluster([8, 8], queues, apps))[2]
    assert [verdict.cause, *(further.cause for further in verdict.further)] == ["am-limit", "queue-limit"]
    assert changes(first_change(verdict)) == [
        {"root.a.maximum-am-resource-percent": "0.21"},
        {"root.a.maximum-capacity": "63"},
    ]


def test_a_fix_makes_room_for_those_ahead_in_line_too():
    apps = [running(1, "a", {1: 4}), waiting(2, "a", 2), waiting(3, "a", 2)]
    found = verdicts_of(cluster([8, 8], {"a": {"capacity": 25, "maximum-capacity": 25}, "b": {}}, apps))
    assert [changes(first_change(found[n])) for n in (2, 3)] == [
        [{"root.a.maximum-capacity": "38"}],
        [{"root.a.maximum-capacity": "50"}],
    ]


def test_what_waiting_cannot_cure_comes_before_the_limit_that_the_scheduler_names():
    apps = [running(1, "a", {1: 1}), waiting(2, "a", 12, user="bob", activated=False)]
    verdict = verdicts_of(cluster([8, 8], {"a": {"maximum-am-resource-percent": 0.1}}, apps))[2]
    assert (verdict.cause, verdict.facts["maximum_memory_mb"], verdict.further[0].cause) == (
        "never-fits",
        8192,
        "am-limit",
    )
    assert {"request": {"memory_mb": 1024}} in changes(first_change(verdict))


def test_a_container_that_its_own_master_leaves_no_room_for_never_fits():
    verdict = verdicts_of(
        cluster([8, 8], {"a": {"capacity": 25, "maximum-capacity": 25}, "b": {}}, [running(1, "a", {1: 1}, asks=4)])
    )[1]
    assert (verdict.cause, verdict.facts["maximum_memory_mb"]) == ("never-fits", 3072)


def test_the_only_node_large_enough_being_down_is_not_never_fits():
    verdict = verdicts_of(cluster([8, 16], {"a": {}}, [waiting(1, "a", 12)], down=[2]))[1]
    assert verdict.cause == "node-unavailable"
    assert changes(first_change(verdict)) == [{"node": "n2", "action": "restore"}]


def test_a_small_request_behind_one_that_is_too_large_for_the_queue_is_outranked():
    apps = [running(1, "a", {1: 5}), running(2, "a", {2: 1}, asks=4), waiting(3, "a", 1)]
    verdict = verdicts_of(cluster([8, 8], {"a": {"maximum-capacity": 50}, "b": {}}, apps))[3]
    assert (verdict.cause, [holder.name for holder in verdict.holders]) == ("outranked", ["job-2"])


def test_the_smallest_holder_that_is_enough_is_the_one_to_end():
    apps = [running(1, "a", {1: 6}), running(2, "a", {1: 2}), waiting(3, "b", 2)]
    assert changes(first_change(verdicts_of(cluster([8], {"a": {}, "b": {}}, apps))[3])) == [
        {"end": ["application_1_0002"]}
    ]


def test_more_containers_than_the_cluster_holds_get_a_fix_for_as_many_as_fit():
    apps = [running(1, "a", {1: 5}, asks=1, count=100)]
    fix = first_change(verdicts_of(cluster([8, 8], {"a": {"capacity": 25, "user-limit-factor": 1}, "b": {}}, apps))[1])
    assert changes(fix) == [{"root.a.user-limit-factor": "3.6"}, {"request": {"containers": 11}}]


def test_numbers_outrank_stale_text():
    first, second, *_ = frames("fair-drf-vcores")
    stale = (
        "Application is added to the scheduler and is not yet activated.  (Resource request: <memory:1024, vCores:1> "
        + "exceeds maximum AM resource allowed)."
    )
    verdict = verdicts_of(collect(first, with_app(second, 2, diagnostics=stale)))[2]
    assert (verdict.cause, verdict.basis) == ("cluster-full", "inferred")
    assert [item.source for item in verdict.evidence if item.stale] == ["diagnostics"]


def test_stale_text_alone_gives_an_admitted_doubt():
    said = Statement(families=("wait",), text="User capacity has reached its maximum limit.")
    verdict = verdicts_of(cluster([8], {"a": {}}, [replace(waiting(1, "a", 1), statement=said)]))[1]
    assert (verdict.cause, verdict.basis, verdict.fixes) == ("awaiting-resources", "unknown", ())


def test_an_assumed_calculator_is_named_and_a_stated_one_is_used():
    snapshot = snapshot_of("user-limit-factor", 1)
    assert "resource-calculator is DefaultResourceCalculator: inferred" in verdicts_of(snapshot)[1].assumptions[0]
    stated = collect(
        *frames("user-limit-factor")[:2], stated={f"{PREFIX}resource-calculator": "DominantResourceCalculator"}
    )
    assert (verdicts_of(stated)[1].assumptions, YARN.wait_model(stated).counted) == ((), ("memory_mb", "vcores"))


def test_beyond_a_polls_effort_causes_and_holders_still_come_and_fixes_come_on_demand(monkeypatch):
    snapshot = snapshot_of("queue-maximum", 1)
    monkeypatch.setattr(verdicts, "BUDGET_PER_POLL", 2)
    rationed = verdicts_of(snapshot)[2]
    assert (rationed.cause, rationed.holder_count, rationed.fixes, rationed.fixes_deferred) == (
        "queue-limit",
        1,
        (),
        True,
    )
    opened = verdicts.explain_one(YARN.wait_model(snapshot), CATALOGUE, numbered(snapshot, 2).id)
    assert changes(first_change(opened)) == [{"root.adhoc.maximum-capacity": "30"}]


def test_holders_are_the_hundred_largest_and_all_are_counted():
    apps = [*(running(n, "a", {1: 1 + (n == 120)}) for n in range(1, 121)), waiting(200, "a", 1)]
    verdict = verdicts_of(cluster([121], {"a": {}}, apps))[200]
    assert (len(verdict.holders), verdict.holder_count, verdict.holders[0].name) == (100, 120, "job-120")


def test_a_reservation_whose_node_is_not_reported_still_gets_a_checked_fix():
    snapshot = snapshot_of("fair-behind-a-reservation", 0)
    assert changes(first_change(verdicts_of(snapshot)[3])) == [{"end": [numbered(snapshot, 2).id]}]
