"""The kinds of text that Mesos writes, and the forms of its ids."""

from collections.abc import Iterable
from pathlib import Path

from scheduler_insight.domain import regex
from scheduler_insight.schedulers.base import LOG_FACTS, LOG_FAMILY, Texts

from . import pasted

# A framework's id is its master's and a number. A master's is a UUID, or in old releases its start, address and port.
JOB_IDS = regex.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{8}-\d{6}(?:-\d+){3})-\d{4,}\b")


def ids_meant(text: str, live: Iterable[str]) -> list[str]:
    """A task is stored under its framework, and is asked for without it."""
    return [text, *(f"{framework}/{text}" for framework in live)]


TEXTS = Texts(
    folder=Path(__file__).parent,
    families={
        **LOG_FAMILY,
        "status": "A task's state, reason and message",
        "check": "A failed check in a daemon's log",
        "offer": "Why a framework took no offer",
    },
    facts=(
        *LOG_FACTS,
        *("state", "reason", "exit_code", "signal", "host", "queue", "node", "attempts", "left", "agent_presence"),
        *("requested_cpus", "requested_memory_mb", "resource", "requested", "held", "short_by"),
    ),
    read_paste=pasted.read,
    job_ids=JOB_IDS,
    ids_meant=ids_meant,
)
