"""How to take a node out of service."""

from scheduler_insight.clusters.queries import last_snapshot
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.schedulers import SCHEDULERS

# Quoting keeps a name from the shell, but a scheduler's commands and files read patterns and lists of their own.
HOST = regex.compile(r"\w[\w.-]*")


def drain(snapshot: Snapshot, node: Node) -> Fix:
    fix = SCHEDULERS[snapshot.kind].drain(snapshot, node) if HOST.fullmatch(node.host) else None
    return fix or Fix(f"Take {node.host} out of service.")


def drain_now(state: ClusterState, node_id: str) -> Fix | None:
    """None for a node that is out of service already, and at a past moment."""
    snapshot = None if state.at else last_snapshot(state)
    node = snapshot.nodes.get(node_id) if snapshot else None
    return drain(snapshot, node) if snapshot and node and node.up else None
