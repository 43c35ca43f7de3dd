"""The kinds of text that Grid Engine writes, and the forms of its ids."""

from collections.abc import Iterable
from pathlib import Path

from scheduler_insight.domain import regex
from scheduler_insight.schedulers.base import LOG_FACTS, LOG_FAMILY, Texts

from . import pasted

JOB_IDS = regex.compile(r'(?i)\b(?:job|job-array task|job number|job id)s?:? ["#]?(\d+(?:\.\d+)?)')


def ids_meant(text: str, live: Iterable[str]) -> list[str]:
    return JOB_IDS.findall(text)[:1]


TEXTS = Texts(
    folder=Path(__file__).parent,
    families={
        **LOG_FAMILY,
        "exit": "A record's exit status",
        "failed": "A record's failed code",
        "error": "An error reason, or a line of a daemon's log",
        "attempt": "A scheduling message of qstat -j",
        "refusal": "Why qsub refused a job",
        "state": "A pasted row of qstat",
    },
    facts=(
        *LOG_FACTS,
        *("queue", "host", "host_lost", "failed_code", "exit_code", "signal", "deleted_by", "wallclock_s", "elapsed_s"),
        *("requested_runtime_s", "soft_runtime_s", "used_cpu_s", "limit_cpu_s", "soft_cpu_s"),
        *("requested_memory_mb", "used_memory_mb", "limit_memory_mb", "soft_memory_mb"),
        *("resource", "maximum_runtime_s", "requested_cpu_s", "requested_slots", "shepherd_signal"),
        *("record_late", "deleted_waiting", "by_elimination", "memory_near_limit", "enforced_by", "limit_unknown"),
    ),
    terms={
        "wallclock_s": "run time",
        "requested_runtime_s": "run time asked for",
        "maximum_runtime_s": "queue's h_rt",
        "soft_runtime_s": "s_rt",
        "used_cpu_s": "cpu",
        "limit_cpu_s": "h_cpu",
        "soft_cpu_s": "s_cpu",
        "used_memory_mb": "maxvmem",
        "limit_memory_mb": "h_vmem",
        "soft_memory_mb": "s_vmem",
    },
    read_paste=pasted.read,
    job_ids=JOB_IDS,
    ids_meant=ids_meant,
)
