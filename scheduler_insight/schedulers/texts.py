"""The registry of each scheduler's built-in rules and its reader of pasted text. Neither needs a collector."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from scheduler_insight.domain.paste import Passage, Sighting
from scheduler_insight.domain.rules import Rule

from .base import rules_in
from .gridengine import pasted as gridengine
from .mesos import pasted as mesos
from .yarn import pasted as yarn


@dataclass(frozen=True)
class Texts:
    kind: str
    title: str
    read: Callable[[Passage], Iterable[Sighting]]
    # The texts that a rule can be tried on, each with what it holds.
    families: Mapping[str, str]
    # Facts that come with a text, so that a rule may use them without capturing them.
    facts: tuple[str, ...]
    # The scheduler's own names for figures, as its rules' advice uses them.
    terms: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return rules_in(Path(__file__).parent / self.kind)


YARN = Texts(
    "yarn",
    "YARN",
    yarn.read,
    {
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
    ("queue", "node", "state", "final_state", "attempts", "exit_code", "signal", "requested_memory_mb"),
)
GRIDENGINE = Texts(
    "gridengine",
    "Grid Engine",
    gridengine.read,
    {
        "exit": "A record's exit status",
        "failed": "A record's failed code",
        "error": "An error reason, or a line of a daemon's log",
        "attempt": "A scheduling message of qstat -j",
        "refusal": "Why qsub refused a job",
        "state": "A pasted row of qstat",
    },
    (
        *("queue", "host", "host_lost", "failed_code", "exit_code", "signal", "deleted_by", "wallclock_s", "elapsed_s"),
        *("requested_runtime_s", "soft_runtime_s", "used_cpu_s", "limit_cpu_s", "soft_cpu_s"),
        *("requested_memory_mb", "used_memory_mb", "limit_memory_mb", "soft_memory_mb"),
        *("resource", "maximum_runtime_s", "requested_cpu_s", "requested_slots", "shepherd_signal"),
        *("record_late", "deleted_waiting", "by_elimination", "memory_near_limit", "enforced_by", "limit_unknown"),
    ),
    {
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
)
MESOS = Texts(
    "mesos",
    "Mesos",
    mesos.read,
    {
        "status": "A task's state, reason and message",
        "check": "A failed check in a daemon's log",
        "offer": "Why a framework took no offer",
    },
    (
        *("state", "reason", "exit_code", "signal", "host", "queue", "node", "attempts", "left", "agent_presence"),
        *("requested_cpus", "requested_memory_mb", "resource", "requested", "held", "short_by"),
    ),
)
TEXTS = {texts.kind: texts for texts in (YARN, GRIDENGINE, MESOS)}
