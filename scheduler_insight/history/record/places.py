"""Queues and nodes."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from scheduler_insight.domain import resources
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.history.models import Cluster, Node, Queue, StateSpan, Usage
from scheduler_insight.history.models.places import GONE

from .rows import batches, differs, upsert

P = TypeVar("P", Queue, Node)


def record_queues(cluster: Cluster, snapshot: Snapshot) -> int:
    seen = {
        queue.path: {
            "parent": queue.parent,
            "leaf": queue.leaf,
            "state": queue.state,
            "shares": msgspec.to_builtins(queue.shares),
            "users": {user: {p: s.used for p, s in shares.items() if s.used} for user, shares in queue.users.items()},
        }
        for queue in snapshot.queues.values()
    }
    gone = {"state": GONE, "shares": {}, "users": {}}
    return _record(Queue, "path", cluster, snapshot.at, seen, gone, _queue_usage, lambda queue: "")


def record_nodes(cluster: Cluster, snapshot: Snapshot) -> int:
    leading = cluster.scheduler.leading_resource
    seen = {
        node.id: {
            "host": node.host,
            "rack": node.rack,
            "partition": node.partition,
            "queues": sorted(node.instances),
            "up": node.up,
            "state": node.scheduler_state,
            "health": node.health,
            "total": node.total,
            "used": node.used,
            "load": node.used.get(leading, 0) / (node.total.get(leading) or 1),
            "containers": node.containers,
        }
        for node in snapshot.nodes.values()
    }
    gone = {"state": GONE, "up": False, "used": {}, "load": 0, "containers": 0}
    return _record(Node, "scheduler_id", cluster, snapshot.at, seen, gone, _node_usage, lambda node: node.health)


def _queue_usage(queue: Queue) -> dict[str, Any]:
    measures = ("used", "pending", "guaranteed", "maximum")
    return {measure: resources.total(share.get(measure, {}) for share in queue.shares.values()) for measure in measures}


def _node_usage(node: Node) -> dict[str, Any]:
    return {"used": node.used, "maximum": node.total if node.up else {}}


def _record(
    model: type[P],
    key: str,
    cluster: Cluster,
    at: datetime,
    seen: Mapping[str, Mapping[str, Any]],
    gone: Mapping[str, Any],
    usage: Callable[[P], dict[str, Any]],
    detail: Callable[[P], str],
) -> int:
    """One that the scheduler no longer lists keeps its history, and is marked as gone."""
    of = model.__name__.lower()
    stored = {getattr(row, key): row for row in model.objects.filter(cluster=cluster)}
    kept = [field.name for field in model._meta.concrete_fields if field.name not in ("id", "cluster", key)]
    wanted = {
        id_: {name: getattr(row, name) for name in kept} | dict(gone) for id_, row in stored.items() if id_ not in seen
    }
    changed = [
        model(cluster=cluster, **{key: id_}, **values)
        for id_, values in {**wanted, **seen}.items()
        if differs(stored.get(id_), values)
    ]
    upsert(model, changed, ("cluster", key))

    pairs = [(row, stored.get(getattr(row, key))) for row in changed]
    Usage.objects.bulk_create(
        Usage(at=at, amounts=usage(row), **{of: row}) for row, old in pairs if not old or usage(old) != usage(row)
    )
    moved = [row for row, old in pairs if not old or (old.state, detail(old)) != (row.state, detail(row))]
    for batch in batches(moved):
        StateSpan.objects.filter(**{f"{of}__in": batch}, ended_at=None).update(ended_at=at)
    StateSpan.objects.bulk_create(
        StateSpan(state=row.state, detail=detail(row), started_at=at, **{of: row}) for row in moved
    )
    return len(changed)
