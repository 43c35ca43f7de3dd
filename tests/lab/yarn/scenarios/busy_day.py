"""Some minutes of a shared cluster, for demonstrations. Times are counted in frames."""

from __future__ import annotations

import random
import time
from dataclasses import dataclass, field, replace

from yarnlab import App, Tasks
from yarnlab.apps import ENDED, hog
from yarnlab.config import MUTABLE, NODES, PREEMPTION, on_label, queue, roomy
from yarnlab.stage import Stage, check, scenario

GB = 1024
FRAMES, FRAME_S = 90, 4
QUEUES = {
    "root": on_label("highmem", 100),
    "root.prod": queue(45) | on_label("highmem", 0, 0),
    "root.prod.etl": roomy(60) | on_label("highmem", 0, 0),
    "root.prod.streaming": roomy(40) | {"disable_preemption": "true"} | on_label("highmem", 0, 0),
    "root.analytics": queue(30, maximum_capacity=60) | on_label("highmem", 100),
    "root.analytics.bi": roomy(50, maximum_capacity=60, maximum_am_resource_percent=0.12),
    "root.analytics.science": roomy(50) | on_label("highmem", 100),
    "root.adhoc": queue(15, maximum_capacity=40, maximum_am_resource_percent=0.3),
    "root.backfill": roomy(5, maximum_capacity=20),
    "root.sandbox": roomy(5, maximum_capacity=15, max_parallel_apps=2),
}
LARGE_NODES = (
    *(replace(node, mb=64 * GB, vcores=32) for node in NODES[:3]),
    replace(NODES[3], mb=128 * GB, vcores=32),
)
SITE = {
    **MUTABLE,
    **PREEMPTION,
    "yarn.scheduler.maximum-allocation-mb": 64 * GB,
    "yarn.scheduler.maximum-allocation-vcores": 16,
}

# queue, users, type, names
ROUTINE = (
    (
        "etl",
        ("svc-airflow",),
        "SPARK",
        ("orders-hourly", "clickstream-sessionise", "inventory-snapshot", "payments-reconcile"),
    ),
    (
        "etl",
        ("svc-airflow", "svc-ingest"),
        "MAPREDUCE",
        ("distcp: landing to raw", "sqoop import: crm.accounts", "compact: events"),
    ),
    (
        "bi",
        ("svc-reports", "amara"),
        "TEZ",
        ("HIVE: daily revenue by region", "HIVE: funnel cohorts", "HIVE: stock ageing"),
    ),
    ("science", ("chen", "dalia"), "SPARK", ("feature-store-refresh", "demand-forecast", "score-leads")),
    ("adhoc", ("bruno", "eitan", "farah"), "SPARK", ("PySparkShell", "refund-investigation", "export_customers.py")),
    ("sandbox", ("eitan", "bruno"), "SPARK", ("orders-hourly (branch test)", "schema-migration-dry-run")),
)
# The state, cause and telling words that follow from each way of ending.
FATES = {
    "success": ("succeeded", "succeeded", ""),
    "exit": ("failed", "application-error", "exitCode: 1"),
    "gave up": ("failed", "application-error", "partition"),
    "memory": ("failed", "memory-limit", "'PHYSICAL'"),
    "no jar": ("failed", "launch-failure", "exitCode: -1000"),
    "kill": ("killed", "killed", "killed by user"),
    "node": ("failed", "node-lost", "*lost* node"),
    "preemption": ("failed", "preempted", "exitCode: -102"),
}
MISHAPS = {
    7: "exit",
    15: "memory",
    22: "kill",
    31: "no jar",
    40: "gave up",
    48: "memory",
    57: "exit",
    66: "kill",
    75: "gave up",
    83: "memory",
    91: "no jar",
}


@dataclass
class Job:
    app: App
    user: str
    length: int
    fate: str
    ran: int = 0
    ended_in: int | None = None


@dataclass
class Day:
    s: Stage
    dice: random.Random = field(default_factory=lambda: random.Random(7))
    jobs: list[Job] = field(default_factory=list)
    routine_count: int = 0

    def add(
        self,
        user: str,
        queue: str,
        name: str,
        *tasks: Tasks,
        length: int = FRAMES,
        fate: str = "success",
        **options: object,
    ) -> App:
        app = self.s.submit(user, queue, name, *tasks, **{"am_mb": 2 * GB, **options})
        self.jobs.append(Job(app, user, length, fate))
        return app

    def routine(self, kinds: int) -> None:
        self.routine_count += 1
        fate = MISHAPS.get(self.routine_count, "success")
        queue, users, kind, names = self.dice.choice(ROUTINE[:kinds])
        name, tasks = self.dice.choice(names), Tasks(self.dice.randint(1, 2), self.dice.choice((2, 4, 6)) * GB)
        jar = f"{self.s.cluster.home}/staging/release-2.8/app.jar" if fate == "no jar" else None
        self.add(
            self.dice.choice(users),
            queue,
            name,
            tasks,
            length=self.dice.randint(2, 6),
            fate=fate,
            kind=kind,
            file=jar,
            am_mb=GB if fate == "memory" else 2 * GB,
        )

    def end(self, job: Job) -> None:
        match job.fate:
            case "exit":
                job.app.run("echo 'PermissionError: no write access to /warehouse/finance' >&2; exit 1")
            case "gave up":
                job.app.finish("FAILED", "input partition dt=yesterday is missing")
            case "memory":
                job.app.run(hog(1300))
            case "kill":
                job.app.kill(job.user)
            case _:
                job.app.finish()

    def step(self, note: str, last: bool) -> None:
        """Take a frame, claim the outcomes that it is the first to show, and move every running job on."""
        now = len(self.s.frames)
        self.s.frame(
            note,
            brief=[job.app.id for job in self.jobs if job.ended_in is not None and now > job.ended_in + 2 and not last],
        )
        for job in self.jobs:
            report = self.s.seen(job.app)
            if report["state"] in ENDED and job.ended_in is None:
                job.ended_in = now
                fate = next(
                    (fate for fate in ("node", "preemption") if FATES[fate][2] in report["diagnostics"]), job.fate
                )
                self.s.has_ended(job.app, *FATES[fate][:2], says=FATES[fate][2])
            elif report["state"] == "RUNNING" and not last:
                job.ran += 1
                if job.ran == job.length:
                    self.end(job)
                elif report["applicationType"] in ("MAPREDUCE", "TEZ"):
                    self.s.cluster.call("progress", id=job.app.id, value=min(job.ran / job.length, 0.95))


