"""The settings that a what-if can try, and the values that `qconf` would take for each."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from scheduler_insight.domain import regex
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import SLOTS
from scheduler_insight.domain.settings import Setting

from ..reading.amounts import number
from ..reading.configuration import items
from .cell import QUEUE_LIMITS, Cell, parts_of
from .cluster import SimulatedCell
from .exclusions import ACCESS_LISTS, PE_LIST
from .pools import ARRAY_CAP, USER_CAP, host_slots
from .typed import is_amount

RULE = regex.compile(r"\$pe_slots|\$fill_up|\$round_robin|[1-9]\d{0,5}")
# By attribute: the kind of object that it lists, and the word for one.
LISTS = {
    **dict.fromkeys(("user_lists", "xuser_lists", "acl", "xacl"), ("acl", "access list")),
    **dict.fromkeys(("projects", "xprojects"), ("project", "project")),
    PE_LIST: ("pe", "parallel environment"),
}
# By kind of object: the attributes that a verdict depends on.
ATTRIBUTES = {
    "queue": (SLOTS, "complex_values", "load_thresholds", PE_LIST, *QUEUE_LIMITS, *ACCESS_LISTS),
    "host": ("complex_values", *ACCESS_LISTS),
    "pe": (SLOTS, "allocation_rule", "user_lists", "xuser_lists"),
    "quota": ("limit",),
    "acl": ("entries",),
    "project": ("acl", "xacl"),
    "cluster": ACCESS_LISTS,
}
COUNTS = (USER_CAP, ARRAY_CAP, "cluster.max_u_jobs", "cluster.max_jobs")


class Values(NamedTuple):
    # Completes "It takes ...".
    words: str
    valid: Callable[[str], object] = lambda value: True


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 8


COUNT_OR_NONE = Values("a whole number up to 9999999, or 0 for no limit", _is_count)
AMOUNT = Values("an amount such as 8, 4G or 2:00:00", is_amount)
LIMIT = Values("an amount such as 4G or 2:00:00, or INFINITY", lambda text: is_amount(text) or number(text) == math.inf)
SLOT_COUNT = Values("an amount of slots, as a whole number up to 9999999", _is_count)
ALLOCATION_RULE = Values("$pe_slots, $fill_up, $round_robin or a count", RULE.fullmatch)


class TriableSettings:
    def __init__(self, cell: Cell, cluster: SimulatedCell) -> None:
        self._cell = cell
        self._cluster = cluster

    def listed(self) -> list[Setting]:
        """Those that the cell has set, and the slots of each queue instance and host."""
        nodes = self._cluster.nodes.values()
        names = {
            *self._cell.settings,
            *(f"queue.{queue}@{node.id}.{SLOTS}" for node in nodes for queue in node.instances),
            *(f"host.{node.id}.complex_values.{SLOTS}" for node in nodes),
        }
        found = ((name, self._values(name)) for name in sorted(names))
        return [Setting(name, self._present(name) or "", values.words) for name, values in found if values]

    def refusals(self, settings: Mapping[str, str]) -> Iterator[str]:
        for name, value in settings.items():
            if not (values := self._values(name)):
                yield self._why_not(name)
            elif value == self._present(name):
                continue
            elif not values.valid(value):
                yield f"{name} takes {values.words}, not {value!r}."
            elif (attribute := parts_of(name)[2]) in LISTS:
                kind, word = LISTS[attribute]
                unknown = [item for item in items(value) if self._cell.lacks(kind, item)]
                yield from (f"There is no {word} called {item}, which {name} names." for item in unknown[:3])

    def _present(self, name: str) -> str | None:
        """None where it is no setting of this cell. An instance has its queue's value until it is given its own."""
        if name in self._cell.settings:
            return self._cell.settings[name]
        kind, owner, attribute, item = parts_of(name)
        queue, _, host = owner.partition("@")
        if kind == "queue" and host in self._cluster.nodes and queue in self._cluster.nodes[host].instances:
            return self._cell.settings.get(".".join(filter(None, (kind, queue, attribute, item))))
        if (kind, attribute, item) == ("host", "complex_values", SLOTS) and (node := self._cluster.nodes.get(owner)):
            # A snapshot that does not count a host's slots in use would have all of the new cap free.
            counted = self._cluster.used(Account(host_slots(owner))) or not node.used
            return "" if node.instances and counted else None
        return None

    def _values(self, name: str) -> Values | None:
        """None for one that cannot be tried."""
        kind, _, attribute, item = parts_of(name)
        if not (name in COUNTS or attribute in ATTRIBUTES.get(kind, ())) or self._present(name) is None:
            return None
        if name in COUNTS:
            return COUNT_OR_NONE
        if attribute in LISTS:
            return Values(f"names of {LISTS[attribute][1]}s, or NONE")
        if attribute == "entries":
            return Values("names of users and of @groups, or NONE")
        if attribute == "complex_values":
            resource = self._cell.complex(item)
            return AMOUNT if resource.consumed and resource.relation != "EXCL" else None
        if attribute in QUEUE_LIMITS or (attribute == "limit" and item in QUEUE_LIMITS):
            return LIMIT
        return {SLOTS: SLOT_COUNT, "allocation_rule": ALLOCATION_RULE}.get(attribute, AMOUNT)

    def _why_not(self, name: str) -> str:
        queue, attribute = parts_of(name)[1:3]
        own = (n for n in self._cell.settings if n.startswith(f"queue.{queue}@") and parts_of(n)[2] == attribute)
        if name not in self._cell.settings and (example := next(filter(self._values, own), None)):
            return f"{queue} has its own {attribute} on each host; name one, such as {example}."
        example = next((n for n in self._cell.settings if n.endswith(f".{SLOTS}") and self._values(n)), USER_CAP)
        reason = "would change no answer here" if name in self._cell.settings else "is not a setting of this cell"
        return f"{name} {reason}; try one that is listed, such as {example}."
