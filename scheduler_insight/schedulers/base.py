"""All that the rest of the product knows about a scheduler."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from scheduler_insight.domain.limits import Policy
from scheduler_insight.domain.rules import Rule
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.sources.base import Reply, Source
from scheduler_insight.sources.recording import Frame, StandIn


@dataclass(frozen=True)
class Scheduler:
    kind: str
    title: str
    # From a source, the last good snapshot and the settings that the operator stated.
    collect: Callable[[Source, Snapshot | None, Mapping[str, str]], Snapshot]
    # The most calls that one poll makes to the active manager.
    call_budget: int
    # One sentence for each endpoint on what could be reached.
    probe: Callable[[Source], list[str]]
    policy: Callable[[Snapshot], Policy]
    rules_file: Path
    # Reads the scheduler's own configuration file. Raises `BadSetting`.
    read_settings: Callable[[bytes], Mapping[str, str]]
    # Raises `BadSetting` unless the operator may state this setting so.
    check_stated: Callable[[str, str], None]
    # For recordings.
    recognises: Callable[[Frame], bool]
    stand_in: StandIn
    redact: Callable[[str, Reply], Reply]

    @property
    def rules(self) -> tuple[Rule, ...]:
        return _read_rules(self.rules_file)


@cache
def _read_rules(file: Path) -> tuple[Rule, ...]:
    return msgspec.yaml.decode(file.read_bytes(), type=tuple[Rule, ...])
