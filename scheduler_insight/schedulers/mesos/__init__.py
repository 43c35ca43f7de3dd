"""Apache Mesos, through the master's HTTP endpoints."""

from scheduler_insight.domain import regex
from scheduler_insight.schedulers.base import Scheduler
from scheduler_insight.sources.recording import Redaction

from . import collect, master, recorded
from .drain import drain
from .judge import MesosJudge
from .payload import CPUS

# A framework's id is its master's and a number. A master's is a UUID, or in old releases its start, address and port.
FRAMEWORK_IDS = regex.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{8}-\d{6}(?:-\d+){3})-\d{4,}\b")

MESOS = Scheduler(
    kind=collect.KIND,
    title="Mesos",
    collect=collect.collect,
    call_budget=master.CALL_BUDGET,
    probe=collect.probe,
    policy=MesosJudge,
    recognises=recorded.recognises,
    redact=Redaction(reply=recorded.redact),
    drain=drain,
    job_ids=FRAMEWORK_IDS,
    # A task is stored under its framework, and is asked for without it.
    ids_meant=lambda text, frameworks: [text, *(f"{framework}/{text}" for framework in frameworks)],
    leading_resource=CPUS,
    unit="task",
    separator="/",
    array_title="Tasks of this name",
    project_title="Framework",
    has_partitions=False,
    has_what_if=False,
)
