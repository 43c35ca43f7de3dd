"""All that the rest of the product knows about a scheduler."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Protocol

import msgspec

from scheduler_insight.domain import regex
from scheduler_insight.domain.judge import Judge
from scheduler_insight.domain.limits import BadSetting, Policy
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.rules import Rule
from scheduler_insight.domain.snapshot import Application, Node, Receipt, Run, Snapshot
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.sources.base import LiveSource, Source
from scheduler_insight.sources.http import HttpOptions, HttpSource
from scheduler_insight.sources.recording import Frame, Redaction, StandIn


class BadRecord(ValueError):
    """Its message completes "the line was skipped because ..."."""


class SoleRun(NamedTuple):
    """Of a job that has one accounting record."""

    run: Run
    array: str
    # What it used in each second of wall clock.
    size: Resources


class History(Protocol):
    """Reads receipts against one version of the settings."""

    def __call__(self, receipts: Sequence[Receipt]) -> Iterable[Application]:
        """From all the receipts under one id, in their order."""

    def sole_run(self, receipt: Receipt) -> SoleRun:
        """Quicker than making the whole application."""


@dataclass(frozen=True)
class Accounting:
    """For a scheduler that writes a file with a line for each run."""

    # Gives a function for the lines of one file, in their order. That raises `BadRecord`, and gives None for a comment.
    reader: Callable[[], Callable[[bytes], Receipt | None]]
    history: Callable[[Mapping[str, str]], History]


def _over_http(urls: Sequence[str], options: Mapping[str, Any]) -> LiveSource:
    return HttpSource(urls, msgspec.convert(options, HttpOptions))


def _nothing_hidden(*given: object) -> NoReturn:
    raise BadSetting("This scheduler shows all its settings, so none can be stated.")


@dataclass(frozen=True, kw_only=True)
class Scheduler:
    kind: str
    title: str
    # From a source, the last good snapshot and the settings that the operator stated.
    collect: Callable[[Source, Snapshot | None, Mapping[str, str]], Snapshot]
    # The most calls that one poll makes to the active manager.
    call_budget: int
    # One sentence for each endpoint on what could be reached.
    probe: Callable[[Source], list[str]]
    policy: Callable[[Snapshot], Policy | Judge]
    # From a cluster's URLs and its options, which are the fields of `options`.
    connect: Callable[[Sequence[str], Mapping[str, Any]], LiveSource] = _over_http
    options: type[msgspec.Struct] = HttpOptions
    # Reads the scheduler's own configuration file. Raises `BadSetting`.
    read_settings: Callable[[bytes], Mapping[str, str]] = _nothing_hidden
    # Raises `BadSetting` unless the operator may state this setting so.
    check_stated: Callable[[str, str], None] = _nothing_hidden
    # For recordings.
    recognises: Callable[[Frame], bool]
    stand_in: StandIn = lambda frame, path: None
    redact: Redaction
    accounting: Accounting | None = None
    # Takes a node out of service and lets its work finish. It is given only hosts with a plain name.
    drain: Callable[[Snapshot, Node], Fix | None] = lambda snapshot, node: None
    # Finds the ids of applications, and of their parts, in a text. `ids_meant` reads each.
    job_ids: regex.Pattern | None = None
    # The ids of the applications that a searched text may stand for, given those of the live ones that are in no array.
    ids_meant: Callable[[str, Iterable[str]], list[str]] = lambda text, live: []
    # The letters of an instance's state that come and go with load, and so are no change.
    passing_states: frozenset[str] = frozenset()
    # For pages: the resource that says how full something is, and the word for what runs on a node.
    leading_resource: str = MEMORY
    unit: str = "container"
    # Between the names in a queue's path.
    separator: str = "."
    array_title: str = "Array"
    project_title: str = "Project"
    has_partitions: bool = True
    # Whether projects are tenants of the ledger.
    has_projects: bool = False
    has_what_if: bool = True
    has_guarantees: bool = True

    @property
    def rules(self) -> tuple[Rule, ...]:
        return rules_in(Path(__file__).parent / self.kind)

    @property
    def takes_urls(self) -> bool:
        return issubclass(self.options, HttpOptions)


@cache
def rules_in(folder: Path) -> tuple[Rule, ...]:
    """A scheduler's built-in rules. Those in a folder below its own are more particular, and so come first."""
    files = (*sorted(folder.glob("*/rules.yaml")), folder / "rules.yaml")
    return tuple(rule for file in files for rule in msgspec.yaml.decode(file.read_bytes(), type=tuple[Rule, ...]))
