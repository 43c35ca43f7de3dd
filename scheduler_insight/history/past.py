"""Queues, nodes and settings as they stand, or, on a rewound cluster, as they were at its moment.

States and amounts are stored at each change. The rest comes from the nearest snapshot that is still kept.
"""

from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from django.db.models import OuterRef, QuerySet, Subquery

from scheduler_insight.domain import resources
from scheduler_insight.domain.snapshot import Snapshot

from .models import Cluster, Node, Poll, Queue, SettingsVersion, StateSpan
from .models.places import GONE
from .snapshots import unpack
from .told import covering, usage_at

P = TypeVar("P", Queue, Node)

# By the stored bytes, so that a page and its refreshes unpack them once.
unpacked = lru_cache(maxsize=2)(unpack)


def stored_snapshot(polls: QuerySet[Poll]) -> bytes | None:
    stored = polls.filter(snapshot__isnull=False).values_list("snapshot", flat=True).first()
    return bytes(stored) if stored else None


def last_stored(cluster: Cluster) -> bytes | None:
    return stored_snapshot(until(cluster, cluster.polls.all(), "at").order_by("-at", "-pk"))


def last_snapshot(cluster: Cluster) -> Snapshot | None:
    """The latest that is kept from the cluster's moment or before."""
    return unpacked(stored) if (stored := last_stored(cluster)) else None


def snapshot_time(cluster: Cluster) -> datetime | None:
    """Of `last_snapshot`, without reading it."""
    kept = until(cluster, cluster.polls.filter(snapshot__isnull=False), "at")
    at: datetime | None = kept.order_by("-at").values_list("at", flat=True).first()
    return at


def until(cluster: Cluster, rows: QuerySet[Any], field: str) -> QuerySet[Any]:
    return rows.filter(**{f"{field}__lte": cluster.at}) if cluster.at else rows


def settings_of(cluster: Cluster) -> SettingsVersion | None:
    version: SettingsVersion | None = until(cluster, cluster.settings_versions.all(), "at").order_by("pk").last()
    return version


def _at_the_moment(cluster: Cluster, rows: QuerySet[P], of: str) -> list[tuple[P, str, str, dict[str, Any]]]:
    """Those that had been seen by then, each with its state, the state's detail and its amounts."""
    assert cluster.at
    span = StateSpan.objects.filter(covering(cluster.at), **{of: OuterRef("pk")}).order_by("-pk")
    found: Any = rows.annotate(
        state_then=Subquery(span.values("state")[:1]),
        detail_then=Subquery(span.values("detail")[:1]),
        amounts_then=Subquery(usage_at(cluster.at, of).values("amounts")[:1]),
    )
    return [
        (row, row.state_then, row.detail_then, row.amounts_then or {}) for row in found if row.state_then is not None
    ]


def nodes_of(cluster: Cluster, **conditions: Any) -> list[Node]:
    """A rewound node's `containers` is None where no kept snapshot shows the same use."""
    rows = cluster.nodes.filter(**conditions)
    if not cluster.at:
        return list(rows)
    snapshot, leading, found = last_snapshot(cluster), cluster.scheduler.leading_resource, []
    for node, state, health, amounts in _at_the_moment(cluster, rows, "node"):
        seen = snapshot.nodes.get(node.scheduler_id) if snapshot else None
        if seen:
            node.rack, node.partition, node.queues = seen.rack, seen.partition, sorted(seen.instances)
        node.state, node.health, node.used = state, health, amounts.get("used", {})
        node.up = bool(amounts.get("maximum")) or bool(seen and seen.up and seen.scheduler_state == state)
        node.total = amounts.get("maximum") or (seen.total if seen else node.total)
        node.load = node.used.get(leading, 0) / (node.total.get(leading) or 1)
        node.containers = seen.containers if seen and seen.used == node.used else None  # type: ignore[assignment]
        found.append(node)
    return found


def queues_of(cluster: Cluster, **conditions: Any) -> list[Queue]:
    rows = cluster.queues.filter(**conditions)
    if not cluster.at:
        return list(rows)
    snapshot, found = last_snapshot(cluster), []
    for queue, state, _, amounts in _at_the_moment(cluster, rows, "queue"):
        queue.state, queue.shares, queue.users = state, {}, {}
        if state != GONE and snapshot and (seen := snapshot.queues.get(queue.path)):
            queue.parent, queue.leaf, queue.shares = seen.parent, seen.leaf, msgspec.to_builtins(seen.shares)
            queue.users = {user: {p: s.used for p, s in own.items() if s.used} for user, own in seen.users.items()}
        # The amounts are sums over all partitions, so they can speak for one only if it is alone.
        if state != GONE and queue.shares.keys() <= {""} and _differ(queue.shares.get("", {}), amounts):
            queue.shares = {"": amounts}
        found.append(queue)
    return found


def _differ(share: dict[str, Any], amounts: dict[str, Any]) -> bool:
    return any(resources.positive(share.get(key, {})) != resources.positive(one) for key, one in amounts.items())
