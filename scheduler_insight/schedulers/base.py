"""All that the rest of the product knows about a scheduler. docs/adding-a-scheduler.md goes through it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.paste import Passage, PastedJob
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.rules import Rule
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Node, Run, Snapshot
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.explain.model import WaitModel
from scheduler_insight.sources.base import Source
from scheduler_insight.sources.recording import Frame, Redaction, StandIn

from .connections import Connection
from .logs import LogReader

LOG_RULES = Path(__file__).with_name("log_rules.yaml")
# For `Texts` of a scheduler whose jobs' logs are read.
LOG_FAMILY, LOG_FACTS = {"log": "An error in a job's own log"}, ("error", "process")


@dataclass(frozen=True, kw_only=True)
class Collector:
    # From a source, the last good snapshot and the settings that the operator stated.
    collect: Callable[[Source, Snapshot | None, Mapping[str, str]], Snapshot]
    # The most calls that one poll makes.
    call_budget: int
    # What could be reached, in one sentence, and then a sentence for each thing that is missing.
    probe: Callable[[Source], list[str]]
    # Whether a recording is of this scheduler.
    recognises: Callable[[Frame], bool]
    # Answers a call that a recording does not hold, from what it does hold.
    stand_in: StandIn = lambda frame, path: None
    redact: Redaction = Redaction()  # noqa: RUF009


@dataclass(frozen=True, kw_only=True)
class Texts:
    """How its messages and ids are read, whether they were polled, pasted or searched for."""

    # It holds rules.yaml. Rules in a folder below it are more particular, and so come first.
    folder: Path
    # The texts that a rule can be tried on, each with what it holds.
    families: Mapping[str, str]
    # Facts that come with a text, so that a rule may use them without capturing them.
    facts: tuple[str, ...] = ()
    # The scheduler's own names for those facts.
    terms: Mapping[str, str] = field(default_factory=dict)
    read_paste: Callable[[Passage], Iterable[PastedJob]] = lambda paste: ()
    # Finds the ids of applications, and of their parts, in a text.
    job_ids: regex.Pattern | None = None
    # The ids of the applications that a text may stand for, given those of the live ones that are in no array.
    ids_meant: Callable[[str, Iterable[str]], list[str]] = lambda text, live: []

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        files = (*sorted(self.folder.glob("*/rules.yaml")), self.folder / "rules.yaml")
        own = [rule for file in files for rule in _rules_in(file)]
        of_logs = _rules_in(LOG_RULES) if "log" in self.families else ()
        return (*own, *(replace(rule, key=f"{self.folder.name}.{rule.key}") for rule in of_logs))


@cache
def _rules_in(file: Path) -> tuple[Rule, ...]:
    return msgspec.yaml.decode(file.read_bytes(), type=tuple[Rule, ...])


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Its own words for what pages show. Pages leave out whatever has no word."""

    job: str = "application"
    queue: str = "queue"
    # What runs on a node.
    unit: str = "job"
    # The resource that says how full something is.
    leading_resource: str = MEMORY
    # Between the names in a queue's path.
    separator: str = "."
    array: str = "Array"
    project: str = "Project"
    # A set of nodes with shares of its own.
    partition: str = ""
    # The part of the cluster that a queue is promised.
    guarantee: str = ""
    # Who holds shares.
    tenants: tuple[str, ...] = ("queue", "user")
    # How its own tree of shares works, if it has one.
    fair_share: str = ""
    # Why no allocation attempts may have been seen.
    without_attempts: str = "This scheduler does not show them."
    # The letters of a queue instance's state that come and go with load, and so are no change.
    passing_states: frozenset[str] = frozenset()


class WhatIfFields(NamedTuple):
    """The fields of `NewRequest` that the what-if page asks for, beside queue and user."""

    names: tuple[str, ...] = ("options",)
    submit_command: str = ""
    example_options: str = ""


class RequestOptions(NamedTuple):
    """The submit command's options for so many MB in all, given an earlier run, and for so many seconds."""

    memory: Callable[[AccountingRecord, float], str]
    time: Callable[[float], str]


class HiddenSettings(NamedTuple):
    """For a scheduler that does not show all its settings, so that an operator may state them."""

    # Both raise `BadSetting`. The first reads the scheduler's own configuration file.
    read: Callable[[bytes], Mapping[str, str]]
    check: Callable[[str, str], None]


class BadRecord(ValueError):
    """Its message completes "the line was skipped because ..."."""


class BadFile(BadRecord):
    """The whole file is of no use as it was saved."""


class SoleRun(NamedTuple):
    """Of a job that has one accounting record."""

    run: Run
    array: str
    # What it used in each second of wall clock.
    size: Resources


class History(Protocol):
    """Reads accounting records against one version of the settings."""

    def __call__(self, records: Sequence[AccountingRecord]) -> Iterable[Application]:
        """From all the accounting records under one id, in their order."""

    def sole_run(self, record: AccountingRecord) -> SoleRun:
        """Quicker than making the whole application."""


@dataclass(frozen=True)
class Accounting:
    """For a scheduler that keeps a line for each run."""

    # From the zone of times that name none, gives a function for the lines of one file, in their order and then an
    # empty one. That raises `BadRecord`, and gives None where no record is complete.
    reader: Callable[[tzinfo], Callable[[bytes], AccountingRecord | None]]
    history: Callable[[Mapping[str, str]], History]
    # A sentence on which file to give.
    right_file: str
    # Asks the scheduler itself for the text of such a file, in parts, from a moment on.
    ask: Callable[[Source, datetime], Iterable[str]] | None = None


@dataclass(frozen=True, kw_only=True)
class Scheduler:
    kind: str
    title: str
    connection: Connection
    collector: Collector
    wait_model: Callable[[Snapshot], WaitModel]
    texts: Texts
    terms: Terms = field(default_factory=Terms)
    # Only a scheduler that knows what is asked for, and whose wait model has a simulator, can have this.
    what_if: WhatIfFields | None = None
    logs: type[LogReader] | None = None
    accounting: Accounting | None = None
    request_options: RequestOptions | None = None
    hidden_settings: HiddenSettings | None = None
    # Takes a node out of service and lets its work finish. It is given only hosts with a plain name.
    drain: Callable[[Snapshot, Node], Fix | None] = lambda snapshot, node: None
