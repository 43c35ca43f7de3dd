"""What a scheduler's message means. Rules are data, and the first one that matches decides."""

import hashlib
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct, field

from . import regex, wording
from .causes import Cause, Fault
from .snapshot import Fact, Facts, Statement

PLACEHOLDER = regex.compile(r"\{(\w+)\}")
QUANTITY = regex.compile(r"(-?\d{1,18}(?:[.,]\d{1,9})?) ?([KMGTP]?B)?")
MEGABYTES = {"B": 1024**-2, "KB": 1024**-1, "MB": 1, "GB": 1024, "TB": 1024**2, "PB": 1024**3}
# A queue or a user may well be called 2026.
NAME_FACTS = {
    *("queue", "partition", "user", "node", "host", "role", "rule", "resource"),
    *("deleted_by", "project", "parallel_environment", "path", "account", "qos", "reservation", "constraint"),
}
CONDITION = regex.compile(r"(\w+) *(<=|>=|!=|=|<|>) *([\w.+/-]+)")
GROUP_NAME = regex.compile(r"\(\?P?<\w+>")
SHORT_TEXT = 200
MAX_REMEMBERED = 4096
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Rule(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    key: str
    # Which texts it may be tried on; see the scheduler's `Texts.families`.
    family: str
    cause: Cause
    fault: Fault = Fault.NONE
    # All three must hold, where they are given. Named groups become facts.
    pattern: str = ""
    exit_codes: tuple[int, ...] = ()
    # Tests of facts, such as "used_memory_mb >= limit_memory_mb".
    when: tuple[str, ...] = ()
    # Further patterns, tried for their facts alone.
    captures: tuple[str, ...] = ()
    facts: Facts = field(default_factory=dict)
    level: str = ""
    # False if the message names no cause by itself.
    blocks: bool = True
    retry_helps: bool = False
    meaning: str
    # Stands in for `meaning` when every {fact} in it is known.
    summary: str = ""
    next_step: str = ""
    # A site's own words, and the address of its runbook.
    advice: str = ""
    runbook: str = ""
    examples: tuple[str, ...] = ()


class Match(Struct, frozen=True):
    rule: Rule
    facts: Facts

    @property
    def summary(self) -> str:
        parts = _words_and_facts(self.rule.summary)
        if not self.rule.summary or not all(name in self.facts for name in parts[1::2]):
            return self.rule.meaning
        return "".join(spoken(part, self.facts[part]) if place % 2 else part for place, part in enumerate(parts))


class Catalogue:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self.version = hashlib.sha256(msgspec.json.encode(self.rules)).hexdigest()[:12]
        tests = (parts for rule in self.rules for parts in map(_parts_of, rule.when) if parts)
        self._most_tested = next(iter(Counter(parts[0] for parts in tests).most_common(1)), ("",))[0]
        self._patterns: dict[str, list[regex.Pattern]] = {}
        self._candidates: dict[tuple[Any, ...], list[tuple[Rule, Facts]]] = {}

    def match(self, statement: Statement | None) -> Match | None:
        return next(self.matches(statement), None) if statement else None

    def rule_for(self, statement: Statement | None) -> Rule | None:
        return match.rule if (match := self.match(statement)) else None

    def could_match(self, family: str, text: str) -> bool:
        """Whether a pattern of that family occurs in the text. It is far quicker than trying each rule."""
        if family not in self._patterns:
            # Two patterns may name a group alike, and too many at once are more than RE2 compiles.
            own = [f"(?:{GROUP_NAME.sub('(?:', r.pattern)})" for r in self.rules if r.family == family and r.pattern]
            self._patterns[family] = [regex.compile("|".join(own[n : n + 20])) for n in range(0, len(own), 20)]
        return any(pattern.search(text) for pattern in self._patterns[family])

    def matches(self, statement: Statement) -> Iterator[Match]:
        """A million endings say a few dozen things, so the rules that cannot match are set aside once for each."""
        given = statement.facts
        key = (statement.families, statement.text, statement.exit_code, given.get(self._most_tested), *given)
        if (candidates := self._candidates.get(key)) is None:
            if len(self._candidates) > MAX_REMEMBERED:
                self._candidates.clear()
            candidates = self._candidates[key] = list(self._not_ruled_out(statement))
        for rule, found in candidates:
            facts = {**given, **found}
            if not rule.when or all(holds(condition, facts) for condition in rule.when):
                yield Match(rule, facts)

    def _not_ruled_out(self, statement: Statement) -> Iterator[tuple[Rule, Facts]]:
        for rule in self.rules:
            if rule.family in statement.families and (found := _found_by(rule, statement)) is not None:
                facts = {**statement.facts, **found}
                if not any(self._never_holds(condition, facts) for condition in rule.when):
                    yield rule, found

    def _never_holds(self, condition: str, facts: Facts) -> bool:
        """Of any statement with the same text, the same names of facts and the same value of the most tested one."""
        if not (parts := _parts_of(condition)) or parts[0] not in facts:
            return True
        return parts[0] == self._most_tested and parts[2] not in facts and not holds(condition, facts)


@lru_cache(maxsize=4096)
def _words_and_facts(summary: str) -> tuple[str, ...]:
    """Plain text and the names of facts, in turns."""
    return tuple(PLACEHOLDER.split(summary))


def read_with(rule: Rule, statement: Statement) -> Facts | None:
    """The facts that the rule finds in the statement, or None if it does not match."""
    if (found := _found_by(rule, statement)) is None:
        return None
    facts = {**statement.facts, **found}
    return facts if all(holds(condition, facts) for condition in rule.when) else None


def _found_by(rule: Rule, statement: Statement) -> Facts | None:
    """What the rule adds to the statement's facts, if its exit codes and its pattern agree."""
    if rule.exit_codes and statement.exit_code not in rule.exit_codes:
        return None
    if rule.pattern and not (occurs if len(statement.text) > SHORT_TEXT else occurs_again)(
        rule.pattern, statement.text
    ):
        return None
    facts = dict(rule.facts)
    for pattern in filter(None, (rule.pattern, *rule.captures)):
        if found := regex.compile(pattern).search(statement.text):
            facts |= captured(found.groupdict())
    return facts


def occurs(pattern: str, text: str) -> bool:
    return bool(regex.compile(pattern).search(text))


occurs_again = lru_cache(maxsize=16384)(occurs)


def holds(condition: str, facts: Facts) -> bool:
    """The right side is another fact, or else a value. Nothing holds of a fact that is not known."""
    if not (parts := _parts_of(condition)) or parts[0] not in facts:
        return False
    name, test, other, value = parts
    left, right = facts[name], facts.get(other, value)
    if test not in ORDERINGS:
        return (left == right) == (test == "=")
    return not isinstance(left, str) and not isinstance(right, str) and ORDERINGS[test](left, right)


@lru_cache(maxsize=4096)
def _parts_of(condition: str) -> tuple[str, str, str, Fact] | None:
    found = CONDITION.fullmatch(condition)
    return (found[1], found[2], found[3], as_fact(found[1], found[3])) if found else None


def captured(groups: Mapping[str, str | None]) -> dict[str, Fact]:
    return {
        fact_name(name): as_fact(name, f"{text}B" if name.endswith("_bytes") else text)
        for name, text in groups.items()
        if text
    }


def fact_name(group: str) -> str:
    """Sizes are kept in MB."""
    return f"{group.removesuffix('_bytes')}_mb" if group.endswith("_bytes") else group


def as_fact(name: str, text: str) -> Fact:
    if name == "memory_kind":
        return text.lower()
    if name in NAME_FACTS or not (found := QUANTITY.fullmatch(text)):
        return text
    value = round(float(found[1].replace(",", ".")) * MEGABYTES[found[2] or "MB"], 2)
    return int(value) if value == int(value) else value


def spoken(name: str, value: Fact) -> str:
    if isinstance(value, str):
        return value
    return (
        wording.memory(value)
        if name.endswith("_mb")
        else wording.duration(value)
        if name.endswith("_s")
        else str(value)
    )
