"""What a scheduler's message means. Rules are data, and the first one that matches decides."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import msgspec
import re2
from msgspec import Struct, field

from . import wording
from .causes import Cause, Fault
from .snapshot import Fact, Facts, Statement

PLACEHOLDER = re.compile(r"\{(\w+)\}")
QUANTITY = re.compile(r"(-?\d{1,18}(?:[.,]\d{1,9})?) ?([KMGTP]?B)?")
MEGABYTES = {"B": 1024**-2, "KB": 1024**-1, "MB": 1, "GB": 1024, "TB": 1024**2, "PB": 1024**3}
# A queue or a user may well be called 2026.
NAME_FACTS = {"queue", "partition", "user", "node", "host", "role", "rule", "resource", "deleted_by"}


class Rule(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    key: str
    # Which texts it may be tried on; see `Statement.families`.
    family: str
    cause: Cause
    fault: Fault = Fault.NONE
    # Both must hold where both are given. Named groups become facts.
    pattern: str = ""
    exit_codes: tuple[int, ...] = ()
    # Further patterns, tried for their facts alone.
    captures: tuple[str, ...] = ()
    facts: Facts = field(default_factory=dict)
    level: str = ""
    blocks: bool = True
    retry_helps: bool = False
    meaning: str
    # Stands in for `meaning` when every {fact} in it is known.
    summary: str = ""
    next_step: str = ""
    examples: tuple[str, ...] = ()


class Match(Struct, frozen=True):
    rule: Rule
    facts: Facts

    @property
    def summary(self) -> str:
        template = self.rule.summary
        if not template or not self.facts.keys() >= set(PLACEHOLDER.findall(template)):
            return self.rule.meaning
        return PLACEHOLDER.sub(lambda found: spoken(found[1], self.facts[found[1]]), template)


class Catalogue:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self.version = hashlib.sha256(msgspec.json.encode(self.rules)).hexdigest()[:12]

    def match(self, statement: Statement | None) -> Match | None:
        if statement is None:
            return None
        for rule in self.rules:
            if rule.family in statement.families and (facts := read_with(rule, statement)) is not None:
                return Match(rule, facts)
        return None


def read_with(rule: Rule, statement: Statement) -> Facts | None:
    """The facts that the rule finds in the statement, or None if it does not match."""
    if rule.exit_codes and statement.exit_code not in rule.exit_codes:
        return None
    if not (found := compiled(rule.pattern).search(statement.text)):
        return None
    facts = {**statement.facts, **rule.facts}
    for match in filter(None, [found, *(compiled(pattern).search(statement.text) for pattern in rule.captures)]):
        facts |= captured(match.groupdict())
    return facts


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    """RE2 runs in linear time, so no pattern can hang a poll."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


def captured(groups: Mapping[str, str | None]) -> dict[str, Fact]:
    return {name: as_fact(name, text) for name, text in groups.items() if text}


def as_fact(name: str, text: str) -> Fact:
    if name == "memory_kind":
        return text.lower()
    if name in NAME_FACTS or not (found := QUANTITY.fullmatch(text)):
        return text
    value = round(float(found[1].replace(",", ".")) * MEGABYTES[found[2] or "MB"], 2)
    return int(value) if value == int(value) else value


def spoken(name: str, value: Fact) -> str:
    return wording.memory(value) if name.endswith("_mb") and not isinstance(value, str) else str(value)
