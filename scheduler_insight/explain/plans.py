"""A plan is a set of changes that might start one application."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from msgspec import Struct

from scheduler_insight.domain.resources import RUNTIME
from scheduler_insight.domain.snapshot import Request

Step = Mapping[str, str]


class Cost(IntEnum):
    """Fixes are offered in this order."""

    REPAIR = 0
    # A change of the request that puts nothing at risk.
    FREE = 1
    SETTING = 2
    REQUEST = 3
    LAST_RESORT = 4


def round_values(least: float, resource: str) -> Iterator[float]:
    """Such as a person would choose for a limit, from `least` to sixteen times that."""
    unit = 1024 if resource.endswith("_mb") and least > 512 else 3600 if resource == RUNTIME else 1
    tens = (first * 10**power for power in range(1, 12) for first in (1, 2, 5))
    twos = (first * 2**power for power in range(40) for first in (1, 3))
    return (unit * value for value in sorted({5, *tens, *twos}) if least <= unit * value <= 16 * max(least, unit))


class Adjustment(Struct, frozen=True):
    """One thing that can be changed by degrees. Its steps go from the least change to the most."""

    title: str
    steps: Sequence[Step]
    # Puts the chosen step into words, such as "raise X from 1 to 2".
    say: Callable[[Step], str]
    cost: Cost = Cost.SETTING
    # Its steps are terms of the application's request, and not settings.
    of_request: bool = False
    # The queue whose applications it can affect. Empty for all.
    queue: str = ""
    # It puts the job before others.
    jumps: bool = False
    # It changes the job, and its owner may not do that.
    for_an_operator: bool = False

    @property
    def utmost(self) -> tuple["Adjustment", int]:
        return self, len(self.steps) - 1


@dataclass(frozen=True)
class Plan:
    # Each with the index of its chosen step.
    adjustments: tuple[tuple[Adjustment, int], ...] = ()
    end: tuple[str, ...] = ()
    instead: Request | None = None
    restore: tuple[str, ...] = ()
    # By node: its new partition.
    move: dict[str, str] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, str]:
        return self._values(of_request=False)

    @property
    def terms(self) -> dict[str, str]:
        """Those of the request that change."""
        return self._values(of_request=True)

    @property
    def in_its_turn(self) -> "Plan":
        """Without ending or passing other jobs."""
        return replace(self, end=(), adjustments=tuple(pair for pair in self.adjustments if not pair[0].jumps))

    def _values(self, *, of_request: bool) -> dict[str, str]:
        steps = (one.steps[step] for one, step in self.adjustments if one.of_request == of_request)
        return {name: value for step in steps for name, value in step.items()}

    def adding(self, *more: tuple[Adjustment, int]) -> "Plan":
        return replace(self, adjustments=(*self.adjustments, *more))

    def with_step(self, index: int, step: int | None) -> "Plan":
        """None drops that adjustment."""
        chosen = () if step is None else ((self.adjustments[index][0], step),)
        return replace(self, adjustments=(*self.adjustments[:index], *chosen, *self.adjustments[index + 1 :]))
