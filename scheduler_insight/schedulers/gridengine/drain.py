import shlex

from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.domain.verdict import Fix


def drain(snapshot: Snapshot, node: Node) -> Fix:
    return Fix(f"Drain {node.host}: disable its queues.", command=shlex.join(["qmod", "-d", f"*@{node.host}"]))
