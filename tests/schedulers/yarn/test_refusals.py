"""What a what-if refuses. tests/live puts the same to a real ResourceManager."""

import pytest
from msgspec.structs import replace

from scheduler_insight.domain.cluster import Changes
from scheduler_insight.domain.snapshot import Request
from tests.support.clusters import cluster, gb, running, waiting
from tests.support.recordings import YARN, verdicts_of

from .altered import answer, in_full, recorded, refusals, settings_of, with_queue, with_settings

HIGHMEM = "accessible-node-labels.highmem"
LARGEST = "yarn.scheduler.maximum-allocation-mb"
BI, SCIENCE = "root.analytics.bi", "root.analytics.science"


def amounts(gigabytes):
    return f"[memory={gigabytes * 1024},vcores={gigabytes}]"


def nested():
    shares = {"root.etl": (50, 100), "root.analytics": (50, 60), BI: (50, 100), SCIENCE: (50, 100)}
    settings = {f"{path}.capacity": own for path, (own, _) in shares.items()}
    settings |= {f"{path}.maximum-capacity": most for path, (_, most) in shares.items()}
    return with_settings(recorded("parent-maximum", 1), settings)


def absolute():
    shares = {"root.etl": (8, 24), "root.analytics": (8, 12), BI: (4, 10), SCIENCE: (4, 12)}
    settings = {f"{path}.capacity": amounts(own) for path, (own, _) in shares.items()}
    settings |= {f"{path}.maximum-capacity": amounts(most) for path, (_, most) in shares.items()}
    return with_settings(recorded("parent-maximum", 1), settings)


def fair():
    return with_settings(recorded("fair-max-resources", 1), {"root.etl.minResources": "2048 mb, 2 vcores"})


def templated():
    return with_queue("parent-maximum", 1, BI, creationMethod="dynamicLegacy")


@pytest.mark.parametrize(
    ("site", "settings", "says"),
    [
        (nested, {"root.etl.capacity": 95}, "add up to 145%"),
        (nested, {f"{BI}.capacity": 0, f"{SCIENCE}.capacity": 0}, "add up to 0%"),
        (nested, {"root.analytics.capacity": 0, "root.etl.capacity": 100}, "100% of nothing"),
        (nested, {"root.analytics.capacity": 70, "root.etl.capacity": 30}, "above its maximum capacity, 60%"),
        (nested, {f"{BI}.maximum-capacity": 40}, "25% of the cluster, would be above its maximum capacity, 24%"),
        (nested, {"root.etl.capacity": "2w"}, "mix percentages and weights"),
        (nested, {"root.etl.capacity": amounts(2)}, "mix absolute amounts and percentages"),
        (nested, {f"{BI}.capacity": amounts(2), f"{SCIENCE}.capacity": amounts(2)}, "or none of them"),
        (nested, {"root.etl.maximum-capacity": amounts(2)}, "must be a percentage"),
        (nested, {"root.etl.maximum-am-resource-percent": 1.5}, "fraction from 0 to 1"),
        (nested, {"root.capacity": 50}, "has all of the cluster"),
        (nested, {"root.analytics.user-limit-factor": 3}, "is not a leaf"),
        (nested, {f"root.etl.{HIGHMEM}.user-limit-factor": 3}, "not a setting that can be tried"),
        (nested, {"root.etl.weight": 3}, "not a setting that can be tried"),
        (nested, {"root.nosuch.capacity": 3}, "not a setting that can be tried"),
        (nested, {"root.etl.maxAMShare": 0.3}, "not a setting that can be tried"),
        (nested, {"root.etl.accessible-node-labels.gpu.capacity": 100}, "no such partition"),
        (nested, {"root.etl.accessible-node-labels": "gpu"}, "no such partition"),
        (nested, {f"root.{HIGHMEM}.capacity": 100}, "on highmem would add up to 0%"),
        (nested, {f"root.etl.{HIGHMEM}.capacity": 100}, "100% of nothing"),
        (nested, {"root.analytics.accessible-node-labels": "highmem", f"{BI}.accessible-node-labels": "*"}, "unless"),
        (nested, {"root.etl.user-settings.bob.weight": 2}, "may be at most 1"),
        (nested, {"root.etl.maximum-allocation-mb": 32768}, "raise both"),
        (nested, {"root.etl.maximum-allocation-mb": 4096}, "takes a restart"),
        (nested, {LARGEST: 4096}, "takes a restart"),
        (nested, {LARGEST: 512}, "minimum-allocation-mb"),
        (nested, {"root.analytics.leaf-queue-template.capacity": 5}, "no queue here takes"),
        (templated, {f"{BI}.maximum-capacity": 90}, "root.analytics.leaf-queue-template.maximum-capacity."),
        (absolute, {f"{BI}.capacity": amounts(5)}, "more than its own"),
        (absolute, {f"{BI}.maximum-capacity": amounts(3)}, "below its capacity"),
        (absolute, {f"{BI}.maximum-capacity": amounts(13)}, "above root.analytics's"),
        (absolute, {"root.analytics.maximum-capacity": amounts(9)}, "above root.analytics's"),
        (absolute, {f"{BI}.maximum-capacity": 50}, "must be [memory=...]"),
        (absolute, {f"{BI}.maximum-capacity": "[memory=8192,vcores=8,gpu=1]"}, "which no node has"),
        (fair, {"root.maxAMShare": 0.2}, "not a leaf"),
        (fair, {"root.etl.maxAMShare": 1.5}, "fraction from 0 to 1"),
        (fair, {"root.etl.maxResources": "1024 mb, 4 vcores"}, "minResources"),
        (fair, {"root.etl.maxResources": "memory=4096, vcores=4"}, "both memory-mb and vcores"),
        (fair, {"root.etl.maxResources": "memory-mb=4096, vcores=4, gpu=1"}, "which no node has"),
        (fair, {"root.etl.maxContainerAllocation": "99999 mb, 2 vcores"}, "cut to the 16 GB"),
        (fair, {"yarn.scheduler.capacity.root.etl.capacity": 50}, "not a setting that can be tried"),
    ],
)
def test_it_is_refused_with_the_reason(site, settings, says):
    assert says in " ".join(refusals(site(), settings))


