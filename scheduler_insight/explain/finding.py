from collections.abc import Mapping
from dataclasses import dataclass, field

from scheduler_insight.domain.causes import Fault
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Fact


@dataclass(frozen=True)
class Finding:
    summary: str
    fault: Fault
    # Names what is in the way, so that all who wait on it can share its holders.
    blocker: str
    facts: dict[str, Fact] = field(default_factory=dict)
    holders: Mapping[str, Resources] = field(default_factory=dict)
    # Holders are ranked by these first.
    short: tuple[str, ...] = ()
