"""Verdicts and fixes on what the lab lacks: templates, absolute amounts, GPUs, retired nodes and label providers."""

import pytest
from msgspec.structs import replace

from scheduler_insight.domain.cluster import Changes
from scheduler_insight.domain.snapshot import Node, Request
from scheduler_insight.schedulers.yarn.drain import drain
from scheduler_insight.schedulers.yarn.nodes import read_nodes
from tests.support.clusters import cluster, gb, running, waiting
from tests.support.fixes import first_change
from tests.support.recordings import verdicts_of

from .altered import answer, in_full, recorded, refusals, settings_of, stopped, with_queue, with_settings

LEGACY = [{"creationMethod": "dynamicLegacy"}, {"creationMethod": None, "isAutoCreatedLeafQueue": True}]
FLEXIBLE = {"creationMethod": "dynamicFlexible"}
LIMITS = ["queue-maximum", "queue-am-limit", "user-limit-factor", "max-parallel-apps", "label-without-capacity"]


def first_fix(name, report):
    """The settings of the first fix for the lab's queue, and for the same queue made from a template."""
    plain = stopped(recorded(name, 1))
    made = stopped(with_queue(name, 1, queue := plain.facts["queue"], **report))
    assert made.cause == plain.cause
    return queue, settings_of(first_change(plain)), made


@pytest.mark.parametrize("report", LEGACY)
@pytest.mark.parametrize("name", LIMITS)
def test_a_fix_for_a_legacy_leaf_changes_the_template(name, report):
    queue, plain, made = first_fix(name, report)
    assert settings_of(first_change(made)) == {
        k.replace(queue, "root.leaf-queue-template"): v for k, v in plain.items()
    }
    assert "siblings" in first_change(made).summary
    assert "leaf-queue-template" in made.facts["setting"]


@pytest.mark.parametrize("name", LIMITS)
def test_a_flexible_leaf_keeps_its_own_keys_but_for_the_two_that_are_reset(name):
    queue, plain, made = first_fix(name, FLEXIBLE)
    where = "root.auto-queue-creation-v2.leaf-template" if name in ("queue-am-limit", "user-limit-factor") else queue
    assert settings_of(first_change(made)) == {key.replace(queue, where): value for key, value in plain.items()}


def with_special(name, *, most, held, asked, memory_gb=16):
    """One queue in absolute mode, whose running application asks for one more container."""
    app = running(1, "a", {1: 4}, asks=1)
    holding = {**app.holding, name: held}
    app = replace(app, held={"": holding}, requests=(Request(size={**gb(1), name: asked}),))
    snapshot = cluster([32], {"a": {}, "b": {}}, [app])
    total, maximum = {**gb(32, 64), name: 12}, {**gb(memory_gb, 16), name: most}

    def sized(path, amounts):
        queue = snapshot.queues[path]
        return replace(queue, shares={"": replace(queue.shares[""], guaranteed=amounts, maximum=amounts)})

    own = {"gpus": "yarn.io/gpu"}.get(name, name)
    snapshot = replace(
        snapshot,
        nodes={"n1:1": replace(snapshot.nodes["n1:1"], total=total, used=holding)},
        queues={**snapshot.queues, "root": sized("root", total), "root.a": sized("root.a", maximum)},
    )
    settings = {f"root.{queue}.capacity": "[memory=4096,vcores=4]" for queue in "ab"}
    settings["root.a.maximum-capacity"] = f"[memory={memory_gb * 1024},vcores=16,{own}={most}]"
    return with_settings(snapshot, settings | {"resource-calculator": "DominantResourceCalculator"})


@pytest.mark.parametrize(("name", "own"), [("gpus", "yarn.io/gpu"), ("yarn.io/fpga", "yarn.io/fpga")])
def test_an_absolute_maximum_keeps_every_type_and_raises_what_is_short(name, own):
    short_of_memory = first_change(stopped(with_special(name, most=4, held=1, asked=1, memory_gb=4)))
    assert settings_of(short_of_memory) == {"root.a.maximum-capacity": f"[memory=5120,vcores=20,{own}=4]"}
    short_of_it = first_change(stopped(with_special(name, most=4, held=4, asked=2)))
    assert settings_of(short_of_it) == {"root.a.maximum-capacity": f"[memory=16384,vcores=16,{own}=6]"}


def test_a_fair_queues_maximum_keeps_its_gpus():
    snapshot = recorded("fair-max-resources", 1)
    nodes = {id_: replace(node, total={**node.total, "gpus": 4}) for id_, node in snapshot.nodes.items()}
    most = {"root.adhoc.maxResources": "memory-mb=4096, vcores=4, yarn.io/gpu=2"}
    raised = settings_of(first_change(stopped(with_settings(replace(snapshot, nodes=nodes), most))))
    assert raised["root.adhoc.maxResources"].endswith(", yarn.io/gpu=2")


def test_an_absolute_maximum_that_leaves_out_a_type_takes_it_away():
    snapshot = with_special("gpus", most=4, held=1, asked=1, memory_gb=4)
    changes = Changes(settings=in_full(snapshot, {"root.a.maximum-capacity": "[memory=8192,vcores=16]"}))
    assert [app.name for app in answer(snapshot, changes).impossible] == ["job-1"]


