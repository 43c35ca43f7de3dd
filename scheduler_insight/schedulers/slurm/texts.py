"""The kinds of text that Slurm writes, and the forms of its ids."""

from collections.abc import Iterable
from pathlib import Path

from scheduler_insight.domain import regex
from scheduler_insight.schedulers.base import LOG_FACTS, LOG_FAMILY, Texts

from . import pasted

JOB_IDS = regex.compile(r"(?i)\b(?:jobs?|job ?id|step(?:id)?|slurm)[-:= ]+(\d+(?:_\d+)?)")
STEP = regex.compile(r"(\d+(?:_\d+)?)\.\w+")


def ids_meant(text: str, live: Iterable[str]) -> list[str]:
    return (JOB_IDS.findall(text) or STEP.findall(text))[:1]


TEXTS = Texts(
    folder=Path(__file__).parent,
    families={
        **LOG_FAMILY,
        "ending": "The state in which a job or a run ended",
        "reason": "The Reason of a waiting job",
        "message": "A message of sbatch, srun, slurmstepd or sinfo",
    },
    facts=(
        *LOG_FACTS,
        *("state", "exit_code", "signal", "deleted_by", "node", "node_list", "qos", "reason", "never_started"),
        *("wallclock_s", "requested_runtime_s", "limit_memory_mb", "sampled_memory_mb", "prolog_failed"),
        *("drain_reason", "failed_step", "step_ending", "step_out_of_memory"),
    ),
    terms={
        "wallclock_s": "Elapsed",
        "requested_runtime_s": "Timelimit",
        "limit_memory_mb": "--mem",
        "sampled_memory_mb": "MaxRSS",
    },
    read_paste=pasted.read,
    job_ids=JOB_IDS,
    ids_meant=ids_meant,
)
