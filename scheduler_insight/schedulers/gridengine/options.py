"""The options of qsub that ask for memory and time."""

import math

from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.schedulers.base import RequestOptions

from .endings.limit_kills import requests_in
from .limits.cell import MEMORY_NAMES


def _memory(record: AccountingRecord, megabytes: float) -> str:
    """A request is for each slot, and goes by the name that the job has used."""
    name = next((name for name in requests_in(record.request) if name in MEMORY_NAMES), "h_vmem")
    each = math.ceil(megabytes / (record.slots or 1))
    return f"-l {name}={each // 1024}G" if not each % 1024 else f"-l {name}={each}M"


def _time(seconds: float) -> str:
    return f"-l h_rt={int(seconds // 3600)}:{int(seconds % 3600 // 60):02}:00"


OPTIONS = RequestOptions(_memory, _time)
