"""Write a synthetic accounting file of N records, in the colon format of Grid Engine 8.1.9, to standard output.

The same N and seed give the same bytes. Work comes in bursts from a few heavy users, mostly by day,
much of it in arrays; records are ordered by end time, so job numbers are not in order.
"""

from __future__ import annotations

import argparse
import heapq
import itertools
import math
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass

HEADER = "# Version: 8.1.9\n# \n# DO NOT MODIFY THIS FILE MANUALLY!\n# \n"
EPOCH = 1_767_225_600  # 2026-01-01T00:00:00Z
QUEUES = (("short.q", 4 * 3600), ("long.q", 168 * 3600), ("bigmem.q", 72 * 3600), ("gpu.q", 48 * 3600))
PROGRAMS = (
    "bwa_mem",
    "gatk",
    "blastp",
    "wrf",
    "regrid",
    "lammps",
    "vasp",
    "train",
    "eval",
    "matlab",
    "Rscript",
    "snakejob",
    "nf-align",
    "run.sh",
)
# (failed, exit_status) and how many of 1,000 attempts end so.
OUTCOMES = {
    (0, 0): 880,
    (0, 1): 45,
    (0, 2): 6,
    (0, 127): 8,
    (0, 139): 4,
    (100, 137): 22,
    (37, 137): 22,
    (25, 99): 2,
    (30, 100): 1,
    (26, 0): 4,
    (28, 0): 3,
    (8, 0): 2,
    (19, 0): 1,
}
NEVER_RAN = (8, 19, 26, 28)
RETRIED = (8, 25)
HOSTS = 400


@dataclass(frozen=True)
class Job:
    number: int
    owner: int
    name: str
    queue: str
    submitted: int
    slots: int
    typical_s: float
    limit_s: int
    limit_gb: int


def jobs(rng: random.Random) -> Iterator[tuple[Job, int]]:
    """Jobs in order of submission, each with its number of array tasks (0 for none)."""
    weights = list(itertools.accumulate(1 / rank for rank in range(1, 301)))
    numbers, now = itertools.count(1_000_001), float(EPOCH)
    while True:
        daytime = 1 - 0.8 * math.cos((now % 86400 - 7200) / 86400 * math.tau)
        weekend = (now // 86400 + 3) % 7 >= 5
        now += rng.expovariate(daytime * (0.4 if weekend else 1) / 300)
        owner = rng.choices(range(300), cum_weights=weights)[0]
        queue, queue_limit_s = rng.choices(QUEUES, (70, 18, 5, 7))[0]
        program, slots = rng.choice(PROGRAMS), rng.choices((1, 2, 4, 8, 16, 64), (70, 6, 10, 8, 4, 2))[0]
        typical_s = min(rng.lognormvariate(6.2, 1.7), queue_limit_s / 3)
        limit_s, limit_gb = (
            min(queue_limit_s, 3600 * math.ceil(typical_s * 4 / 3600)),
            rng.choice((1, 2, 2, 4, 4, 8, 16, 32)),
        )
        is_array = rng.random() < 0.12
        for index in range(1 if is_array else min(2000, int(rng.paretovariate(0.8)))):
            now += rng.expovariate(2)
            job = Job(next(numbers), owner, f"{program}_{index}", queue, int(now), slots, typical_s, limit_s, limit_gb)
            yield job, min(10_000, int(15 * rng.paretovariate(0.9))) if is_array else 0


def attempts(rng: random.Random, job: Job, task: int) -> Iterator[tuple[int, str]]:
    """The records of one task, each with the time at which it is written."""
    start = job.submitted + int(rng.lognormvariate(3.5, 1.8) + task // 200 * job.typical_s)
    while True:
        failed, status = rng.choices(list(OUTCOMES), list(OUTCOMES.values()))[0]
        wallclock = min(
            job.limit_s - 1, int(job.typical_s * rng.lognormvariate(0, 0.4) * (rng.random() if status else 1))
        )
        vmem = job.limit_gb * job.slots * 2**30 * rng.uniform(0.03, 0.9)
        if failed == 37 and rng.random() < 0.5:
            wallclock = job.limit_s + 1
        elif failed == 37:
            vmem = job.limit_gb * job.slots * 2**30 * rng.uniform(1.001, 1.1)
        ran = failed not in NEVER_RAN
        if not ran:
            wallclock, vmem = 0, 0
        cpu = wallclock * job.slots * rng.uniform(0.3, 1)
        pe = "NONE" if job.slots == 1 else "mpi" if job.slots > 16 else "smp"
        owner, project = f"user{job.owner:03}", f"project{job.owner % 40:02}"
        category = (
            f"-u {owner} -q {job.queue} -l h_rt={job.limit_s},h_vmem={job.limit_gb}G"
            + f" -pe {pe} {job.slots}" * (job.slots > 1)
        )
        count = int(cpu * 40)
        yield (
            start + wallclock,
            (
                f"{job.queue}:node{rng.randrange(HOSTS):03}.cluster.example:group{job.owner % 40:02}:{owner}:{job.name}:{job.number}:sge:0:"
                f"{job.submitted}:{start * ran}:{(start + wallclock) * ran}:{failed}:{status}:{wallclock}:{cpu * 0.96:.6f}:{cpu * 0.04:.6f}:"
                f"{vmem * 0.8 // 1024:.6f}:0:0:0:0:{count * 9}:{count // 900}:0:{count * 8:.6f}:{count * 2}:0:0:0:{count}:{count // 7}:"
                f"{project}:defaultdepartment:{pe}:{job.slots}:{task}:{cpu:.6f}:{cpu * vmem * 0.7 / 2**30:.6f}:{cpu / 900:.6f}:"
                f"{category} -P {project}:0.000000:NONE:{int(vmem):.6f}:0:0\n"
            ),
        )
        if failed not in RETRIED:
            return
        start += wallclock + rng.randint(5, 60)


def records(seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    unwritten: list[tuple[int, str]] = []
    for job, tasks in jobs(rng):
        while unwritten and unwritten[0][0] <= job.submitted:
            yield heapq.heappop(unwritten)[1]
        for task in range(1, tasks + 1) if tasks else [0]:
            for record in attempts(rng, job, task):
                heapq.heappush(unwritten, record)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, metavar="N")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sys.stdout.write(HEADER)
    sys.stdout.writelines(itertools.islice(records(options.seed), options.count))


if __name__ == "__main__":
    main()
