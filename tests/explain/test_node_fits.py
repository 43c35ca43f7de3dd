"""What each node can do for a waiting job, against the verdict on that job in every recording."""

from collections import Counter
from contextlib import suppress

import pytest
from msgspec.structs import replace

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain import node_fits
from scheduler_insight.explain.node_fits import Fit, NodeFits, under_verdict
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import SourceError
from scheduler_insight.sources.recording import ReplaySource, read_frames
from tests.support.recordings import RECORDINGS, path_of

SLURM, CELL, YARN, MESOS = "slurm/22.05.8/", "gridengine/8.1.9/", "yarn/3.4.3/", "mesos/1.11.0/"
# Under each of these verdicts, some node must show the cause.
SHOWN_BY = {
    Cause.CLUSTER_FULL: {Fit.FULL, Fit.PART},
    Cause.NO_NODE_FITS: {Fit.FULL, Fit.PART, Fit.LIMITED},
    Cause.OUTRANKED: {Fit.RESERVED},
    Cause.PLACEMENT: {Fit.RULED_OUT},
}


def snapshots(name):
    collector, snapshot = SCHEDULERS[name.partition("/")[0]].collector, None
    for frame in read_frames(path_of(name)):
        with suppress(SourceError):
            yield (snapshot := collector.collect(ReplaySource(frame, collector.stand_in), snapshot, {}))


def waits_in(snapshot):
    """Each job that waits, with its verdict and the model's own answer."""
    scheduler = SCHEDULERS[snapshot.kind]
    model = scheduler.wait_model(snapshot)
    for id_, verdict in explain(model, Catalogue(scheduler.texts.rules), with_fixes=False).items():
        if (app := snapshot.applications[id_]).live and verdict.cause != Cause.NONE:
            yield app, verdict, model.node_fits(app)


def reasons(verdict, fits):
    return Counter(one.reason for one in under_verdict(fits, verdict.cause).nodes.values())


@pytest.mark.parametrize("kind", ["yarn", "gridengine", "mesos", "slurm"])
def test_no_recorded_wait_has_a_node_that_contradicts_its_verdict(kind):
    checked = 0
    for file in sorted(RECORDINGS.glob(f"{kind}/*/*/frames.jsonl.xz")):
        for snapshot in snapshots(name := str(file.parent.relative_to(RECORDINGS))):
            for app, verdict, fits in waits_in(snapshot):
                where = name, app.id, verdict.summary
                # The job's page offers the map wherever it has a funnel.
                assert fits or not verdict.funnel, where
                if not fits:
                    continue
                checked += 1
                shown = under_verdict(fits, verdict.cause).nodes
                kinds = {one.fit for one in shown.values()}
                assert shown.keys() == snapshot.nodes.keys(), where
                assert node_fits.UNEXPLAINED not in shown.values(), where
                assert Fit.ROOM not in kinds or verdict.cause == Cause.AWAITING_RESOURCES, where
                assert kinds & SHOWN_BY.get(verdict.cause, kinds) or not shown, where
                assert verdict.cause not in (Cause.NEVER_FITS, Cause.ACCESS_DENIED) or kinds == {Fit.RULED_OUT}, where
                assert all(snapshot.nodes[id_].up for id_, one in shown.items() if one.fit < Fit.DOWN), where
                if "a node has room for it" in verdict.summary:
                    assert Fit.ROOM in kinds, where
    assert checked > 50


