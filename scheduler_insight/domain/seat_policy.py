"""What a scheduler with seats must tell the explainer. All its limits are pools, so the rest of `Policy` is idle."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from msgspec import Struct, field

from .board import Account, Board
from .causes import Cause
from .limits import Kept, Knob, Limit, Move, Rejection, Setting
from .resources import Resources
from .rules import Match
from .seats import Seating, Stop
from .snapshot import Application, Request
from .verdict import Fix, Verdict


class Cost(IntEnum):
    """Fixes are offered in this order."""

    SETTING = 0
    REQUEST = 1
    ENDING = 2
    LAST_RESORT = 3


class Remedy(Knob, frozen=True):
    # Puts the chosen step into words.
    say: Callable[[Mapping[str, str]], str]
    cost: Cost = Cost.SETTING
    # Its steps change the terms of the request, and not settings.
    own: bool = False


class Trouble(Struct, frozen=True):
    """The verdict on a live application whose trouble is not a want of room."""

    verdict: Verdict
    holders: Mapping[str, Resources] = field(default_factory=dict)


class SeatPolicy(ABC):
    counted: tuple[str, ...] = ()
    charges_reservations = False
    serves_in_order = True

    @abstractmethod
    def seating(self, board: Board, application: Application, request: Request) -> Seating: ...

    @abstractmethod
    def caps(self, board: Board) -> Mapping[str, float]:
        """By setting, the caps of pools that the board's changes have moved."""

    @abstractmethod
    def bookers(self, board: Board) -> list[Application]:
        """The waiting applications that the scheduler books room for, in its order."""

    @abstractmethod
    def remedies(self, board: Board, application: Application, stops: Sequence[Stop]) -> list[Remedy]:
        """In the order of the stops that they lift."""

    @abstractmethod
    def precedence(self, application: Application) -> Remedy:
        """Moves it up the line."""

    @abstractmethod
    def as_change(self, name: str, value: str, application: Application, *, own: bool) -> dict[str, Any]:
        """One item of a remedy's step, in the public form of a fix's changes."""

    @abstractmethod
    def commands(
        self, application: Application, settings: Mapping[str, str], terms: Mapping[str, str], end: Sequence[str]
    ) -> list[str]:
        """What carries out a fix."""

    @abstractmethod
    def as_offered(self, application: Application, terms: Mapping[str, str], fix: Fix) -> Fix:
        """With what a trial leaves out: a change that needs a new submission, or a request that was not played."""

    @abstractmethod
    def trouble(self, application: Application, match: Match | None) -> Trouble | None:
        """`match` is the catalogue's reading of the application's statement."""

    @abstractmethod
    def request_from(self, queue: str, size: Resources, options: str) -> Request:
        """For a what-if. `options` are typed as for the scheduler's own command. Raises `BadSetting`."""

    @abstractmethod
    def rank(self, board: Board, application: Application) -> tuple[Any, ...]: ...

    @abstractmethod
    def assumptions(self, application: Application) -> tuple[str, ...]: ...

    @abstractmethod
    def refusals(self, board: Board, settings: Mapping[str, str]) -> list[str]:
        """Why the scheduler would refuse these settings, or why one can have no effect."""

    @abstractmethod
    def settings_to_try(self, board: Board) -> list[Setting]: ...

    @abstractmethod
    def rejection(self, board: Board, application: Application) -> Rejection | None: ...

    def limits(self, board: Board, application: Application, request: Request) -> list[Limit]:
        return []

    def kept(self, board: Board, application: Application, request: Request) -> Kept | None:
        return None

    def knobs(self, board: Board, limit: Limit, application: Application) -> list[Knob]:
        return []

    def step(self, resource: str) -> float:
        return 1

    def largest_request(self, board: Board, application: Application) -> Limit:
        """A request of any size is accepted, and waits."""
        return Limit(cause=Cause.INVALID_REQUEST, account=Account(""), title="", cap={}, used={}, asked={}, short=())

    def own_name(self, resource: str) -> str:
        return resource

    def move(self, host: str, partition: str) -> Move | None:
        return None

    def logs_command(self, application: Application) -> str | None:
        return None