@pytest.mark.parametrize(
    ("capacity", "on_label"), [("1w", "1w"), ("[memory=8192,vcores=8]", "[memory=16384,vcores=16]")]
)
def test_a_partition_is_opened_in_the_queues_own_mode(capacity, on_label):
    snapshot = with_settings(
        recorded("label-without-capacity", 1), {f"root.{q}.capacity": capacity for q in ("etl", "adhoc")}
    )
    settings = settings_of(first_change(stopped(snapshot)))
    assert (list(settings.values()), refusals(snapshot, settings)) == (["100", on_label], [])


def beside(snapshot, state, gigabytes):
    size = {"memory": gigabytes * 1024, "vCores": gigabytes}
    other = read_nodes({"node": [{"id": "old:-1", "state": state, "totalResource": size}]}, {})
    return replace(snapshot, nodes={**snapshot.nodes, **other})


@pytest.mark.parametrize("gigabytes", [0, 32])
@pytest.mark.parametrize(
    ("queue", "apps"),
    [
        ({}, [waiting(2, "a", 12)]),
        ({"maximum-capacity": 50}, [waiting(2, "a", 6)]),
        ({}, [running(1, "a", {1: 8}), waiting(2, "a", 2)]),
    ],
)
def test_a_decommissioned_node_changes_no_verdict(queue, apps, gigabytes):
    snapshot = cluster([8], {"a": queue, "b": {}}, apps)
    alone, with_it = verdicts_of(snapshot)[2], verdicts_of(beside(snapshot, "DECOMMISSIONED", gigabytes))[2]
    assert (with_it.cause, with_it.summary, with_it.fixes) == (alone.cause, alone.summary, alone.fixes)


@pytest.mark.parametrize(("state", "meant"), [("LOST", False), ("SHUTDOWN", True), ("DECOMMISSIONING", True)])
def test_a_node_that_somebody_took_out_is_asked_for_only_where_no_other_would_do(state, meant):
    too_large = verdicts_of(beside(cluster([8], {"a": {}}, [waiting(2, "a", 12)]), state, 32))[2]
    assert too_large.cause == "node-unavailable"
    assert (
        first_change(too_large).summary == f"Bring back old{', unless it was taken out of service for good' * meant}."
    )
    full = verdicts_of(beside(cluster([8], {"a": {}}, [running(1, "a", {1: 8}), waiting(2, "a", 2)]), state, 32))[2]
    assert any("old" in fix.summary.split()[2] for fix in full.fixes) != meant


def test_a_down_node_of_unknown_size_is_not_said_to_be_large_enough():
    verdict = verdicts_of(beside(cluster([8], {"a": {}}, [waiting(2, "a", 12)]), "SHUTDOWN", 0))[2]
    assert verdict.summary.endswith("may or may not be: old (shutdown, size not known).")


def move_of(snapshot):
    return next(fix for fix in stopped(snapshot).fixes if fix.changes[0].get("action") == "move")


@pytest.mark.parametrize(
    ("kind", "says"),
    [("distributed", "yarn.nodemanager.node-labels.provider"), ("delegated-centralized", "ResourceManager's")],
)
def test_labels_that_a_provider_sets_get_no_command(kind, says):
    snapshot = recorded("label-without-nodes", 1)
    assert "-replaceLabelsOnNode" in move_of(snapshot).command
    fix = move_of(with_settings(snapshot, {"yarn.node-labels.configuration-type": kind}))
    assert (fix.command, says in fix.summary) == (None, True)


def test_a_hosts_name_stays_one_name_in_a_command():
    snapshot = recorded("label-without-nodes", 1)
    odd = {id_: replace(node, host=f"other=x {node.host}") for id_, node in snapshot.nodes.items()}
    assert move_of(replace(snapshot, nodes=odd)).command is None
    assert "'a; b' >>" in drain(snapshot, Node(id="a", host="a; b", up=True)).command


def test_requests_for_different_nodes_show_their_own_holders():
    asking = [running(n, "a", {3: 1}, asks=2, barred=("n3:1", f"n{other}:1")) for n, other in ((3, 2), (4, 1))]
    verdicts = verdicts_of(cluster([8, 8, 8], {"a": {}}, [running(1, "a", {1: 8}), running(2, "a", {2: 8}), *asking]))
    assert [[holder.name for holder in verdicts[n].holders] for n in (3, 4)] == [["job-1"], ["job-2"]]
    assert verdicts[3].blocker != verdicts[4].blocker


def test_holders_are_ranked_by_what_is_short():
    def holding(number, gigabytes, gpus):
        amounts = {**gb(gigabytes), "gpus": gpus}
        return replace(running(number, "a", {1: gigabytes}), held={"": amounts}, placements={"n1:1": amounts})

    asking = replace(running(3, "a", {1: 1}), requests=(Request(size={**gb(1), "gpus": 1}),))
    snapshot = cluster([32], {"a": {}}, [holding(1, 8, 1), holding(2, 1, 3), asking])
    node = replace(snapshot.nodes["n1:1"], total={**gb(32, 64), "gpus": 4})
    snapshot = with_settings(replace(snapshot, nodes={node.id: node}), {"resource-calculator": "Dominant"})
    assert [holder.name for holder in verdicts_of(snapshot)[3].holders] == ["job-2", "job-1"]
