"""Draws random set-ups on the real Slurm lab, and runs our first fix's command on each. See docs/development.md."""

import argparse
import random
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.verdicts import explain_one
from scheduler_insight.schedulers.slurm import SCHEDULER as SLURM
from scheduler_insight.sources.recording import RecordingSource, write_frames

from .slurm_lab import lab

SITE = lab.Site(
    nodes={
        "node01": f"{lab.NODE} Feature=intel",
        "node02": f"{lab.NODE} Feature=amd",
        "gpu01": "CPUs=8 RealMemory=32768 Gres=gpu:a100:2 Feature=amd,nvme Weight=10",
    },
    partitions={"batch": lab.BATCH, "short": "Nodes=node01,node02 MaxTime=2:00:00 MaxNodes=1 DefaultTime=30"},
    qos={"normal": "Priority=0", "long": "Priority=0"},
    settings={"Licenses": "matlab:2", "SchedulerParameters": "sched_interval=1,bf_interval=1,batch_sched_delay=0"},
)
USERS = ("alice", "bob", "carol", "erin")
# Each with the values that it may get.
LIMITS = {
    "qos normal set MaxTRESPerUser=cpu=": (2, 4, 6),
    "qos normal set MaxTRESPerUser=mem=": (4096, 12288),
    "qos normal set MaxJobsPerUser=": (1, 2),
    "qos normal set GrpTRES=gres/gpu=": (1,),
    "qos normal set MaxTRESPerAccount=cpu=": (4, 8),
    "qos normal set MaxWall=": (240,),
    "qos long set GrpJobs=": (1,),
    "qos long set MaxTRES=cpu=": (2,),
    "account physics set GrpTRES=cpu=": (3, 6),
    "account science set GrpTRES=cpu=": (5, 8),
    "account science set GrpJobs=": (2, 3),
    "account biology set MaxJobs=": (1,),
    "account finance set GrpTRESRunMins=cpu=": (600,),
    "user alice set GrpTRES=mem=": (6144,),
}
SIZES = ("", "-c 2", "-c 3", "-c 4", "-c 6", "-n 4", "-n 6", "-n 10", "-N 2 -n 4", "-N 2 --ntasks-per-node=3", "-N 3")
EXTRAS = (
    *("--mem=6G", "--mem=12G", "--mem-per-cpu=3G", "--gres=gpu:1", "--gres=gpu:a100:2", "--gpus=1", "-C amd"),
    *("-C intel|nvme", "-L matlab:1", "-L matlab:2", "-p short", "-p short,batch", "-q long", "--exclusive"),
    *("-x gpu01", "-w node02", "--array=1-4%2", "--array=1-3", "--hold", "--begin=now+1hour"),
)


def stage(cluster, rng):
    """Gives the commands that undo it."""
    undo = []
    for limit in rng.sample(sorted(LIMITS), rng.choice((0, 0, 1, 1, 2, 3))):
        cluster.sacctmgr(f"modify {limit}{rng.choice(LIMITS[limit])}")
    if rng.random() < 0.2:
        cluster.scontrol(f"update NodeName={rng.choice(sorted(SITE.nodes))} State=DRAIN Reason=fan")
    if rng.random() < 0.15:
        nodes = rng.choice(("ALL", "node01,node02"))
        cluster.scontrol(f"create reservation=r Start=now+3hours Duration=60 Nodes={nodes} Users=root Flags=MAINT")
        undo.append("scontrol delete reservation=r")
    for number in range(rng.randint(4, 9)):
        options = [
            rng.choice(SIZES),
            *rng.sample(EXTRAS, rng.choice((0, 0, 1, 1, 2))),
            f"-t {rng.choice((20, 60, 150, 600))}",
        ]
        with suppress(lab.LabError):
            cluster.submit(rng.choice(USERS), f"job{number}", " ".join(options), "exec sleep 3600")
        time.sleep(0.3)
    time.sleep(4)
    return undo


