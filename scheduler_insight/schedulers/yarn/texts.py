"""The kinds of text that YARN writes, and the forms of its ids."""

from collections.abc import Iterable
from pathlib import Path

from scheduler_insight.domain import regex
from scheduler_insight.schedulers.base import LOG_FACTS, LOG_FAMILY, Texts

from . import pasted

JOB_IDS = regex.compile(r"(?:application|appattempt|container(?:_e\d+)?|attempt|job|task)_(\d{10,13}_\d{4,9})\w*")


def ids_meant(text: str, live: Iterable[str]) -> list[str]:
    """The ids of jobs, attempts and containers hold their application's number."""
    return [f"application_{named[1]}"] if (named := JOB_IDS.search(text.lower())) else []


TEXTS = Texts(
    folder=Path(__file__).parent,
    families={
        **LOG_FAMILY,
        "exit": "How an attempt or a container ended",
        "refusal": "Why a submission was refused",
        "request": "Why a request for containers was refused",
        "kill": "Who killed an application",
        "declared": "A failure that the application declared",
        "wait": "Diagnostics while it waits for its master",
        "attempt": "An allocation attempt's diagnostic",
        "client": "Pasted logs of Spark, MapReduce or a daemon",
        "health": "A pasted report on a node's health",
    },
    facts=(
        *LOG_FACTS,
        "queue",
        "node",
        "state",
        "final_state",
        "attempts",
        "exit_code",
        "signal",
        "requested_memory_mb",
    ),
    read_paste=pasted.read,
    job_ids=JOB_IDS,
    ids_meant=ids_meant,
)
