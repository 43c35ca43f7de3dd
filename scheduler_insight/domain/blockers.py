"""What keeps a request from starting, in the same shape for every scheduler."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field

from .causes import Basis, Cause, Fault
from .resources import Resources
from .snapshot import Application, Fact, Facts, Request
from .soundness import shortened
from .verdict import Fix, Gauge

NO_ROOM = (Cause.CLUSTER_FULL, Cause.NO_NODE_FITS)


class BlockerKey(NamedTuple):
    """Blockers with equal keys are the same one, and so have the same holders."""

    cause: Cause
    # Which limit, resource or holders.
    subject: tuple[str, ...] = ()
    # Stands for the nodes that would serve, and so changes as nodes come and go.
    nodes: str = ""
    # For a scheduler with kinds of its own. It stands for the cause in the id.
    kind: str = ""

    @property
    def id(self) -> str:
        """As it is stored and shown in addresses."""
        return _joined(self.kind or self.cause, *self.subject, *filter(None, [self.nodes]))

    def group(self, partition: Fact = "") -> str:
        """A shortage stays one problem while the free room splinters, and while reservations change hands."""
        subject = (self.kind, *self.subject) if self.kind else self.subject
        if self.cause in NO_ROOM:
            return _joined("room", *subject)
        if self.cause == Cause.OUTRANKED and not self.kind:
            return _joined("kept", str(partition))
        return BlockerKey(self.cause, subject, self.nodes).id


def _joined(*parts: str) -> str:
    return shortened("|".join(parts))


class Blocker(Struct, frozen=True):
    # One sentence, with the numbers.
    summary: str
    fault: Fault
    key: BlockerKey
    facts: Facts = field(default_factory=dict)
    # By application id: what it holds of the limit or the nodes.
    holders: Mapping[str, Resources] = field(default_factory=dict)
    # The resources that are short. Holders are ranked by these first.
    short: tuple[str, ...] = ()
    # The request that it holds back, where the scheduler knows requests.
    request: Request | None = None
    # The limits that apply, the binding one first.
    limits: tuple[Gauge, ...] = ()
    # For when no simulation finds a fix.
    advice: tuple[Fix, ...] = ()
    next_step: str = ""
    basis: Basis = Basis.INFERRED
    not_before: datetime | None = None

    @property
    def cause(self) -> Cause:
        return self.key.cause


def digest(names: Iterable[str]) -> str:
    return hashlib.sha256("|".join(names).encode()).hexdigest()[:8]


def prefixed(prefix: str, amounts: Resources) -> dict[str, Fact]:
    return {f"{prefix}_{name}": amount for name, amount in amounts.items()}


def request_facts(app: Application, request: Request) -> dict[str, Fact]:
    facts = prefixed("requested", request.size) if request.sized else {}
    return facts | {name: place for name, place in (("queue", app.queue), ("partition", request.partition)) if place}
