"""Draws random cells in the Grid Engine lab, and runs our first fix's command on each. See docs/development.md."""

import argparse
import json
import os
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.verdicts import explain_one
from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from scheduler_insight.sources.recording import RecordingSource, write_frames
from tests.live.gridengine_lab import cell as cells

from . import draw

BATCHES = 3
HOPELESS = ("never-fits", "access-denied")


def stage(cell, rng, job_info):
    """Gives each waiting job, and whether the scheduler thinks that it would start on an empty cluster.

    It does not say for a job on hold.

    The scheduler runs at its default interval, and when the lab tells it to.
    """
    cell.up()
    cell.scheduler(schedd_job_info=str(job_info).lower(), schedule_interval="0:0:15")
    site, jobs = draw.set_up(rng, cell), []
    cell.settle()
    for _ in range(BATCHES):
        for _ in range(rng.randint(2, 5)):
            # qsub accepts a job whose owner has no queue, and exits with 1.
            with suppress(cells.LabError):
                jobs.append(cell.submit(rng.choice(draw.USERS), f"job{len(jobs) + 1}", draw.options(rng, site, jobs)))
        cell.settle()
    waiting = {task.job: task for task in reversed(cell.tasks()) if not task.queue}
    ids = {job: ".".join(filter(None, [job, task.task])) for job, task in sorted(waiting.items())}
    said = {id_: cell.run("qalter", "-w", "v", job).stdout for job, id_ in ids.items()}
    return {id_: None if "is held" in text else "no suitable queues" not in text for id_, text in said.items()}


def read(cell, ids, file):
    source = GRID_ENGINE.connection.open([], {"bin": str(cell.wrappers), "accounting": str(cell.accounting)})
    recorder = RecordingSource(source, GRID_ENGINE.collector.redact)
    snapshot = GRID_ENGINE.collector.collect(recorder, None, {})
    file.unlink(missing_ok=True)
    write_frames(file, [recorder.frame])
    return {id_: explain_one(GRID_ENGINE.wait_model(snapshot), Catalogue(GRID_ENGINE.texts.rules), id_) for id_ in ids}


def kind_of(fix):
    def kind(change):
        if "setting" in change:
            return "quota" if change["setting"].startswith("quota.") else "setting"
        return "queue state" if "node" in change else next(iter(change))

    return " + ".join(sorted(set(map(kind, fix.changes))))


def play(seed, out):
    with tempfile.TemporaryDirectory(prefix="gridengine-loop-") as scratch:
        cell, job_info = cells.Cell(Path(scratch, "cell")), seed % 2 == 0
        try:
            if not (possible := stage(cell, rng := random.Random(seed), job_info)):
                return None
            verdicts = read(cell, possible, out / f"seed-{seed}.jsonl.xz")
            # Hopeless jobs pile up, and would otherwise be most of the cases.
            verdict = verdicts[
                id_ := rng.choices(list(possible), [1 if can is False else 4 for can in possible.values()])[0]
            ]
            result = {"seed": seed, "job_info": job_info, "id": id_, "cause": verdict.cause, "why": verdict.summary}
            result["waiting"] = {other: [verdicts[other].cause, can] for other, can in possible.items()}
            if not (fix := next((one for one in verdict.fixes if one.changes), None)):
                return result | {"kind": "no fix", "started": False}
            done = cell.run("sh", "-ec", fix.command)
            cells.until(lambda: not any("d" in task.state for task in cell.tasks()), "the deleted jobs have gone")
            cell.settle()
            result |= {"kind": kind_of(fix), "fix": msgspec.to_builtins(fix), "started": cell.state(id_) in ("t", "r")}
            return (
                result
                if result["started"]
                else result | {"said": done.stdout + done.stderr, "after": cell.admin("qstat", "-u", "*")}
            )
        finally:
            cell.down()


def report(results):
    print("| first fix | cases | started |\n| --- | --- | --- |")
    kinds = Counter(result["kind"] for result in results)
    groups = {kind: [r for r in results if r["kind"] == kind] for kind, _ in kinds.most_common()}
    groups |= {"schedd_job_info off": [r for r in results if not r["job_info"]], "all": results}
    for title, cases in groups.items():
        print(f"| {title} | {len(cases)} | {sum(case['started'] for case in cases)} |")
    waiting = [pair for result in results for pair in result["waiting"].values()]
    judged = [(cause in HOPELESS) != can for cause, can in waiting if can is not None]
    unexplained = sum(cause == "awaiting-resources" for cause, _ in waiting)
    print(f"Of {len(waiting)} waiting jobs, {unexplained} had no cause.")
    print(f"qalter -w v agreed for {sum(judged)} of {len(judged)} on whether they could ever start.")
    return sum(result["started"] for result in results) >= 0.95 * len(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=44, help="a seed in which nothing waits is not a case")
    parser.add_argument("--parallel", type=int, default=3, help="cells at a time")
    parser.add_argument("--out", type=Path, required=True, help="for results.jsonl, and a recording of each case")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    os.umask(0o022)
    cells.install()
    results = []
    with (args.out / "results.jsonl").open("a", buffering=1) as log, ThreadPoolExecutor(args.parallel) as pool:
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        for result in filter(None, pool.map(lambda seed: play(seed, args.out), seeds)):
            results.append(result)
            log.write(json.dumps(result) + "\n")
            print(
                f"seed {result['seed']}: {result['cause']}, {result['kind']}: started={result['started']}", flush=True
            )
    return 0 if results and report(results) else 1


if __name__ == "__main__":
    sys.exit(main())
