"""Nodes, as scontrol shows them."""

from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Instance, Node

from .values import CPUS, fields, given, gres

IN_SERVICE = "UP"
# A node that is powered down to save energy still takes jobs.
OUT_OF_SERVICE = frozenset(
    (
        *("DOWN", "DRAIN", "FAIL", "FUTURE", "UNKNOWN", "ERROR", "NOT_RESPONDING", "INVALID_REG"),
        *("REBOOT_ISSUED", "POWERING_DOWN"),
    )
)
MEMBER = Instance()


def read_nodes(text: str) -> tuple[dict[str, Node], dict[str, str]]:
    """Those that can be read, and what is wrong with each of the others."""
    nodes, unreadable = {}, {}
    for line in (line for line in text.split("\n") if line.startswith("NodeName=")):
        shown = fields(line)
        try:
            nodes[shown["NodeName"]] = _node(shown, line)
        except (KeyError, ValueError) as error:
            unreadable[shown["NodeName"]] = f"a field is missing or no number: {error}"
    return nodes, unreadable


def _node(shown: dict[str, str], line: str) -> Node:
    state = shown["State"].replace("*", "+NOT_RESPONDING").split("+")
    troubles = [word for word in state if word in OUT_OF_SERVICE]
    has, used = gres(shown.get("Gres", "")), gres(shown.get("GresUsed", ""))
    memory = int(shown["RealMemory"]) - int(shown.get("MemSpecLimit", 0))
    return Node(
        id=shown["NodeName"],
        host=shown["NodeName"],
        up=not troubles,
        retired="FUTURE" in state,
        taken_out="DRAIN" in state and "NOT_RESPONDING" not in state,
        scheduler_state="+".join(troubles) or IN_SERVICE,
        total={CPUS: int(shown.get("CPUEfctv") or shown["CPUTot"]), MEMORY: memory, **_plain(has)},
        used={CPUS: int(shown["CPUAlloc"]), MEMORY: int(shown["AllocMem"])} | {n: used.get(n, 0) for n in _plain(has)},
        kinds={name: (amount, used.get(name, 0)) for name, amount in has.items() if ":" in name},
        health=without_comments(line).partition(" Reason=")[2].partition(" InstanceId=")[0].strip(),
        tags=dict.fromkeys(filter(None, given(shown.get("AvailableFeatures", "")).split(",")), 1),
        weight=int(shown.get("Weight", 0)),
        instances=dict.fromkeys(filter(None, shown.get("Partitions", "").split(",")), MEMBER),
    )


def _plain(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if ":" not in name}


def without_comments(line: str) -> str:
    return line.partition(" Comment=")[0].partition(" Extra=")[0]
