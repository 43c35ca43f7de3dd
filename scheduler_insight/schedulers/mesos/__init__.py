"""Apache Mesos, through the master's HTTP endpoints."""

from scheduler_insight.schedulers.base import Collector, Scheduler, Terms
from scheduler_insight.schedulers.connections import HttpConnection
from scheduler_insight.sources.recording import Redaction

from . import collect, master, recorded
from .drain import drain
from .logs import SandboxReader
from .payload import CPUS
from .texts import TEXTS
from .waits import MesosWaits

SCHEDULER = Scheduler(
    kind=collect.KIND,
    title="Mesos",
    connection=HttpConnection(),
    collector=Collector(
        collect=collect.collect,
        call_budget=master.CALL_BUDGET,
        probe=collect.probe,
        recognises=recorded.recognises,
        redact=Redaction(reply=recorded.redact),
    ),
    wait_model=MesosWaits,
    texts=TEXTS,
    terms=Terms(
        unit="task",
        leading_resource=CPUS,
        separator="/",
        array="Tasks of this name",
        project="Framework",
        guarantee="Guaranteed",
        without_attempts="The master counts only the offers that a framework has taken or declined.",
    ),
    logs=SandboxReader,
    drain=drain,
)
