"""The scontrol and sacctmgr commands that carry out a fix."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from scheduler_insight.domain.snapshot import Application, Node, Snapshot
from scheduler_insight.domain.verdict import Fix

from ..limits.site import parts_of

AS_UPDATED = {"TresPerNode": "Gres"}


def commands(
    app: Application, settings: Mapping[str, str], terms: Mapping[str, str], end: Sequence[str]
) -> Iterator[str]:
    """The job changes first and others end last, so that no other job takes what is freed for it."""
    # Tasks that run already are left alone.
    job = f"{app.array}_[{app.tasks}]" if app.tasks else app.id
    if own := [
        f"{AS_UPDATED.get(name, name)}={value}"
        for name, value in terms.items()
        if name not in ("Hold", "ArrayTaskThrottle", "Priority")
    ]:
        # scontrol takes a number of nodes for one task at a time.
        each = shlex.join(["squeue", "-h", "-r", "-t", "PENDING", "-o", "%i", "-j", app.array])
        yield (
            f'for task in $({each}); do scontrol update JobId="$task" {shlex.join(own)}; done'
            if app.tasks and "NumNodes" in terms
            else shlex.join(["scontrol", "update", f"JobId={job}", *own])
        )
    if "Hold" in terms:
        yield shlex.join(["scontrol", "release", job])
    for name, id_ in (("Priority", job), ("ArrayTaskThrottle", app.array)):
        if name in terms:
            yield shlex.join(["scontrol", "update", f"JobId={id_}", f"{name}={terms[name]}"])
    yield from (setting_command(name, value) for name, value in settings.items() if not name.startswith("licence."))
    if end:
        yield shlex.join(["scancel", *sorted(end)])


def setting_command(setting: str, value: str) -> str:
    name = parts_of(setting)
    if name.kind in ("partition", "node"):
        return shlex.join(
            ["scontrol", "update", f"{name.kind.capitalize()}Name={name.name}", f"{name.attribute}={value}"]
        )
    subject, *where = name.name.split("@") if name.kind == "user" else [name.name]
    conditions = [f"{key}={one}" for key, one in zip(("account", "partition"), where, strict=False)]
    change = "=".join(filter(None, [name.attribute, name.tres, value]))
    return shlex.join(["sacctmgr", "-i", "modify", name.kind, "where", f"name={subject}", *conditions, "set", change])


def drain(snapshot: Snapshot, node: Node) -> Fix:
    command = ["scontrol", "update", f"NodeName={node.host}", "State=DRAIN", "Reason=fails jobs"]
    return Fix(f"Drain {node.host}: its jobs finish, and it takes no new ones.", command=shlex.join(command))
