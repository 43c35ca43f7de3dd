import shlex

from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.domain.verdict import Fix

EXCLUDE_PATH = "yarn.resourcemanager.nodes.exclude-path"
REFRESH = "yarn rmadmin -refreshNodes -g 3600 -server"


def drain(snapshot: Snapshot, node: Node) -> Fix:
    path = snapshot.settings.get(EXCLUDE_PATH, "")
    if path.endswith(".xml"):
        return Fix(f"Add {node.host} to {path} on each ResourceManager, then decommission it.", command=REFRESH)
    file = shlex.quote(path) if path else '"${EXCLUDE_FILE:?}"'
    where = "" if path else f", with EXCLUDE_FILE set to the file that {EXCLUDE_PATH} names"
    command = f"printf '\\n%s\\n' {shlex.quote(node.host)} >> {file} && {REFRESH}"
    return Fix(f"Drain {node.host}: run this on each ResourceManager{where}.", command=command)
