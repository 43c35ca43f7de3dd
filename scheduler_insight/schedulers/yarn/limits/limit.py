"""A limit of a queue or a user, as it stands for one request."""

from enum import IntEnum

from msgspec import Struct

from scheduler_insight.domain.blockers import BlockerKey
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import Resources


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
    def key(self) -> BlockerKey:
        return BlockerKey(self.cause, self.account)


class KeptRoom(Struct, frozen=True):
    """Room that is free, yet kept for other applications."""

    applications: tuple[str, ...]
    amount: Resources
    # Completes "... because <application> ...".
    reason: str
    # The limit that those applications wait on themselves.
    behind: Limit | None = None


class Move(Struct, frozen=True):
    """How a node gets into another partition."""

    command: str | None = None
    # Where no command does it. Completes "move the node to the partition ...".
    how: str = ""
