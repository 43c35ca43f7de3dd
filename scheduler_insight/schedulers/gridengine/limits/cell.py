"""A cell's settings, looked up as the scheduler would."""

import math
from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import GPUS, MEMORY, RUNTIME

from ..reading.amounts import MEGABYTE, number, spell_duration, spell_number, spell_size
from ..reading.configuration import items
from ..unread import UNREAD
from .patterns import matches, matches_host

T = TypeVar("T")

MAX_REMEMBERED = 30_000
TIME_LIMITS = ("h_rt", "s_rt", "h_cpu", "s_cpu")
SIZE_LIMITS = tuple(f"{kind}_{what}" for what in ("vmem", "rss", "data", "stack", "core", "fsize") for kind in "hs")
QUEUE_LIMITS = (*TIME_LIMITS, *SIZE_LIMITS)
# The consumable that stands for a job's memory on the pages, in order of preference.
MEMORY_NAMES = ("h_vmem", "m_mem_free", "mem_free", "virtual_free", "s_vmem", "h_rss", "h_data")
GPU_NAME = regex.compile(r"(?i)(n|num_)?gpus?(_card)?")
ANY_HOST = "*"
TEXT_KINDS = ("STRING", "CSTRING", "RESTRING", "HOST")
# Attributes that are lists of name=value.
ITEMISED = ("complex_values", "load_thresholds", "limit")


def parts_of(setting: str) -> tuple[str, str, str, str]:
    """The kind of object, its name, the attribute, and the item where the attribute is a list of name=value."""
    kind, _, rest = setting.partition(".")
    for attribute in ITEMISED:
        owner, found, item = rest.rpartition(f".{attribute}.")
        if found and item and (attribute == "limit") == (kind == "quota"):
            return kind, owner, attribute, item
    owner, _, attribute = rest.rpartition(".")
    return kind, owner, attribute, ""


@dataclass(frozen=True)
class Complex:
    """A resource's definition."""

    name: str
    kind: str = "INT"
    relation: str = "<="
    requestable: str = "YES"
    consumable: str = "NO"
    default: str = "0"

    @property
    def consumed(self) -> bool:
        return self.consumable != "NO"

    @cached_property
    def unit(self) -> str:
        if self.kind in ("MEMORY", "TIME"):
            return MEMORY if self.kind == "MEMORY" else RUNTIME
        return GPUS if GPU_NAME.fullmatch(self.name) else self.name

    def amount(self, text: str) -> float:
        return (number(text) or 0) / (MEGABYTE if self.kind == "MEMORY" else 1)

    def spell(self, amount: float) -> str:
        if amount == math.inf:
            return "INFINITY"
        return {"MEMORY": spell_size, "TIME": spell_duration}.get(self.kind, spell_number)(amount)

    def satisfied(self, asked: str, offered: str) -> bool:
        if self.kind in TEXT_KINDS or number(asked) is None or number(offered) is None:
            same = (
                matches(asked.lower(), offered.lower()) if self.kind in ("CSTRING", "HOST") else matches(asked, offered)
            )
            return same != (self.relation == "!=")
        a, b = self.amount(asked), self.amount(offered)
        return {"<=": a <= b, "<": a < b, ">=": a >= b, ">": a > b, "==": a == b, "!=": a != b}.get(self.relation, True)