@scenario(QUEUES, nodes=LARGE_NODES, site=SITE)
def busy_day(s: Stage) -> None:
    """Nine users share seven leaf queues. A reload borrows the whole cluster and is preempted, jobs die in several ways, node3
    turns unhealthy, and six different waits stand at the end."""
    day, apps = Day(s), dict[str, App]()
    for frame in range(FRAMES):
        due = time.monotonic() + FRAME_S
        note = happen(day, frame, apps)
        for _ in range(1 + (frame % 3 == 0) if frame < FRAMES - 3 else 0):
            day.routine(kinds=len(ROUTINE) if frame < 62 else 2)
        day.step(note, last=frame == FRAMES - 1)
        time.sleep(max(0.0, due - time.monotonic()))

    check(s.seen(apps["reload"])["numNonAMContainerPreempted"], "the reload was preempted")
    check(any(entry["cause"] == "node-lost" for entry in s.expect), "an application lost its node")
    s.is_waiting(
        apps["scan"], "user-limit", holding=6, says="user max-capacity", holders=[apps["scan"]], queue="root.adhoc"
    )
    s.is_waiting(apps["backfill"], "queue-limit", holding=6, holders=[apps["backfill"]], queue="root.backfill")
    s.is_waiting(
        apps["notebook 3"], "app-count-limit", holders=[apps["notebook 1"], apps["notebook 2"]], queue="root.sandbox"
    )
    s.is_waiting(
        apps["pack 4"],
        "am-limit",
        says="Queue's AM resource limit exceeded",
        queue="root.analytics.bi",
        holders=[apps[f"pack {n}"] for n in (1, 2, 3)],
    )
    s.is_waiting(apps["tuning"], "cluster-full", also=["queue-limit"], holders=[apps["training"]], partition="highmem")
    s.is_waiting(apps["dedupe"], "never-fits", also=["queue-limit"], partition="highmem")
    s.fine(apps["fraud"], apps["enrich"], apps["training"])


def happen(day: Day, frame: int, apps: dict[str, App]) -> str:
    """Do what the day holds for this frame, and say what it was."""
    match frame:
        case 0:
            for key, name in (("fraud", "fraud-scoring"), ("enrich", "clickstream-enrich")):
                apps[key] = day.add("svc-flink", "streaming", name, Tasks(1, 8 * GB), kind="Apache Flink", attempts=2)
            return "two streaming jobs start"
        case 8:
            day.add("chen", "science", "recommender-als", Tasks(5, 8 * GB), length=12)
            return "a science job borrows beyond its queue's guarantee"
        case 22:
            apps["reload"] = day.add("svc-airflow", "etl", "orders-history-reload", Tasks(23, 8 * GB), length=18)
            return "a reload asks for the whole cluster"
        case 28:
            day.add("dalia", "science", "uplift-model", Tasks(3, 8 * GB), length=9)
            return "the science queue wants its guarantee back"
        case 45:
            workers = Tasks(4, 31 * GB, label="highmem")
            apps["training"] = day.add("chen", "science", "ranker-training", workers, am_mb=4 * GB, label="highmem")
            return "a training job fills the highmem node"
        case 50 | 51 | 52:
            day.add("svc-ingest", "etl", f"kafka-to-parquet shard {frame - 49}", Tasks(1, 4 * GB), length=12)
            return "an ingest job starts"
        case 56:
            day.s.cluster.set_health("node3.lab", "ERROR /data/2 is mounted read-only")
            return "node3 turns unhealthy"
        case 68:
            apps["backfill"] = day.add("svc-airflow", "backfill", "sessions-backfill-q3", Tasks(12, 4 * GB))
            return "a backfill runs into its queue's maximum"
        case 72:
            apps["scan"] = day.add("farah", "adhoc", "full-scan-returns", Tasks(10, 4 * GB))
            return "an ad hoc job runs into its user limit"
        case 74:
            apps["tuning"] = day.add(
                "dalia", "science", "ranker-tuning", Tasks(2, 16 * GB, label="highmem"), am_mb=4 * GB, label="highmem"
            )
            return "a second job wants the highmem node"
        case 76:
            for n, user in enumerate(("eitan", "bruno", "amara"), 1):
                apps[f"notebook {n}"] = day.add(user, "sandbox", f"jupyter-{user}")
            return "three notebooks in a queue that runs two"
        case 79:
            for n, region in enumerate(("EMEA", "Americas", "APAC", "group"), 1):
                apps[f"pack {n}"] = day.add("svc-reports", "bi", f"HIVE: month-end pack, {region}", kind="TEZ")
            return "four reports in a queue with AM room for three"
        case 82:
            apps["dedupe"] = day.add("svc-ingest", "etl", "customer-dedupe", label="highmem")
            return "a job asks for a partition that its queue has none of"
    return "routine work"
