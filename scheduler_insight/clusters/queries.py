"""Queues, nodes and settings as they stand, or as they stood at a past moment.

States and amounts are stored at each change. The rest comes from the nearest snapshot that is still kept.
"""

from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from django.db.models import OuterRef, QuerySet, Subquery

from scheduler_insight.domain import resources
from scheduler_insight.domain.snapshot import Snapshot

from .models import Node, Poll, Queue, SettingsVersion, StateSpan
from .models.places import GONE
from .snapshots import unpack
from .state import ClusterState
from .usage import USAGE

P = TypeVar("P", Queue, Node)

# By the stored bytes, so that a page and its refreshes unpack them once.
unpacked = lru_cache(maxsize=2)(unpack)


def stored_snapshot(polls: QuerySet[Poll]) -> bytes | None:
    stored = polls.filter(snapshot__isnull=False).values_list("snapshot", flat=True).first()
    return bytes(stored) if stored else None


def last_stored(state: ClusterState) -> bytes | None:
    return stored_snapshot(polls_of(state).order_by("-at", "-pk"))


def last_snapshot(state: ClusterState) -> Snapshot | None:
    """The latest that is kept from the moment or before."""
    return unpacked(stored) if (stored := last_stored(state)) else None


def snapshot_time(state: ClusterState) -> datetime | None:
    """Of `last_snapshot`, without reading it."""
    return polls_of(state).filter(snapshot__isnull=False).order_by("-at").values_list("at", flat=True).first()


def polls_of(state: ClusterState) -> QuerySet[Poll]:
    return state.until(state.cluster.polls.all(), "at")


def settings_of(state: ClusterState) -> SettingsVersion | None:
    version: SettingsVersion | None = state.until(state.cluster.settings_versions.all(), "at").order_by("pk").last()
    return version


def find_queue(state: ClusterState, path: str) -> Queue | None:
    return next(iter(queues_of(state, path=path)), None)


def find_node(state: ClusterState, id_: str) -> Node | None:
    """By its id, or by its host name alone."""
    found = nodes_of(state, scheduler_id=id_) or nodes_of(state, host=id_)
    return max(found, key=lambda node: (node.up, node.pk), default=None)


def _at_the_moment(state: ClusterState, rows: QuerySet[P]) -> list[tuple[P, str, str, dict[str, Any]]]:
    """Those that had been seen by then, each with its state, the state's detail and its amounts."""
    span = StateSpan.objects.filter(state.covering, **{rows.model.__name__.lower(): OuterRef("pk")}).order_by("-pk")
    dated: Any = rows.annotate(
        state_then=Subquery(span.values("state")[:1]), detail_then=Subquery(span.values("detail")[:1])
    )
    found = [row for row in dated if row.state_then is not None]
    usage = USAGE[rows.model].in_force(state.cluster, state.now.timestamp(), map(str, found)) if found else {}
    return [
        (row, row.state_then, row.detail_then, used.amounts if (used := usage.get(str(row))) else {}) for row in found
    ]


def nodes_of(state: ClusterState, **conditions: Any) -> list[Node]:
    """A rewound node's `containers` is None where no kept snapshot shows the same use."""
    rows = state.cluster.nodes.filter(**conditions)
    if not state.at:
        return list(rows)
    snapshot, leading, found = last_snapshot(state), state.cluster.scheduler.terms.leading_resource, []
    for node, then, health, amounts in _at_the_moment(state, rows):
        seen = snapshot.nodes.get(node.scheduler_id) if snapshot else None
        if seen:
            node.rack, node.partition, node.queues = seen.rack, seen.partition, sorted(seen.instances)
        node.state, node.health, node.used = then, health, amounts.get("used", {})
        node.up = bool(amounts.get("maximum")) or bool(seen and seen.up and seen.scheduler_state == then)
        node.total = amounts.get("maximum") or (seen.total if seen else node.total)
        node.load = node.used.get(leading, 0) / (node.total.get(leading) or 1)
        node.containers = seen.containers if seen and seen.used == node.used else None  # type: ignore[assignment]
        found.append(node)
    return found


def queues_of(state: ClusterState, **conditions: Any) -> list[Queue]:
    rows = state.cluster.queues.filter(**conditions)
    if not state.at:
        return list(rows)
    snapshot, found = last_snapshot(state), []
    for queue, then, _, amounts in _at_the_moment(state, rows):
        queue.state, queue.shares, queue.users = then, {}, {}
        if then != GONE and snapshot and (seen := snapshot.queues.get(queue.path)):
            queue.parent, queue.leaf, queue.shares = seen.parent, seen.leaf, msgspec.to_builtins(seen.shares)
            queue.users = {user: {p: s.used for p, s in own.items() if s.used} for user, own in seen.users.items()}
        # The amounts are sums over all partitions, so they can speak for one only if it is alone.
        if then != GONE and queue.shares.keys() <= {""} and _differ(queue.shares.get("", {}), amounts):
            queue.shares = {"": amounts}
        found.append(queue)
    return found


def _differ(share: dict[str, Any], amounts: dict[str, Any]) -> bool:
    return any(resources.positive(share.get(key, {})) != resources.positive(one) for key, one in amounts.items())
