"""Limits as data, and what a scheduler must tell the explainer about its own."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, Protocol

from msgspec import Struct

from .board import Account, Board
from .causes import Cause
from .resources import Resources
from .snapshot import Application, Request


class Gate(IntEnum):
    """An application passes these in order, and keeps its place once through."""

    ADMISSION = 1
    ACTIVATION = 2
    ALLOCATION = 3


class Limit(Struct, frozen=True, kw_only=True):
    cause: Cause
    gate: Gate = Gate.ALLOCATION
    # Whose use counts against it.
    account: Account
    title: str
    # Completes "<queue> allows <cap> ...".
    purpose: str = ""
    cap: Resources
    used: Resources
    asked: Resources
    # The resources in which the request does not pass. Empty if it does.
    short: tuple[str, ...]
    setting: str = ""

    @property
    def key(self) -> str:
        return "|".join((self.cause, *self.account))


class Kept(Struct, frozen=True):
    """Room that is free, yet kept for other applications."""

    applications: tuple[str, ...]
    amount: Resources
    # Completes "... because <application> ...".
    reason: str
    # The limit that those applications wait on themselves.
    behind: Limit | None = None


class Knob(Struct, frozen=True):
    """A way to raise a limit. Each step is one or more settings with their values, from the least to the most."""

    queue: str
    title: str
    current: str
    steps: Sequence[Mapping[str, str]]


class Setting(Struct, frozen=True):
    """One that a what-if can try."""

    name: str
    # Empty where it is unset.
    value: str
    # Completes "It takes ...".
    takes: str


class Rejection(Struct, frozen=True):
    """Why a request would be turned away, whatever its size."""

    cause: Cause
    # Completes "It would be refused: ...".
    reason: str
    next_step: str


class Move(Struct, frozen=True):
    """How a node gets into another partition."""

    command: str | None = None
    # Where no command does it. Completes "move the node to the partition ...".
    how: str = ""


class BadSetting(ValueError):
    """The setting is not one that can be tried, or the value is not valid for it."""


class Policy(Protocol):
    """One scheduler's arithmetic, over a board whose settings and use may differ from what was seen."""

    # The resources that decide whether a request fits.
    counted: tuple[str, ...]
    # Whether a request that fits no node now gets a node held for it, at its queue's expense.
    charges_reservations: bool
    # Whether an application's later requests wait for its first.
    serves_in_order: bool

    def limits(self, board: Board, application: Application, request: Request) -> list[Limit]:
        """Those that the request has yet to pass, in the order that the scheduler tests them."""

    def kept(self, board: Board, application: Application, request: Request) -> Kept | None:
        """Why a request that passes every limit and fits a node is passed over all the same."""

    def knobs(self, board: Board, limit: Limit, application: Application) -> list[Knob]: ...

    def rank(self, board: Board, application: Application) -> tuple[Any, ...]:
        """Lower is served first."""

    def step(self, resource: str) -> float:
        """Requests are rounded up to a multiple of this."""

    def largest_request(self, board: Board, application: Application) -> Limit:
        """The size above which a request is refused outright."""

    def assumptions(self, application: Application) -> tuple[str, ...]: ...

    def rejection(self, board: Board, application: Application) -> Rejection | None:
        """For a what-if's application, which is not on the board yet."""

    def refusals(self, board: Board, settings: Mapping[str, str]) -> list[str]:
        """A sentence for each reason why the scheduler would refuse these settings together, or ignore one."""

    def settings_to_try(self, board: Board) -> list[Setting]: ...

    def own_name(self, resource: str) -> str: ...

    def move(self, host: str, partition: str) -> Move | None:
        """None if the scheduler has no partitions."""

    def logs_command(self, application: Application) -> str | None: ...
