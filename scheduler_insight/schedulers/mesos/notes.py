"""What the allocator goes by, and a Snapshot has no place for. It is kept in the Snapshot's cursor."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

import msgspec

from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Record, Snapshot

UNRESERVED = "*"
# A framework that is at work answers an offer within seconds.
SAT_ON_AFTER = timedelta(seconds=60)


class AgentNote(Record, frozen=True, kw_only=True):
    node: str
    # What no task or executor uses, by the role that it is reserved for. Offers are not taken off.
    idle: Mapping[str, Resources] = {}
    remote: bool = False
    capabilities: tuple[str, ...] | None = None


class OfferNote(Record, frozen=True, kw_only=True):
    id: str
    agent: str
    role: str
    amounts: Resources
    # When a poll first saw it: an offer carries no time.
    since: datetime


class Refusal(Record, frozen=True, kw_only=True):
    reason: str
    at: datetime


class FrameworkNote(Record, frozen=True, kw_only=True):
    roles: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    # None where the master does not say.
    suppressed: tuple[str, ...] | None = None
    constrained: bool = False
    failover_timeout_s: float = 0
    # By agent id: what its tasks and executors use.
    used: Mapping[str, Resources] = {}
    offers: tuple[OfferNote, ...] = ()
    # Offers sent, accepted, declined and rescinded since the master began.
    counts: Mapping[str, int] = {}
    # Whether an offer was sent since the poll before, and since when none is known to have been.
    just_offered: bool = False
    quiet_since: datetime | None = None
    refusal: Refusal | None = None


class RoleNote(Record, frozen=True, kw_only=True):
    weight: float = 1
    guarantee: Resources = {}
    limit: Resources = {}
    consumed: Resources = {}
    # The part of that which is reserved for it and idle.
    idle_reserved: Resources = {}
    filters: int = 0


class Notes(Record, frozen=True, kw_only=True):
    master: str = ""
    agents: Mapping[str, AgentNote] = {}
    frameworks: Mapping[str, FrameworkNote] = {}
    roles: Mapping[str, RoleNote] = {}
    quota_known: bool = False
    # A new master is still waiting for agents, and knows nothing of what runs on them.
    recovering: bool = False
    # By agent id: the node, also of agents that have left and that a task still names.
    nodes: Mapping[str, str] = {}
    # Launches that the master refused, by reason, since it began. None where the metrics were not read.
    refused: Mapping[str, int] | None = None
    # By task, on agents that have reservations: what it takes from each role's.
    reservations: Mapping[str, Mapping[str, Resources]] = {}
    # By framework id: how many completed tasks it listed, and the last of them. None before a master's first poll.
    completed: Mapping[str, tuple[int, str]] | None = None


def notes_of(snapshot: Snapshot | None) -> Notes:
    return msgspec.convert(snapshot.cursor if snapshot else {}, Notes)


def lineage(role: str) -> Iterator[str]:
    """The role, and then its ancestors."""
    while role:
        yield role
        role = role.rpartition("/")[0]
