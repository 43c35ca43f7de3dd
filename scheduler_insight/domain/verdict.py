"""Our reading of an application."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

from .causes import Basis, Cause, Fault
from .resources import Resources
from .snapshot import Facts

MAX_HOLDERS = 100


class Holder(Struct, frozen=True):
    id: str
    user: str
    name: str
    resources: Resources
    since: datetime | None
    idle_since: datetime | None = None


class Fix(Struct, frozen=True):
    """`changes` are together enough to start the job. Advice that cannot be rechecked has none."""

    summary: str
    changes: tuple[Mapping[str, Any], ...] = ()
    command: str | None = None
    # The command makes every change, so that there is nothing else to copy.
    scripted: bool = False
    by: Literal["owner", "operator", "nobody"] = "operator"
    risk: Literal["none", "others-pay", "loses-work", "may-fail"] = "none"
    # A sentence on who pays.
    cost: str = ""
    # It ends working jobs, cuts a request without evidence, or jumps the queue.
    harmful: bool = False

    @property
    def settings(self) -> list[str]:
        return [f"{change['setting']}={change['value']}" for change in self.changes if "setting" in change]

    @property
    def to_copy(self) -> str:
        return "\n".join(filter(None, [*(() if self.scripted else self.settings), self.command]))


class Further(Struct, frozen=True):
    cause: Cause
    summary: str


class Evidence(Struct, frozen=True):
    source: str
    text: str
    # None for the latest poll.
    at: datetime | None = None
    stale: bool = False


class Gauge(Struct, frozen=True):
    """One limit that applies, in the resource that is closest to it."""

    title: str
    resource: str
    cap: float
    used: float
    asked: float
    blocks: bool
    queue: str = ""
    setting: str = ""


class FunnelStep(Struct, frozen=True):
    step: str
    nodes: int


class RootCause(Struct, frozen=True):
    """The error in the job's own logs. Only its owner and operators get the `excerpt`."""

    text: str
    where: str
    source: str
    excerpt: str = ""
    url: str = ""


class Forecast(Struct, frozen=True):
    """Of the wait that is left. Nine in ten should start within the bound; `hit_rate` of the last `sample` did."""

    median_s: int
    bound_s: int
    hit_rate: float | None
    sample: int


class Verdict(Struct, frozen=True, kw_only=True):
    cause: Cause
    summary: str
    basis: Basis = Basis.REPORTED
    fault: Fault = Fault.NONE
    rule: str | None = None
    next_step: str = ""
    root_cause: RootCause | None = None
    # Whether running it again unchanged can end differently. None unless it ended badly for a known reason.
    retry_helps: bool | None = None
    # Both are added when the verdict on a waiting job is shown.
    forecast: Forecast | None = None
    no_forecast: str = ""
    # It cannot start earlier, as when a reservation is in its way.
    not_before: datetime | None = None
    # The site's own, for the rule. They are added when the verdict is shown.
    advice: str = ""
    runbook: str = ""
    facts: Facts = field(default_factory=dict)
    # The id of its `BlockerKey`, and that key's group. Applications with one blocker share their holders.
    blocker: str = ""
    blocker_group: str = ""
    # The resources that its holders are in the way with.
    short: tuple[str, ...] = ()
    holders: tuple[Holder, ...] = ()
    holder_count: int = 0
    fixes: tuple[Fix, ...] = ()
    # The poll ran out of effort for fixes, so they are worked out when the application is opened.
    fixes_deferred: bool = False
    further: tuple[Further, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    # The binding limit, where there is one, comes first.
    limits: tuple[Gauge, ...] = ()
    funnel: tuple[FunnelStep, ...] = ()
    assumptions: tuple[str, ...] = ()
