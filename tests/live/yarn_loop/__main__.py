"""Draws random clusters on the real YARN lab, and applies our first fix to each. See docs/development.md."""

import argparse
import json
import random
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import msgspec

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.verdicts import explain_one
from scheduler_insight.schedulers.yarn import SCHEDULER as YARN
from scheduler_insight.sources.http import HttpOptions, HttpSource
from scheduler_insight.sources.recording import RecordingSource, write_frames
from tests.lab.yarn import yarnlab
from tests.live.yarn_lab import apps

from .apply import Waiter, one_step_less
from .draw import draw

QUIET_S = 1.6
SETTLES_WITHIN_S = 45
STILL_WAITS_S = 5
SERVED_WITHIN_S = 30


def settle(cluster):
    """Until nothing is starting or changing, and gives the applications that wait."""
    last, since = None, (began := time.monotonic())
    while time.monotonic() - began < SETTLES_WITHIN_S:
        reports = [r for r in cluster.get("/apps")["apps"].get("app", []) if r["state"] not in apps.ENDED]
        now = sorted((r["id"], r["state"], r["runningContainers"], apps.pending(r)) for r in reports)
        if now != last or any(state != "RUNNING" and not pending for _, state, _, pending in now):
            last, since = now, time.monotonic()
        elif time.monotonic() - since > QUIET_S:
            return [id_ for id_, _, _, pending in now if pending]
        time.sleep(0.2)
    raise yarnlab.LabError("the cluster did not settle")


def stage(cluster, seed):
    try:
        return stage_once(cluster, seed)
    except yarnlab.LabError:
        # Rarely, the Fair Scheduler grants a master before its attempt is ready for it, and the attempt hangs.
        return stage_once(cluster, seed)


def stage_once(cluster, seed):
    case = draw(seed)
    cluster.up(case.setup)
    if case.unhealthy:
        cluster.set_health(case.unhealthy, "ERROR disk")
        cluster.await_node(case.unhealthy, "UNHEALTHY")
    submitted = {}
    for number, job in enumerate(case.jobs, 1):
        tasks = filter(None, [job.tasks])
        app = yarnlab.submit(cluster, job.user, job.queue, f"job-{number}", *tasks, am_mb=job.am_mb, label=job.label)
        submitted[app.id] = app, job
        if number >= case.least_jobs and (waiting := settle(cluster)):
            return case, Waiter(cluster, *submitted[random.Random(seed).choice(waiting)])
    return case, None


def served_within(waiter, seconds):
    try:
        return yarnlab.until("it", waiter.served, seconds)
    except yarnlab.LabError:
        return False


def kind_of(fix):
    kinds = (
        change["setting"].rpartition(".")[2] if "setting" in change else next(iter(change)) for change in fix.changes
    )
    return " + ".join(dict.fromkeys(kinds))


def read(cluster, waiter, file):
    with closing(HttpSource([cluster.url], HttpOptions())) as source:
        recorder = RecordingSource(source, YARN.collector.redact)
        snapshot = YARN.collector.collect(recorder, None, {})
    verdict = explain_one(YARN.wait_model(snapshot), Catalogue(YARN.texts.rules), waiter.app.id)
    file.unlink(missing_ok=True)
    write_frames(file, [recorder.frame])
    fix = next((one for one in verdict.fixes if one.changes), None)
    return verdict, fix, fix and one_step_less(fix.changes, snapshot.settings, verdict.facts.get("resource"))


def still_waits_with_less(cluster, seed, out):
    """On the same case staged afresh, since a fix that has been applied cannot be taken back."""
    _, waiter = stage(cluster, seed)
    if not waiter or (less := read(cluster, waiter, out / f"seed-{seed}-less.jsonl.xz")[2]) is None:
        return {}
    waiter.apply(less)
    return {"less": less, "small": not served_within(waiter, STILL_WAITS_S)}


def play(cluster, seed, out):
    case, waiter = stage(cluster, seed)
    if not waiter:
        return None
    verdict, fix, less = read(cluster, waiter, out / f"seed-{seed}.jsonl.xz")
    result = {"seed": seed, "cluster": case.kind, "id": waiter.app.id, "cause": verdict.cause, "why": verdict.summary}
    if not fix:
        return result | {"kind": "no fix", "served": False}
    result |= {"kind": kind_of(fix), "fix": msgspec.to_builtins(fix)}
    try:
        # Where one step less is no change at all, it can be watched in this staging.
        if less is not None and not any(change.get("end", True) for change in less):
            result |= {"less": [], "small": not served_within(waiter, STILL_WAITS_S)}
        waiter.apply(fix.changes)
    except yarnlab.Refused as refusal:
        return result | {"served": False, "refused": str(refusal)[:500]}
    result["served"] = served_within(waiter, SERVED_WITHIN_S)
    return result if less is None or "small" in result else result | still_waits_with_less(cluster, seed, out)


def report(results):
    print("| first fix | cases | served | tried one step less | still waited |\n| --- | --- | --- | --- | --- |")
    kinds = Counter(result["kind"] for result in results)
    for kind in [*sorted(kinds, key=lambda kind: (-kinds[kind], kind)), "all"]:
        cases = [result for result in results if kind in (result["kind"], "all")]
        served, tried = sum(case["served"] for case in cases), [case["small"] for case in cases if "small" in case]
        print(f"| {kind} | {len(cases)} | {served} | {len(tried)} | {sum(tried)} |")
    return served >= 0.95 * len(results) and sum(tried) >= 0.8 * len(tried)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=40, help="a seed in which nothing waits is not a case")
    parser.add_argument("--out", type=Path, required=True, help="for results.jsonl, and a recording of each case")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    cluster, results, seed = yarnlab.Cluster(), [], args.first_seed
    try:
        with (args.out / "results.jsonl").open("a", buffering=1) as log:
            while len(results) < args.cases:
                if result := play(cluster, seed, args.out):
                    results.append(result)
                    log.write(json.dumps(result) + "\n")
                    print(f"seed {seed}: {result['cause']}, {result['kind']}: served={result['served']}", flush=True)
                seed += 1
    finally:
        cluster.down()
    return 0 if report(results) else 1


if __name__ == "__main__":
    sys.exit(main())
