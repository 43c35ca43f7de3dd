"""Resource quota sets: which rule of each applies to a job on a queue instance, and whose use it counts."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Node

from ..reading.amounts import number
from .cell import Cell
from .patterns import matches

FILTER = regex.compile(r"quota\.((.+)/.+)\.filter")
TERM = regex.compile(r"([+-]?)([^+-]+)")


class Consumer(NamedTuple):
    users: str
    group: str
    projects: str
    pes: str
    queues: str
    hosts: str


class Filter(NamedTuple):
    names: tuple[str, ...]
    # In braces: a cap for each, rather than one for all together.
    each: bool


@dataclass(frozen=True)
class QuotaRule:
    name: str
    filters: Mapping[str, Filter]
    limits: Mapping[str, str]

    def counts(self, consumer: Consumer) -> dict[str, str]:
        """By kind of filter, the one whose own cap this is."""
        return {
            kind: getattr(consumer, kind)
            for kind, (names, each) in self.filters.items()
            if each or names == (getattr(consumer, kind),)
        }


def caps_hosts_for_all(rules: list[QuotaRule]) -> bool:
    """Such as `limit hosts {*} to slots=$num_proc`."""
    return _goes_by_host(rules) and not any("users" in rule.filters or "projects" in rule.filters for rule in rules)


def _goes_by_host(rules: list[QuotaRule]) -> bool:
    return any("hosts" in rule.filters or "$" in "".join(rule.limits.values()) for rule in rules)


class Quotas:
    def __init__(self, cell: Cell, only: Callable[[list[QuotaRule]], bool] = bool) -> None:
        """`only` chooses among the sets."""
        self._cell = cell
        self._sets: dict[str, list[QuotaRule]] = {}
        for setting, text in cell.settings.items():
            if setting.startswith("quota.") and (found := FILTER.fullmatch(setting)):
                words = text.split()
                filters = {
                    kind: Filter(tuple(names.strip("{}").split(",")), names.startswith("{"))
                    for kind, names in zip(words[::2], words[1::2], strict=False)
                }
                rule = QuotaRule(found[1], filters, cell.itemised(f"quota.{found[1]}", "limit"))
                self._sets.setdefault(found[2], []).append(rule)
        self._sets = {name: rules for name, rules in self._sets.items() if only(rules)}
        self.go_by_host = any(map(_goes_by_host, self._sets.values()))
        self.limited = {name for rules in self._sets.values() for rule in rules for name in rule.limits}

    def applying(self, consumer: Consumer) -> Iterator[QuotaRule]:
        """The first rule of each set that matches."""
        for rules in self._sets.values():
            for rule in rules:
                if all(self._admits(kind, names, consumer) for kind, (names, _) in rule.filters.items()):
                    yield rule
                    break

    def _admits(self, kind: str, names: tuple[str, ...], consumer: Consumer) -> bool:
        wanted = [name for name in names if not name.startswith("!")]
        if any(self._names(kind, name[1:], consumer) for name in names if name.startswith("!")):
            return False
        return not wanted or any(self._names(kind, name, consumer) for name in wanted)

    def _names(self, kind: str, name: str, consumer: Consumer) -> bool:
        value: str = getattr(consumer, kind)
        if kind == "hosts":
            return self._cell.is_host(name, value)
        if kind == "users" and name.startswith("@"):
            return self._cell.on_list(name[1:], value, consumer.group)
        return bool(value) and matches(name, value)


def evaluated(limit: str, node: Node) -> str:
    """A limit may be a sum of weighted host values, such as `$num_proc*2`."""
    if "$" not in limit:
        return limit

    def value(word: str) -> float:
        offer = node.offers.get(word.lstrip("$"))
        found = number(offer.value if offer else word)
        return math.inf if found is None else found

    total = sum(
        math.prod(map(value, term.split("*"))) * (-1 if sign == "-" else 1) for sign, term in TERM.findall(limit)
    )
    return f"{total:f}" if math.isfinite(total) else "infinity"