@pytest.mark.parametrize(
    ("site", "settings"),
    [
        (nested, {"root.etl.capacity": 40.01, "root.analytics.capacity": 60}),
        (nested, {f"{BI}.capacity": "1w", f"{SCIENCE}.capacity": "3w"}),
        # It is the parts of the cluster that count, and the parent may grow beyond its own capacity.
        (nested, {f"{BI}.maximum-capacity": 45}),
        (nested, {f"root.{HIGHMEM}.capacity": 100, f"root.etl.{HIGHMEM}.capacity": 100}),
        (nested, {"root.analytics.accessible-node-labels": "highmem"}),
        (nested, {"root.etl.user-settings.b.ob.weight": 2, "root.etl.minimum-user-limit-percent": 50}),
        (nested, {"root.etl.maximum-allocation-mb": 32768, LARGEST: 32768}),
        (templated, {"root.analytics.leaf-queue-template.capacity": 10}),
        (absolute, {f"{BI}.capacity": amounts(3)}),
        (absolute, {"root.analytics.maximum-capacity": amounts(11)}),
        (fair, {"root.etl.maxResources": "4 vcores, 4096 mb", "user.zoe.maxRunningApps": 2}),
    ],
)
def test_it_is_accepted(site, settings):
    assert refusals(site(), settings) == []


def test_a_cluster_that_mixes_modes_may_go_on_doing_so():
    mixed = with_settings(nested(), {"root.etl.capacity": "2w"})
    assert refusals(mixed, {"root.etl.capacity": "3w"}) == []


@pytest.mark.parametrize("site", [nested, absolute, fair, templated])
def test_every_listed_setting_can_be_tried(site):
    snapshot = site()
    listed = YARN.wait_model(snapshot).simulator().settings_to_try()
    assert len({setting.name for setting in listed}) == len(listed) > 10
    for setting in listed:
        found = refusals(snapshot, {setting.name: setting.value or "?"})
        assert found == ([] if setting.value else [f"{setting.name} must be {setting.takes}, not '?'."])