@pytest.mark.parametrize(
    ("name", "cause", "reason"),
    [
        (SLURM + "gpus-used-up", "no-node-fits", "Not enough free GPUs"),
        (SLURM + "gpus-used-up", "no-node-fits", "Not enough GPUs, even when empty"),
        (SLURM + "memory-fragmented", "no-node-fits", "Not enough free memory"),
        (SLURM + "licences-used-up", "no-node-fits", "Has room, but too few matlab licences are free"),
        (SLURM + "feature-busy", "placement", "Does not match --constraint=amd|nvme"),
        (SLURM + "maintenance-ahead", "outranked", "Has room, but the job would run into reservation firmware"),
        (SLURM + "backfill-too-long", "outranked", "Has room, but is kept for a job with higher priority"),
        (SLURM + "qos-user-cpus", "user-limit", "Has room, but the job would pass the limit MaxTRESPerUser"),
        (SLURM + "partition-limits", "never-fits", "The job asks for more than MaxTime allows"),
        (CELL + "memory-fragmented", "no-node-fits", "Not enough free h_vmem"),
        (CELL + "licence-used-up", "no-node-fits", "Has room, but the cluster has too little matlab free"),
        (CELL + "queues-disabled", "node-unavailable", "The queue is disabled (d)"),
        (CELL + "queue-access", "access-denied", "An access list or a project list keeps the job out"),
        (CELL + "quota-user", "user-limit", "Has room, but a limit stops the job: Quota rule per_user/1"),
        (CELL + "user-hold", "held", "Has room, but the job waits for another reason: Held"),
        (YARN + "strict-locality", "placement", "Not one of the hosts or racks that it asks for"),
        (YARN + "vcores-bind", "cluster-full", "Not enough free vcores"),
        (YARN + "queue-am-limit", "am-limit", "Has room, but a limit stops the application: AM share"),
        (YARN + "label-without-capacity", "never-fits", node_fits.NO_HELP.reason),
        (MESOS + "gpu-agents", "placement", "The framework or the agent lacks the capability GPU_RESOURCES"),
        (MESOS + "quota-limit", "queue-limit", "Has idle resources, but the role is at its quota limit"),
        (MESOS + "task-does-not-fit", "not-asking", "Has resources to offer; whether a task fits is not known"),
    ],
)
def test_the_reason_is_the_one_that_the_lab_staged(name, cause, reason):
    waits = (wait for snapshot in snapshots(name) for wait in waits_in(snapshot))
    assert reason in {
        one for _, verdict, fits in waits if fits and verdict.cause == cause for one in reasons(verdict, fits)
    }


def asking_for(snapshot, app, **terms):
    request = replace(app.requests[0], terms={**app.requests[0].terms, **terms})
    changed = replace(snapshot, applications={**snapshot.applications, app.id: replace(app, requests=(request,))})
    return next((verdict, fits) for one, verdict, fits in waits_in(changed) if one.id == app.id)


@pytest.fixture(scope="module")
def busy_slurm():
    """Job 57459 needs 8 CPUs on one node. cn01 has none free, cn02 two and gpu01 one; cn03 is drained."""
    *_, snapshot = snapshots(SLURM + "busy-day")
    return snapshot, next(app for app, verdict, _ in waits_in(snapshot) if verdict.cause == Cause.CLUSTER_FULL)


def test_each_node_gets_its_own_reason(busy_slurm):
    verdict, fits = asking_for(*busy_slurm)
    assert {id_: one.reason for id_, one in under_verdict(fits, verdict.cause).nodes.items()} == {
        "cn01": "Not enough free CPUs",
        "cn02": "Not enough free CPUs",
        "cn03": "Out of service",
        "gpu01": "Not in partition batch",
    }


@pytest.mark.parametrize(
    ("terms", "node", "reason"),
    [
        ({"Partition": "batch,gpu"}, "gpu01", "Not enough free CPUs"),
        ({"ExcNodeList": "cn02"}, "cn02", "Named in its --exclude"),
        ({"ReqNodeList": "cn01", "NumNodes": "1-1"}, "cn02", "Not in its --nodelist"),
        ({"MinMemoryNode": "20G"}, "cn01", "Not enough free CPUs and memory"),
        ({"MinMemoryNode": "40G"}, "cn01", "Not enough memory, even when empty"),
        ({"OverSubscribe": "NO"}, "cn02", "In use, and the job needs whole nodes"),
    ],
)
def test_a_slurm_option_shows_in_the_reason(busy_slurm, terms, node, reason):
    assert asking_for(*busy_slurm, **terms)[1].nodes[node].reason == reason


def test_a_node_that_seems_free_is_not_promised_against_the_verdict():
    fits = NodeFits({"a": node_fits.HAS_ROOM, "b": node_fits.OUT_OF_SERVICE})
    shown = {cause: [one.fit for one in under_verdict(fits, cause).nodes.values()] for cause in Cause}
    assert shown[Cause.CLUSTER_FULL] == [Fit.UNKNOWN, Fit.DOWN]
    assert shown[Cause.USER_LIMIT] == [Fit.LIMITED, Fit.DOWN]
    assert [cause for cause, kinds in shown.items() if Fit.ROOM in kinds] == [Cause.AWAITING_RESOURCES]
