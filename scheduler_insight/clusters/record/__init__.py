"""Writes what a poll found to have changed. The caller holds the transaction."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from scheduler_insight.clusters import snapshots
from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.verdict import Verdict

from .places import record_nodes, record_queues


def record_places(cluster: Cluster, snapshot: Snapshot) -> int:
    """Queues, nodes and settings. Gives how many changed."""
    return record_queues(cluster, snapshot) + record_nodes(cluster, snapshot) + _record_settings(cluster, snapshot)


def record_poll(poll: Poll, snapshot: Snapshot, verdicts: Mapping[str, Verdict]) -> None:
    """Makes it the cluster's latest."""
    cluster = poll.cluster
    tier = snapshots.tier_of(snapshot.at, cluster.read_at)
    poll.tier, poll.snapshot_expires_at = tier, snapshots.expiry(snapshot.at, tier)
    poll.totals = _totals(snapshot, verdicts)
    poll.gap_since = cluster.read_at if cluster.has_gap_until(snapshot.at) else None
    poll.save()
    snapshots.thin(cluster, snapshot.at)

    seen = {"version": snapshot.version, "flavour": snapshot.flavour, "notices": list(snapshot.notices)}
    _update(cluster, latest=poll, read_at=snapshot.at, totals=poll.totals, error="", **seen)


def record_failure(poll: Poll) -> None:
    """A failed poll changes nothing that it did not see."""
    poll.save()
    _update(poll.cluster, error=poll.error)


def _update(cluster: Cluster, **values: Any) -> None:
    for name, value in values.items():
        setattr(cluster, name, value)
    cluster.save(update_fields=values)


def _record_settings(cluster: Cluster, snapshot: Snapshot) -> int:
    last = cluster.settings_versions.order_by("pk").last()
    if last and (last.values, last.assumed) == (snapshot.settings, snapshot.assumed):
        return 0
    cluster.settings_versions.create(at=snapshot.at, values=snapshot.settings, assumed=snapshot.assumed)
    return 1


def _totals(snapshot: Snapshot, verdicts: Mapping[str, Verdict]) -> dict[str, Any]:
    up = [node for node in snapshot.nodes.values() if node.up]
    live = [app for app in snapshot.applications.values() if app.live]
    return {
        "total": resources.total(node.total for node in up),
        "used": resources.total(node.used for node in up),
        "nodes_up": len(up),
        "nodes_down": len(snapshot.nodes) - len(up),
        "states": Counter(str(app.state) for app in live),
        "waiting": Counter(str(verdicts[app.id].cause) for app in live if verdicts[app.id].cause != Cause.NONE),
    }