def clear(cluster, undo):
    settings = SLURM.collector.collect(source_of(cluster), None, {}).settings
    limits = [f"sacctmgr -i modify {limit}-1" for limit in LIMITS if is_set(limit, settings)]
    own = ["sacctmgr -i modify user where cluster=lab set MaxJobs=-1"] if any("MaxJobs" in s for s in settings) else []
    partitions = ["scontrol update PartitionName=short MaxTime=2:00:00 MaxNodes=1"]
    resumed = [f"scontrol update NodeName={name} State=RESUME" for name in SITE.nodes]
    cluster.run(
        "sh", "-c", "\n".join(["squeue -h -o %F | xargs -r scancel", *undo, *limits, *own, *partitions, *resumed])
    )
    lab.until(lambda: not cluster.admin("squeue", "-h"), "the queue is empty")


def is_set(limit, settings):
    kind, name, _, rule = limit.split()
    return any(
        one.startswith(f"{kind}.{name}") and one.endswith(rule.rstrip("=").replace("=", ".")) for one in settings
    )


def source_of(cluster):
    return SLURM.connection.open([], {"bin": str(cluster.wrappers)})


def play(cluster, seed, out, tally):
    rng = random.Random(seed)
    undo, recorder = stage(cluster, rng), RecordingSource(source_of(cluster), SLURM.collector.redact)
    snapshot = SLURM.collector.collect(recorder, None, {})
    (file := out / f"{seed}.jsonl.xz").unlink(missing_ok=True)
    write_frames(file, [recorder.frame])
    waiting = sorted(app.id for app in snapshot.applications.values() if app.requests)
    verdicts = {id_: explain_one(SLURM.wait_model(snapshot), Catalogue(SLURM.texts.rules), id_) for id_ in waiting}
    for id_, verdict in verdicts.items():
        tally.update({"waiting": 1, "with a cause": verdict.cause != "awaiting-resources"})
        if verdict.cause == "awaiting-resources" or not any(fix.changes for fix in verdict.fixes):
            print(f"  {seed}: {id_} ({snapshot.applications[id_].diagnostics}) has no fix: {verdict.summary}")
    if fixable := [id_ for id_ in waiting if any(fix.changes for fix in verdicts[id_].fixes)]:
        verdict = verdicts[id_ := rng.choice(fixable)]
        fix = next(fix for fix in verdict.fixes if fix.changes)
        # No command changes a licence's count, so the fix says to edit slurm.conf.
        licences = [one["value"] for one in fix.changes if one.get("setting") == "licence.matlab.Total"]
        for count in licences:
            cluster.configure("Licenses", f"matlab:{count}")
        done = cluster.run("sh", "-ec", fix.command or "")
        with suppress(lab.LabError):
            cluster.reach(id_, "RUNNING", timeout_s=15)
        started = cluster.state(id_) == "RUNNING"
        tally.update({"tried": 1, "started": started})
        said = "" if started else f"\n    {fix.command!r} {done.stderr} {cluster.job(id_).get('Reason')}"
        print(
            f"{seed}: {'started' if started else 'MISSED'} {id_}: {verdict.summary} > {fix.summary}{said}", flush=True
        )
        if licences:
            cluster.configure("Licenses", SITE.settings["Licenses"])
    clear(cluster, undo)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--count", type=int, default=44, help="of set-ups in which a fix is tried")
    parser.add_argument(
        "--out", type=Path, default=Path(tempfile.gettempdir(), "slurm-loop"), help="for the recordings"
    )
    options, tally = parser.parse_args(), Counter()
    options.out.mkdir(exist_ok=True)
    lab.install()
    with tempfile.TemporaryDirectory(prefix="slurm-loop-") as scratch:
        cluster, seed = lab.Cluster(Path(scratch, "cluster")), options.seed
        try:
            cluster.up(SITE)
            while tally["tried"] < options.count:
                play(cluster, seed, options.out, tally)
                seed += 1
        finally:
            cluster.down()
    print(dict(tally))
    return int(tally["started"] < 0.95 * tally["tried"])


if __name__ == "__main__":
    raise SystemExit(main())
