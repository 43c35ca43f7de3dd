from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.domain.verdict import Fix

from .notes import notes_of
from .offers.fixes import call
from .payload import release


def drain(snapshot: Snapshot, node: Node) -> Fix | None:
    """DRAIN_AGENT would kill the tasks that are still running."""
    agent = next((id_ for id_, note in notes_of(snapshot).agents.items() if note.node == node.id), None)
    if not agent or release(snapshot.version) < (1, 9):
        return None
    command = call(snapshot, "DEACTIVATE_AGENT", {"agent_id": {"value": agent}})
    return Fix(f"Drain {node.host}: stop offering it.", command=command)
