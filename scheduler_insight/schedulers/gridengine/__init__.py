"""Grid Engine and its descendants, through their read-only commands and the accounting file."""

from scheduler_insight.schedulers.base import Accounting, Collector, Scheduler, Terms, WhatIfFields

from . import collect, places, recorded
from .connection import CellConnection
from .drain import drain
from .endings.accounting import Reader
from .endings.lives import History
from .logs import JobFileReader
from .options import OPTIONS
from .texts import TEXTS
from .waits.model import wait_model

SCHEDULER = Scheduler(
    kind=collect.KIND,
    title="Grid Engine",
    connection=CellConnection(),
    collector=Collector(
        collect=collect.collect,
        call_budget=collect.CALL_BUDGET,
        probe=collect.probe,
        recognises=recorded.recognises,
        redact=recorded.REDACTION,
    ),
    wait_model=wait_model,
    texts=TEXTS,
    terms=Terms(
        job="job",
        leading_resource="slots",
        tenants=("queue", "user", "project"),
        without_attempts="Grid Engine gives them only while schedd_job_info is on, and the verdicts do not need them.",
        passing_states=places.PASSING,
    ),
    what_if=WhatIfFields(submit_command="qsub", example_options="-pe smp 4 -l h_vmem=4G"),
    accounting=Accounting(
        lambda zone: Reader().read, History, "Give the cell's common/accounting, and not what qacct prints."
    ),
    request_options=OPTIONS,
    logs=JobFileReader,
    drain=drain,
)
