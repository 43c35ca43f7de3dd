"""The little that the lab itself must read of qstat and the accounting file, to check its scenarios."""

from __future__ import annotations

import xml.etree.ElementTree as ET
from dataclasses import dataclass

LISTING = "qstat -xml -g d -u *"


@dataclass(frozen=True)
class Task:
    job: str
    task: str
    state: str
    queue: str

    def belongs_to(self, job: str) -> bool:
        return job in (self.job, f"{self.job}.{self.task}")


@dataclass(frozen=True)
class Record:
    job: str
    task: str
    host: str
    failed: int
    exit_status: int
    wallclock_s: int
    parallel_task: bool

    def belongs_to(self, job: str) -> bool:
        return job in (self.job, f"{self.job}.{self.task}")


def parse_tasks(xml: str) -> list[Task]:
    names = ("JB_job_number", "tasks", "state", "queue_name")
    return [Task(*(job.findtext(name) or "" for name in names)) for job in ET.fromstring(xml).iter("job_list")]


def state_of(job: str, tasks: list[Task]) -> str:
    return next((task.state for task in tasks if task.belongs_to(job)), "")


def parse_records(text: str) -> list[Record]:
    rows = (line.split(":") for line in text.splitlines() if not line.startswith("#"))
    return [
        Record(r[5], r[35], r[1], int(r[11]), int(r[12]), int(r[13]), r[-4] != "NONE") for r in rows if len(r) >= 45
    ]
