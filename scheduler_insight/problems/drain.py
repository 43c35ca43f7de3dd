"""How to take a node out of service."""

import re

from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.schedulers import SCHEDULERS

# Quoting keeps a name from the shell, but a scheduler's commands and files read patterns and lists of their own.
HOST = re.compile(r"\w[\w.-]*", re.ASCII)


def drain(snapshot: Snapshot, node: Node) -> Fix:
    fix = SCHEDULERS[snapshot.kind].drain(snapshot, node) if HOST.fullmatch(node.host) else None
    return fix or Fix(f"Take {node.host} out of service.")
