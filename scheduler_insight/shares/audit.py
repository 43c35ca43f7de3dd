"""Where the accounts of one poll do not add up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import WEIGHTED_SHARE, Resources
from scheduler_insight.domain.snapshot import Application, Node, Snapshot

from .terms import ShareTerms

# A node that is merely disabled, draining or unreachable may rightly still hold work.
DEPARTED = {"lost", "gone", "decommissioned", "shutdown", "rebooted"}
DUST = 0.0005
SHARE_DUST = 1e-6


class Kind(StrEnum):
    APPLICATIONS_QUEUE = "applications-queue"
    APPLICATIONS_NODES = "applications-nodes"
    QUEUES_NODES = "queues-nodes"
    OVER_RELEASE = "over-release"
    NODE_GONE = "node-gone"
    OVER_CAPACITY = "over-capacity"
    PUBLISHED_SHARE = "published-share"


class Mismatch(NamedTuple):
    kind: Kind
    partition: str
    resource: str
    # The two sides, as `wording.SIDES` names them.
    left: float
    right: float
    queue: str = ""
    node: str = ""
    applications: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return "|".join((self.kind, self.partition, self.resource, self.queue, self.node))


def sees_all(snapshot: Snapshot) -> bool:
    """Whether the caller is shown every application in full."""
    live = [app for app in snapshot.applications.values() if app.live]
    return snapshot.metrics.get("running_applications", 0) <= len(live) and not any(app.redacted for app in live)


def audit(snapshot: Snapshot, counted: tuple[str, ...]) -> list[Mismatch]:
    """Only the resources that the scheduler goes by are checked: it need not keep books on the others."""
    found = [*_below_zero(snapshot, counted), *_above_capacity(snapshot.nodes.values(), counted)]
    if snapshot.partial:
        return found
    nodes = _by_partition({node.partition: node.used} for node in snapshot.nodes.values())
    if not sees_all(snapshot):
        return [*found, *_queues_against_nodes(snapshot, nodes, counted)]
    holders = [
        app for app in snapshot.applications.values() if app.live and not app.part_of and (app.held or app.reserved)
    ]
    held = _by_partition(app.held for app in holders)
    counted = _stated(counted, held.values())
    found += _unless_spread(list(_against_queues(snapshot, holders, counted)), holders)
    counted = _stated(counted, nodes.values())
    found += _differences(Kind.APPLICATIONS_NODES, held, nodes, counted)
    return [*found, *_against_each_node(snapshot, holders, counted)]


def unequal_shares(terms: Iterable[ShareTerms]) -> Iterator[Mismatch]:
    for queue, ours, theirs in (found for shared in terms for found in shared.compared.values()):
        if abs(ours - theirs) > SHARE_DUST:
            yield Mismatch(
                Kind.PUBLISHED_SHARE, "", WEIGHTED_SHARE, round(100 * ours, 6), round(100 * theirs, 6), queue
            )


def _by_partition(parts: Iterable[Mapping[str, Resources]]) -> dict[str, Resources]:
    grouped: defaultdict[str, list[Resources]] = defaultdict(list)
    for part in parts:
        for partition, amounts in part.items():
            grouped[partition].append(amounts)
    return {partition: resources.total(amounts) for partition, amounts in grouped.items()}


def _stated(names: tuple[str, ...], side: Iterable[Resources]) -> tuple[str, ...]:
    """A side that states some resources and never another does not track that one."""
    stated = {name for amounts in side for name in amounts}
    return tuple(name for name in names if name in stated) if stated else names


def _differences(
    kind: Kind, left: Mapping[str, Resources], right: Mapping[str, Resources], names: tuple[str, ...], queue: str = ""
) -> Iterator[Mismatch]:
    for partition in sorted({*left, *right}):
        for name in names:
            one, other = left.get(partition, {}).get(name, 0), right.get(partition, {}).get(name, 0)
            if abs(one - other) > DUST:
                yield Mismatch(kind, partition, name, one, other, queue)


def _below_zero(snapshot: Snapshot, counted: tuple[str, ...]) -> Iterator[Mismatch]:
    accounts = [(node.partition, node.used, "", node.id) for node in snapshot.nodes.values()]
    accounts += [(p, s.used, q.path, "") for q in snapshot.queues.values() if q.leaf for p, s in q.shares.items()]
    for partition, used, queue, node in accounts:
        for name in counted:
            if used.get(name, 0) < -DUST:
                yield Mismatch(Kind.OVER_RELEASE, partition, name, 0, used[name], queue, node)


def _above_capacity(nodes: Iterable[Node], counted: tuple[str, ...]) -> Iterator[Mismatch]:
    for node in nodes:
        for name in counted:
            if node.up and name in node.total and (used := node.used.get(name, 0)) > node.total[name] + DUST:
                yield Mismatch(Kind.OVER_CAPACITY, node.partition, name, used, node.total[name], node=node.id)


def _queues_against_nodes(
    snapshot: Snapshot, nodes: Mapping[str, Resources], counted: tuple[str, ...]
) -> Iterator[Mismatch]:
    queues = _by_partition(
        {partition: resources.subtract(share.used, share.reserved) for partition, share in queue.shares.items()}
        for queue in snapshot.queues.values()
        if queue.leaf
    )
    return _differences(Kind.QUEUES_NODES, queues, nodes, _stated(_stated(counted, queues.values()), nodes.values()))


def _against_queues(snapshot: Snapshot, holders: list[Application], counted: tuple[str, ...]) -> Iterator[Mismatch]:
    members: defaultdict[str, list[Application]] = defaultdict(list)
    for app in holders:
        for path, part in app.held_in.items():
            members[path].append(replace(app, held={"": part}))
        if not app.held_in:
            members[app.queue].append(app)
    # An application whose queue could not be told may be in any of them.
    if members.keys() - snapshot.queues.keys():
        return
    leaves = [queue for queue in snapshot.queues.values() if queue.leaf]
    counted = _stated(counted, (share.used for queue in leaves for share in queue.shares.values()))
    for queue in leaves:
        held = _by_partition(app.held for app in members[queue.path])
        reserved = _by_partition(app.reserved for app in members[queue.path])
        used = {partition: resources.subtract(share.used, share.reserved) for partition, share in queue.shares.items()}
        for found in _differences(Kind.APPLICATIONS_QUEUE, held, used, counted, queue.path):
            # Some queues count what is reserved without stating it.
            if abs(found.left + reserved.get(found.partition, {}).get(found.resource, 0) - found.right) > DUST:
                yield found


def _unless_spread(found: list[Mismatch], holders: list[Application]) -> list[Mismatch]:
    """A parallel job can run in several queues, though it is listed in one. The differences then cancel out."""
    spread = {app.queue for app in holders if len(app.placements or ()) > 1}
    net = resources.total({mismatch.resource: mismatch.left - mismatch.right} for mismatch in found)
    explained = all(mismatch.queue in spread for mismatch in found if mismatch.left > mismatch.right)
    return [] if explained and all(abs(amount) < DUST for amount in net.values()) else found


def _against_each_node(snapshot: Snapshot, holders: list[Application], counted: tuple[str, ...]) -> Iterator[Mismatch]:
    """Placements count only where applications hold more in sum than the nodes account for, as containers move."""
    present = {id_: node for id_, node in snapshot.nodes.items() if not _gone(node)}
    unplaced = resources.subtract(
        resources.total(app.holding for app in holders), resources.total(node.used for node in present.values())
    )
    for name in (name for name in counted if unplaced.get(name, 0) > DUST):
        placed: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for app in holders:
            for id_, amounts in _placements_now(app).items():
                placed[id_][app.id] = amounts.get(name, 0)
        for id_, parts in placed.items():
            node, held = snapshot.nodes.get(id_), sum(parts.values())
            accounted = present[id_].used.get(name, 0) if id_ in present else 0
            if held > accounted + DUST:
                kind = Kind.OVER_RELEASE if id_ in present else Kind.NODE_GONE
                partition = node.partition if node else ""
                yield Mismatch(kind, partition, name, held, accounted, node=id_, applications=tuple(parts))


def _placements_now(app: Application) -> Mapping[str, Resources]:
    """Containers move, so only the master counts unless the others were read in this poll."""
    if app.placements and not app.placements_old:
        return app.placements
    running = (run.node for run in app.runs[-1:] if run.node and run.state == app.state == State.RUNNING)
    return dict.fromkeys(running, resources.total(app.master.values()))


def _gone(node: Node) -> bool:
    return not node.up and (not node.used or node.scheduler_state.lower() in DEPARTED)