@pytest.mark.parametrize(
    "name",
    [
        "queue-maximum",
        "parent-maximum",
        "label-without-capacity",
        "user-am-limit",
        "max-parallel-apps",
        "fair-am-share",
    ],
)
def test_the_fixes_that_are_offered_are_not_refused(name):
    snapshot = recorded(name, 1)
    offered = [settings_of(fix) for verdict in verdicts_of(snapshot).values() for fix in verdict.fixes]
    assert any(offered)
    assert [refusal for settings in offered for refusal in refusals(snapshot, settings)] == []


@pytest.mark.parametrize(
    ("path", "report", "partition", "cause", "says"),
    [
        (BI, {"state": "STOPPED"}, "", "rejected", f"{BI} is stopped"),
        ("root.analytics", {"state": "DRAINING"}, "", "rejected", "root.analytics is draining"),
        (BI, {"maxApplications": 1}, "", "rejected", "at most 1 application, and has"),
        (BI, {"maxApplicationsPerUser": 0}, "", "rejected", "of one user"),
        (BI, {"nodeLabels": ["gpu"]}, "highmem", "invalid-request", "may not use partition highmem"),
    ],
)
@pytest.mark.parametrize("master", [True, False])
def test_a_request_that_would_be_turned_away_never_starts(path, report, partition, cause, says, master):
    request = Request(size=gb(1), partition=partition, master=master)
    prospect = answer(with_queue("parent-maximum", 1, path, **report), Changes(), BI, "zoe", request).request
    assert (prospect.starts, prospect.verdict.cause, says in prospect.verdict.summary) == ("never", cause, True)


def test_one_who_runs_in_a_draining_queue_may_ask_for_more():
    snapshot = cluster([8], {"a": {}}, [running(1, "a", {1: 1})])
    draining = replace(
        snapshot, queues={**snapshot.queues, "root.a": replace(snapshot.queues["root.a"], state="DRAINING")}
    )
    assert answer(draining, Changes(), "root.a", "alice", Request(size=gb(1))).request.starts == "now"


def test_a_raised_largest_request_counts_although_conf_misses_it():
    stale = with_settings(recorded("healthy", 0), {LARGEST: 2048})
    assert answer(stale, Changes(), "root.etl", "zoe", Request(size=gb(4))).request.starts == "now"
    assert LARGEST in answer(stale, Changes(), "root.etl", "zoe", Request(size=gb(17))).request.verdict.summary


def test_a_queues_own_cap_on_gpus_in_one_container_counts():
    largest = {"memory": 8192, "resourceInformations": {"resourceInformation": [{"name": "yarn.io/gpu", "value": 1}]}}
    snapshot = with_queue("healthy", 0, "root.etl", maximumAllocation=largest)
    nodes = {id_: replace(node, total={**node.total, "gpus": 4}) for id_, node in snapshot.nodes.items()}
    prospect = answer(
        replace(snapshot, nodes=nodes), Changes(), "root.etl", "zoe", Request(size={**gb(1), "gpus": 2})
    ).request
    assert (
        "at most 1 GPU, which is set by yarn.scheduler.capacity.root.etl.maximum-allocation" in prospect.verdict.summary
    )


def test_a_fair_queue_inherits_its_parents_largest_request():
    changes = Changes(settings={"root.maxContainerAllocation": "2048 mb, 2 vcores"})
    verdict = answer(fair(), changes, "root.etl", "zoe", Request(size=gb(4))).request.verdict
    assert "2 GB, which is set by root.maxContainerAllocation" in verdict.summary


def test_a_request_and_one_who_waits_are_not_promised_the_same_room():
    queues = {"a": {"maximum-capacity": 50}, "b": {}}
    snapshot = cluster([8], queues, [running(1, "a", {1: 4}), waiting(2, "a", 4)])
    changes = Changes(settings=in_full(snapshot, {"root.a.maximum-capacity": 100}))
    assert [app.name for app in answer(snapshot, changes).start] == ["job-2"]
    both = answer(snapshot, changes, "root.b", "zoe", Request(size=gb(4), master=True))
    assert (both.request.starts, both.start) == ("now", [])
