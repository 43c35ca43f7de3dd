"""Queues and nodes."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import msgspec

from scheduler_insight.clusters.models import Cluster, Node, Queue, StateSpan
from scheduler_insight.clusters.models.places import GONE
from scheduler_insight.clusters.usage import USAGE, Usage
from scheduler_insight.domain import resources
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.storage.rows import Row, batches, digest_of, insert, save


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
    return _record(Queue, "path", cluster, snapshot.at, seen, gone, _queue_usage)


def record_nodes(cluster: Cluster, snapshot: Snapshot) -> int:
    leading = cluster.scheduler.terms.leading_resource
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
    return _record(Node, "scheduler_id", cluster, snapshot.at, seen, gone, _node_usage)


def _queue_usage(queue: Row) -> dict[str, Any]:
    shares = queue["shares"].values()
    measures = ("used", "pending", "guaranteed", "maximum")
    return {measure: resources.total(share.get(measure, {}) for share in shares) for measure in measures}


def _node_usage(node: Row) -> dict[str, Any]:
    return {"used": node["used"], "maximum": node["total"] if node["up"] else {}}


def _record(
    model: type[Queue | Node],
    key: str,
    cluster: Cluster,
    at: datetime,
    seen: Mapping[str, Row],
    gone: Row,
    usage: Callable[[Row], dict[str, Any]],
) -> int:
    """One that the scheduler no longer lists keeps its history, and is marked as gone."""
    of, kept = f"{model.__name__.lower()}_id", model._default_manager.filter(cluster=cluster)
    digests = {id_: digest_of(values) for id_, values in seen.items()}
    known = {id_: (pk, digest) for id_, pk, digest in kept.values_list(key, "pk", "digest")}
    # One that is gone has no digest.
    stale = [pk for id_, (pk, digest) in known.items() if digest != digests.get(id_, "")]
    columns = [f.name for f in model._meta.concrete_fields if f.name not in ("id", "cluster", "digest")]
    stored = {row[key]: row for b in batches(stale) for row in model._default_manager.filter(pk__in=b).values(*columns)}
    changed = {id_: {key: id_, **values} for id_, values in seen.items() if id_ in stored or id_ not in known}
    changed |= {id_: {**row, **gone} for id_, row in stored.items() if id_ not in seen}
    rows = [{**row, "cluster_id": cluster.pk, "digest": digests.get(id_, "")} for id_, row in changed.items()]
    keys = save(model, rows, [known[id_][0] if id_ in known else None for id_ in changed])

    written = [(pk, row, stored.get(row[key])) for pk, row in zip(keys, rows, strict=True)]
    amounts = ((row[key], usage(row), old) for _, row, old in written)
    resized = {id_: [Usage(at.timestamp(), now)] for id_, now, old in amounts if not old or usage(old) != now}
    USAGE[model].append(cluster, resized)
    moved = {pk: _state(row) for pk, row, old in written if not old or _state(old) != _state(row)}
    for batch in batches(moved):
        StateSpan.objects.filter(**{f"{of}__in": batch}, ended_at=None).update(ended_at=at)
    insert(StateSpan, [{of: pk, "started_at": at, **state} for pk, state in moved.items()])
    return len(rows)


def _state(place: Row) -> Row:
    return {"state": place["state"], "detail": place.get("health", "")}
