"""Grid Engine and its descendants, through their read-only commands and the accounting file."""

from scheduler_insight.domain import regex
from scheduler_insight.schedulers.base import Accounting, Scheduler

from . import collect, connection, places, recorded
from .drain import drain
from .endings.accounting import Reader
from .endings.lives import History
from .limits.policy import GridEnginePolicy

JOB_IDS = regex.compile(r'(?i)\b(?:job|job-array task|job number|job id)s?:? ["#]?(\d+(?:\.\d+)?)')

GRID_ENGINE = Scheduler(
    kind=collect.KIND,
    title="Grid Engine",
    collect=collect.collect,
    call_budget=collect.CALL_BUDGET,
    probe=collect.probe,
    policy=GridEnginePolicy,
    connect=connection.connect,
    options=connection.CellOptions,
    recognises=recorded.recognises,
    redact=recorded.REDACTION,
    accounting=Accounting(lambda: Reader().read, History),
    drain=drain,
    job_ids=JOB_IDS,
    ids_meant=lambda text, live: JOB_IDS.findall(text)[:1],
    passing_states=places.PASSING,
    leading_resource="slots",
    unit="job",
    has_partitions=False,
    has_projects=True,
    has_guarantees=False,
)
