"""Slurm, through its read-only commands."""

from scheduler_insight.schedulers.base import Accounting, Collector, RequestOptions, Scheduler, Terms, WhatIfFields

from . import collect, recorded
from .connection import SlurmConnection
from .endings.records import saved_since
from .endings.runs import History
from .endings.sacct import SAVE_WITH, Reader
from .logs import OutputFileReader
from .reading.values import clock
from .texts import TEXTS
from .waits.commands import drain
from .waits.model import wait_model

SCHEDULER = Scheduler(
    kind=collect.KIND,
    title="Slurm",
    connection=SlurmConnection(),
    collector=Collector(
        collect=collect.collect,
        call_budget=collect.CALL_BUDGET,
        probe=collect.probe,
        recognises=recorded.recognises,
        stand_in=recorded.stand_in,
        redact=recorded.REDACTION,
    ),
    wait_model=wait_model,
    texts=TEXTS,
    terms=Terms(
        job="job",
        queue="partition",
        leading_resource="cpus",
        separator="/",
        project="Account",
        tenants=("project", "user", "queue"),
        fair_share=(
            "Slurm compares each account with its siblings, from the top down, and then ranks the users. So a light "
            "user in a heavy account ranks low. Use fades with PriorityDecayHalfLife. This orders the queue, and caps "
            "nothing."
        ),
        without_attempts="Slurm does not show them. Its Reason for each job is in the job's evidence.",
    ),
    what_if=WhatIfFields(submit_command="sbatch", example_options="-n 8 --mem=16G --gres=gpu:1 -t 4:00:00"),
    accounting=Accounting(lambda zone: Reader(zone).read, History, f"Save it with: {SAVE_WITH}", saved_since),
    request_options=RequestOptions(
        lambda record, mb: f"--mem={mb // 1024:.0f}G" if not mb % 1024 else f"--mem={mb:.0f}M",
        lambda seconds: f"--time={clock(seconds)}",
    ),
    logs=OutputFileReader,
    drain=drain,
)
