"""A busy Slurm site in the real commands' formats: 5,000 nodes and 100,000 listed jobs, half of them array tasks."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import count

from scheduler_insight.schedulers.slurm import commands

NODES, JOBS, USERS, ACCOUNTS, CORES, ENDING = 5000, 100_000, 800, 80, 32, 0.005
PARTITIONS = ("batch", "long", "gpu")
UNSET = "mem=N(0),energy=N(0),node=N(0),billing=N(0),fs/disk=N(0),vmem=N(0),pages=N(0),gres/gpu=N(0)"


@dataclass
class Job:
    number: int
    array: int
    task: int
    user: int
    partition: str
    cpus: int
    gb: int
    minutes: int
    submitted: int
    node: int = -1
    started: int = 0

    @property
    def account(self):
        return f"account{self.user % ACCOUNTS}"

    @property
    def tres(self):
        return f"cpu={self.cpus},mem={self.cpus * self.gb}G,node=1,billing={self.cpus}"

    def row(self, now, state):
        waits, end = self.node < 0, now if state in ("COMPLETED", "FAILED") else self.started + 60 * self.minutes
        cells = (
            *(self.number, self.array or self.number, self.task or "N/A", f"user{self.user}", self.account),
            *(self.partition, "normal", state, "Priority" if waits else "None", self.priority(now), 0, self.submitted),
            *(self.submitted, *(("N/A", "N/A") if waits else (self.started, end)), now, "N/A", f"{self.minutes}:00"),
            *(1, self.cpus, 1, self.cpus, f"{self.gb * 1024}M", self.tres, *["N/A"] * 4, "OK", *["(null)"] * 4, ""),
            *("" if waits else f"cn{self.node:04}", "(null)", 0, 256 * (state == "FAILED"), f"run_{self.user % 40}"),
        )
        return "".join(f"{cell}{commands.DELIMITER}" for cell in cells)

    def priority(self, now):
        return 1000 + self.user * 10 + (now - self.submitted) // 300

    def records(self, now, state):
        id_, waits = f"{self.array}_{self.task}" if self.array else str(self.number), self.node < 0
        ended, code = state in ("COMPLETED", "FAILED"), f"{int(state == 'FAILED')}:0"
        times = (self.submitted, self.submitted, self.started or "Unknown", now if ended else "Unknown")
        for step in ("",) if waits else ("", ".batch"):
            cells = (
                *(
                    id_ + step,
                    f"{self.number}{step}",
                    f"user{self.user}",
                    self.account,
                    self.partition,
                    "normal",
                    state,
                ),
                *(code, "0:0", "None", *times, 0 if waits else now - self.started, self.minutes, self.tres, self.tres),
                *("None assigned" if waits else f"cn{self.node:04}", 2**29 if step and ended else "", "10:00.000"),
                *("SchedMain", f"/home/user{self.user}", "batch" if step else f"run_{self.user % 40}"),
            )
            yield commands.DELIMITER.join(map(str, cells))


class Site:
    def __init__(self, scale, now):
        self._rng, self._numbers, self._size = random.Random(1), count(1), round(JOBS * scale)
        self._free, self._jobs = [CORES] * round(NODES * scale), []
        self._users = max(round(USERS * scale), 10)
        self._refill(int(now.timestamp()) - 1800)

    def _partition(self, node):
        return PARTITIONS[(node % 10 > 6) + (node % 10 > 8)]

    def _refill(self, now):
        """Each user has a few kinds of job. Waiting tasks are listed one by one, as after a requeue."""
        while len(self._jobs) < self._size:
            user = self._rng.randrange(self._users)
            kind = random.Random(user * 10 + self._rng.randrange(4))
            shape = kind.choices(PARTITIONS, (7, 2, 1))[0], kind.choice((1, 1, 2, 4, 8)), kind.choice((1, 2, 4))
            minutes, first = kind.choice((60, 240, 1440)), next(self._numbers)
            array = first if self._rng.random() < 1 / 21 else 0
            for task in range(1, 21) if array else (0,):
                self._jobs.append(Job(next(self._numbers), array, task, user, *shape, minutes, now - 20))
        room = {
            name: [n for n, free in enumerate(self._free) if free and self._partition(n) == name] for name in PARTITIONS
        }
        for job in (job for job in self._jobs if job.node < 0 and room[job.partition]):
            nodes = room[job.partition]
            if node := next((n + 1 for n in nodes[:-30:-1] if self._free[n] >= job.cpus), 0):
                job.node, job.started = node - 1, now
                self._free[job.node] -= job.cpus
                if not self._free[job.node]:
                    nodes.remove(job.node)

    def step(self, at):
        """What each command prints."""
        now, running = int(at.timestamp()), [job for job in self._jobs if job.node >= 0]
        chosen = self._rng.sample(running, round(ENDING * self._size))
        ended = {job.number: "FAILED" if job.number % 20 == 0 else "COMPLETED" for job in chosen}
        for job in chosen:
            self._free[job.node] += job.cpus
        self._jobs = [job for job in self._jobs if job.number not in ended]
        self._refill(now)
        listed = [
            (job, ended.get(job.number, "PENDING" if job.node < 0 else "RUNNING")) for job in (*self._jobs, *chosen)
        ]
        header = commands.ACCOUNTING_FIELDS.replace(",", commands.DELIMITER)
        lines = {
            commands.QUEUE: (job.row(now, state) for job, state in listed),
            commands.ROSTER: (f"{job.number}|user{job.user}|" for job, _ in listed),
            "sacct": (header, *(line for job, state in listed for line in job.records(now, state))),
            commands.PRIORITIES: (
                f"{job.number}|{job.partition}|{job.priority(now)}|"
                f"{(now - job.submitted) // 300}|0|{job.user * 10}|0|1000|0|0|"
                for job in self._jobs
                if job.node < 0
            ),
            commands.NODES: self._nodes(),
            commands.LIMITS: self._limits(),
            commands.PARTITIONS: (f"PartitionName={name} MaxTime=2-00:00:00 State=UP" for name in PARTITIONS),
            commands.CONFIGURATION: ("SLURM_VERSION = 25.11.7", "SelectTypeParameters = CR_CORE_MEMORY"),
            commands.FAIR_SHARES: ("Account", *(f" account{n}|||1|0.01|5|0.01|0.02||0.5" for n in range(ACCOUNTS))),
            **dict.fromkeys(
                (commands.RESERVATIONS, commands.LICENCES, commands.QOS, commands.ASSOCIATIONS, commands.DETAILS), ()
            ),
        }
        return {command: "".join(f"{line}\n" for line in text) for command, text in lines.items()}

    def _nodes(self):
        memory = Counter()
        for job in self._jobs:
            memory[job.node] += job.cpus * job.gb * 1024
        for node, free in enumerate(self._free):
            yield (
                f"NodeName=cn{node:04} Arch=x86_64 CoresPerSocket=16 CPUAlloc={CORES - free} CPUEfctv={CORES} "
                f"CPUTot={CORES} CPULoad=30.00 AvailableFeatures=rack{node // 40} ActiveFeatures=rack{node // 40} "
                f"Gres=(null) GresDrain=N/A GresUsed=gpu:0 NodeAddr=cn{node:04} NodeHostName=cn{node:04} "
                f"Version=25.11.7 OS=Linux RealMemory=131072 AllocMem={memory[node]} FreeMem=9000 Sockets=2 Boards=1 "
                f"State=MIXED ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A Partitions={self._partition(node)}"
            )

    def _limits(self):
        used = Counter()
        for job in (job for job in self._jobs if job.node >= 0):
            used[job.account] += job.cpus
        for number in range(ACCOUNTS):
            name = f"account{number}"
            cap = used[name] + 1 if number % 8 == 0 else "N"
            yield f"ClusterName=big Account={name} UserName= ParentAccount= GrpTRES=cpu={cap}({used[name]}),{UNSET}"
        for user in range(self._users):
            yield (
                f"ClusterName=big Account=account{user % ACCOUNTS} UserName=user{user}({user + 1000}) Partition= "
                f"GrpTRES=cpu=N(0),{UNSET} GrpTRESMins=cpu=N(0),{UNSET} GrpTRESRunMins=cpu=N(0),{UNSET} MaxJobs="
            )
