"""Which nodes could take a waiting application, and why each of the others cannot."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause

# These verdicts say that no node can take it now.
ABOUT_NODES = (
    *(Cause.CLUSTER_FULL, Cause.NO_NODE_FITS, Cause.NEVER_FITS),
    *(Cause.NODE_UNAVAILABLE, Cause.PLACEMENT, Cause.OUTRANKED),
)


class Fit(IntEnum):
    """The nearest to taking it comes first."""

    ROOM = 1
    UNKNOWN = 2
    # It has room, and a limit, a hold or a lack of licences stops the application all the same.
    LIMITED = 3
    # It has room for a part, and all such nodes together are not enough.
    PART = 4
    RESERVED = 5
    FULL = 6
    DOWN = 7
    # However empty it is.
    RULED_OUT = 8


class NodeFit(NamedTuple):
    fit: Fit
    # Nodes are counted by it, so it holds no figure of one node. It names no other application or user.
    reason: str


class NodeFits(NamedTuple):
    # By node id, for every node of the snapshot.
    nodes: Mapping[str, NodeFit]
    # A sentence for each thing that the answer leaves out.
    notes: tuple[str, ...] = ()


HAS_ROOM = NodeFit(Fit.ROOM, "Has room for it")
HAS_ROOM_WITH_OTHERS = NodeFit(Fit.ROOM, "Has room for a part of it, and there are enough such nodes")
TOO_FEW = NodeFit(Fit.PART, "Has room for a part of it, but all such nodes together are not enough")
OUT_OF_SERVICE = NodeFit(Fit.DOWN, "Out of service")
NO_HELP = NodeFit(Fit.RULED_OUT, "Would not help even when empty: the request as a whole can never be met")
UNEXPLAINED = NodeFit(Fit.UNKNOWN, "Not known: it seems to have room, but the job's verdict says that none can take it")


def too_small(short: Iterable[str]) -> NodeFit:
    return NodeFit(Fit.RULED_OUT, f"Not enough {_names(short)}, even when empty")


def too_full(short: Iterable[str]) -> NodeFit:
    return NodeFit(Fit.FULL, f"Not enough free {_names(short)}")


def limited(by: str) -> NodeFit:
    """`by` completes "Has room, but ..."."""
    return NodeFit(Fit.LIMITED, f"Has room, but {by}")


def _names(short: Iterable[str]) -> str:
    return wording.listing(list(dict.fromkeys(map(wording.resource_name, short)))) or "resources"


def under_verdict(fits: NodeFits, cause: Cause) -> NodeFits:
    """The verdict also weighs the scheduler's own words, so no node may promise a start that it denies."""

    def shown(one: NodeFit) -> NodeFit:
        if one.fit == Fit.ROOM and cause in ABOUT_NODES:
            return UNEXPLAINED
        if one.fit == Fit.ROOM and cause != Cause.AWAITING_RESOURCES:
            return limited(f"the job waits for another reason: {cause.label}")
        return NO_HELP if cause == Cause.NEVER_FITS and one.fit != Fit.RULED_OUT else one

    instead = {one: shown(one) for one in set(fits.nodes.values())}
    return fits._replace(nodes={id_: instead[one] for id_, one in fits.nodes.items()})