class Cell:
    def __init__(self, settings: Mapping[str, str]) -> None:
        self.settings = settings
        self._complexes = {
            name.removeprefix("complex."): Complex(name.removeprefix("complex."), *value.split()[1:6])
            for name, value in settings.items()
            if name.startswith("complex.")
        }
        self._complexes["slots"] = Complex("slots", consumable="YES", default="1")
        self._itemised: dict[tuple[str, str], dict[str, str]] = {}
        for name, value in settings.items():
            kind, owner, attribute, item = parts_of(name)
            if item:
                self._itemised.setdefault((f"{kind}.{owner}", attribute), {})[item] = value
        self._unread = frozenset(settings.get(UNREAD, "").split())
        self._groups: dict[str, frozenset[str]] = {}
        self._remembered: dict[tuple[Any, ...], Any] = {}

    def showing(self, changed: Mapping[str, str]) -> Self:
        """A cheap copy whose `settings` have these values. What was worked out from the old ones stays."""
        cell = copy(self)
        cell.settings = ChainMap(dict(changed), self.settings)  # type: ignore[arg-type]
        return cell

    def remembered(self, work: Callable[..., T], *given: Hashable) -> T:
        """`work(self, *given)`, which many jobs share."""
        found: T | None = self._remembered.get(key := (work, given))
        if found is None:
            if len(self._remembered) > MAX_REMEMBERED:
                self._remembered.clear()
            found = self._remembered[key] = work(self, *given)
        return found

    @property
    def known(self) -> bool:
        """False where the resources or the queues' settings were only inferred."""
        if UNREAD in self.settings:
            return not (self.is_unread("complex") or self.is_unread("queue"))
        return "scheduler.maxujobs" in self.settings

    def is_unread(self, kind: str, name: str = "") -> bool:
        """Whether `qconf` failed to show this kind of object, or this one."""
        return not self._unread.isdisjoint((kind, f"{kind}.{name}"))

    def complex(self, name: str) -> Complex:
        if name in self._complexes:
            return self._complexes[name]
        if name in TIME_LIMITS or name in SIZE_LIMITS or name.startswith(("mem_", "virtual_", "swap_")):
            return Complex(name, "TIME" if name in TIME_LIMITS else "MEMORY")
        return Complex(name, relation="<=" if self.known else "unknown")

    @cached_property
    def consumables(self) -> list[Complex]:
        return [resource for resource in self._complexes.values() if resource.consumed]

    @cached_property
    def forced(self) -> list[str]:
        return [resource.name for resource in self._complexes.values() if resource.requestable == "FORCED"]

    @cached_property
    def shown_as(self) -> dict[str, str]:
        """Our name for each consumable that pages and the ledger count."""
        sizes = [resource.name for resource in self.consumables if resource.kind == "MEMORY"]
        memory = next((name for name in (*MEMORY_NAMES, *(n for n in sizes if "mem" in n)) if name in sizes), "")
        counted = {r.name: r.unit for r in self.consumables if r.kind not in ("MEMORY", "TIME", "BOOL")}
        # Two kinds of GPU are not one pool.
        gpus = [name for name, unit in counted.items() if unit == GPUS]
        counted |= {name: name for name in gpus if name != (GPUS if GPUS in gpus else gpus[0])}
        limited = {name for (_, kind), values in self._itemised.items() if kind == "complex_values" for name in values}
        suffixes = {"MEMORY": "_mb", "TIME": "_s"}
        counted |= {
            r.name: r.name + suffixes[r.kind] for r in self.consumables if r.kind in suffixes and r.name in limited
        }
        return counted | ({memory: MEMORY} if memory else {})

    @cached_property
    def shortcuts(self) -> dict[str, str]:
        defined = ((name, self.settings.get(f"complex.{name}", "").split()) for name in self._complexes)
        return {words[0]: name for name, words in defined if words}

    @cached_property
    def environments(self) -> list[str]:
        lists = [name for name in self.settings if name.endswith(".pe_list")] if self._unread else []
        return self.names("pe") + sorted({pe for name in lists for pe in self.listed(name) if self.is_unread("pe", pe)})

    def names(self, kind: str) -> list[str]:
        """Of all objects of a kind, such as `project`."""
        return self.remembered(_names, kind)

    def lacks(self, kind: str, name: str) -> bool:
        """Whether it is certain that there is no such object."""
        return self.known and not self.is_unread(kind, name) and name not in self.names(kind)

    def itemised(self, owner: str, attribute: str) -> Mapping[str, str]:
        return self._itemised.get((owner, attribute), {})

    def queue_setting(self, instance: str, attribute: str) -> str:
        """The name of the setting that decides the attribute for this instance."""
        own = f"queue.{instance}.{attribute}"
        return own if own in self.settings else f"queue.{instance.partition('@')[0]}.{attribute}"

    def of_queue(self, instance: str, attribute: str, default: str = "") -> str:
        return self.settings.get(self.queue_setting(instance, attribute), default)

    def queue_items(self, instance: str, attribute: str) -> Mapping[str, str]:
        queue = instance.partition("@")[0]
        return {**self.itemised(f"queue.{queue}", attribute), **self.itemised(f"queue.{instance}", attribute)}

    def listed(self, setting: str) -> list[str]:
        return items(self.settings.get(setting, ""))

    def on_list(self, acl: str, user: str, group: str) -> bool:
        return not {user, f"@{group}"}.isdisjoint(self.listed(f"acl.{acl}.entries"))

    def on_any(self, setting: str, user: str, group: str) -> bool:
        return any(self.on_list(acl, user, group) for acl in self.listed(setting))

    def may_admit(self, setting: str, user: str, group: str) -> bool:
        """No list admits all. Without the user's group, a list that names groups may well admit the user."""
        lists = self.listed(setting)
        unsure = not group and any(entry[0] == "@" for acl in lists for entry in self.listed(f"acl.{acl}.entries"))
        unsure = unsure or any(self.is_unread("acl", acl) for acl in lists)
        return not lists or unsure or self.on_any(setting, user, group)

    def is_host(self, expression: str, host: str) -> bool:
        """The expression may name a host group. Without the settings, any host may be in it."""
        if not expression.startswith("@"):
            return matches_host(expression, host)
        if expression not in self._groups:
            self._groups[expression] = frozenset(self._members(expression))
        return not self._groups[expression].isdisjoint((host, ANY_HOST)) or not self.known

    def _members(self, expression: str) -> set[str]:
        if self.is_unread("hostgroup", expression):
            return {ANY_HOST}
        groups = [
            n for n in self.settings if n.startswith("hostgroup.") and matches(f"hostgroup.{expression}.hostlist", n)
        ]
        entries = {entry for group in groups for entry in self.listed(group)}
        return {host for entry in entries for host in (self._members(entry) if entry[0] == "@" else [entry])}


def _names(cell: Cell, kind: str) -> list[str]:
    return list(dict.fromkeys(parts_of(name)[1] for name in cell.settings if name.startswith(f"{kind}.")))
