"""Why a queue instance takes no job."""

from collections.abc import Iterator, Mapping

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Fact, Node

from ..reading.amounts import number
from .cell import Cell
from .instances import Exclusion

MEANINGS = {
    "u": "unreachable",
    "E": "in error",
    "d": "disabled",
    "s": "suspended",
    "D": "disabled by its calendar",
    "C": "suspended by its calendar",
    "S": "suspended for a superior queue",
    "A": "over a suspend threshold",
    "c": "ambiguously configured",
    "o": "orphaned",
    "P": "preempted",
    "a": "overloaded",
}
# The states that an operator can lift: our word for doing so, and the option of `qmod`.
LIFTS = {"d": ("enable", "-e"), "E": ("clear-error", "-cq"), "s": ("unsuspend", "-usq")}
ALARM = regex.compile(r"alarm \w+:(\S+)=(\S+) load-threshold=(\S+)")
# An offer that the collector adds: the load as the scheduler sees it, with jobs just started.
ADJUSTED = "adjusted "


def lift_setting(letter: str, instance: str) -> str:
    return f"host.{instance.partition('@')[2]}.restore" if letter == "u" else f"queue.{instance}.{LIFTS[letter][0]}"


def outages(cell: Cell, node: Node, queue: str, drained: bool) -> Iterator[Exclusion]:
    instance, name = node.instances[queue], f"{queue}@{node.id}"
    state = instance.state + "d" * (drained and "d" not in instance.state)
    for letter in (letter for letter in MEANINGS if letter in state and letter != "a"):
        setting = lift_setting(letter, name) if letter == "u" or letter in LIFTS else ""
        if setting not in cell.settings:
            yield Exclusion(Cause.NODE_UNAVAILABLE, letter, MEANINGS[letter], {"queue_state": state}, setting)
    # A silent host is in alarm only for want of a value.
    if "u" not in state:
        yield from _alarms(cell, node, queue, state)


def _alarms(cell: Cell, node: Node, queue: str, state: str) -> Iterator[Exclusion]:
    name = f"{queue}@{node.id}"
    reported = {m[1]: (m[2], m[3]) for reason in node.instances[queue].reasons for m in ALARM.finditer(reason)}
    thresholds: Mapping[str, str] = cell.queue_items(name, "load_thresholds") if cell.known else {}
    for resource in thresholds or reported:
        adjusted = node.offers.get(ADJUSTED + resource)
        value = adjusted.value if adjusted else reported.get(resource, ("",))[0]
        if not value and (offer := node.offers.get(resource)):
            value = offer.value
        threshold = thresholds.get(resource) or reported[resource][1]
        if not value or (thresholds and not cell.complex(resource).satisfied(value, threshold)):
            continue
        facts: dict[str, Fact] = {"queue_state": state or "a", "resource": resource}
        facts["threshold"] = limit if (limit := number(threshold)) is not None else threshold
        counting = ", counting jobs just started" if adjusted else ""
        shown = value.rstrip("0").removesuffix(".") if "." in value else value
        text = f"overloaded: {resource} is {shown}{counting}, and the threshold is {threshold}"
        setting = cell.queue_setting(name, f"load_thresholds.{resource}") if thresholds else ""
        yield Exclusion(Cause.NODE_UNAVAILABLE, "a", text, facts, setting, number(value) or 0)
    if "a" in state and not reported:
        yield Exclusion(Cause.NODE_UNAVAILABLE, "a", MEANINGS["a"], {"queue_state": state})
