"""The command that takes a node out of service and lets its work finish."""

import re
import shlex
from collections.abc import Callable

from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.schedulers.mesos.notes import notes_of
from scheduler_insight.schedulers.mesos.offers.fixes import call
from scheduler_insight.schedulers.mesos.payload import release

# Quoting keeps a name from the shell, but qmod and the exclude file read patterns and lists of their own.
HOST = re.compile(r"\w[\w.-]*", re.ASCII)
EXCLUDE_PATH = "yarn.resourcemanager.nodes.exclude-path"


def _yarn(snapshot: Snapshot, node: Node) -> Fix:
    path = snapshot.settings.get(EXCLUDE_PATH, "")
    refresh = "yarn rmadmin -refreshNodes -g 3600 -server"
    if path.endswith(".xml"):
        return Fix(f"Add {node.host} to {path} on each ResourceManager, then decommission it.", command=refresh)
    file = shlex.quote(path) if path else '"${EXCLUDE_FILE:?}"'
    where = "" if path else f", with EXCLUDE_FILE set to the file that {EXCLUDE_PATH} names"
    command = f"printf '\\n%s\\n' {node.host} >> {file} && {refresh}"
    return Fix(f"Drain {node.host}: run this on each ResourceManager{where}.", command=command)


def _grid_engine(snapshot: Snapshot, node: Node) -> Fix:
    return Fix(f"Drain {node.host}: disable its queues.", command=shlex.join(["qmod", "-d", f"*@{node.host}"]))


def _mesos(snapshot: Snapshot, node: Node) -> Fix | None:
    """DRAIN_AGENT would kill the tasks that are still running."""
    agent = next((id_ for id_, note in notes_of(snapshot).agents.items() if note.node == node.id), None)
    if not agent or release(snapshot.version) < (1, 9):
        return None
    command = call(snapshot, "DEACTIVATE_AGENT", {"agent_id": {"value": agent}})
    return Fix(f"Drain {node.host}: stop offering it.", command=command)


DRAINS: dict[str, Callable[[Snapshot, Node], Fix | None]] = {"yarn": _yarn, "gridengine": _grid_engine, "mesos": _mesos}


def drain(snapshot: Snapshot, node: Node) -> Fix:
    fix = DRAINS[snapshot.kind](snapshot, node) if snapshot.kind in DRAINS and HOST.fullmatch(node.host) else None
    return fix or Fix(f"Take {node.host} out of service.")
