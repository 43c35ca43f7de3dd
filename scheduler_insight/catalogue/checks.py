"""What is wrong with a rule, by the field at fault."""

from collections.abc import Iterator
from typing import get_args

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

from scheduler_insight.domain import regex
from scheduler_insight.domain.rules import CONDITION, ORDERINGS, PLACEHOLDER, Rule, as_fact, fact_name
from scheduler_insight.domain.snapshot import Level
from scheduler_insight.schedulers.base import Scheduler

LEVELS = get_args(Level)
MAX_CHARACTERS = 4000
MAX_ITEMS = 50
UNSTORABLE = regex.compile(r"[\x00\x{d800}-\x{dfff}]")
# Django takes no host without a dot, and a site's wiki may have none.
BARE_HOST = regex.compile(r"^(https?://[\pL\pN_-]+)([:/]|$)")
MATCHES_ALL = "Give a pattern, an exit code or a test; otherwise the rule would match everything."
EXIT_CODES = range(-(2**31), 2**31)


def problems(rule: Rule, scheduler: Scheduler) -> dict[str, str]:
    """Later checks need the earlier ones to have passed."""
    return (
        bad_values(rule, scheduler)
        if dict(_too_much(rule)) or dict(_patterns(rule))
        else {**dict(_choices(rule, scheduler)), **dict(_uses(rule, scheduler))}
    )


def bad_values(rule: Rule, scheduler: Scheduler) -> dict[str, str]:
    """Those of a field by itself, whatever the others hold."""
    return dict(_too_much(rule)) or {**dict(_choices(rule, scheduler)), **dict(_patterns(rule))}


def has_condition(rule: Rule) -> bool:
    return bool(rule.pattern or rule.exit_codes or rule.when)


def _too_much(rule: Rule) -> Iterator[tuple[str, str]]:
    for name in rule.__struct_fields__:
        value = getattr(rule, name)
        items = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, tuple) else [value]
        if len(items) > MAX_ITEMS:
            yield name, f"Give at most {MAX_ITEMS}."
        elif any(len(str(item)) > MAX_CHARACTERS for item in items):
            yield name, f"Write at most {MAX_CHARACTERS:,} characters."
        elif any(UNSTORABLE.search(str(item)) for item in items):
            yield name, "It holds a character that is not text."


def _choices(rule: Rule, scheduler: Scheduler) -> Iterator[tuple[str, str]]:
    if rule.family not in scheduler.texts.families:
        yield "family", f"{scheduler.title} has no such texts; choose from {', '.join(scheduler.texts.families)}."
    if rule.level and rule.level not in LEVELS:
        yield "level", f"Choose from {', '.join(LEVELS)}."
    if any(code not in EXIT_CODES for code in rule.exit_codes):
        yield "exit_codes", "No exit code is that large."
    if not rule.meaning.strip():
        yield "meaning", "Say what the message means."
    elif found := PLACEHOLDER.search(rule.meaning):
        yield "meaning", f"Only the summary can hold a placeholder such as {found[0]}."
    try:
        if rule.runbook:
            URLValidator(("http", "https"))(BARE_HOST.sub(lambda found: f"{found[1]}.example{found[2]}", rule.runbook))
    except ValidationError:
        yield "runbook", "Give a web address that starts with http:// or https://."


def _patterns(rule: Rule) -> Iterator[tuple[str, str]]:
    for name, pattern in (("pattern", rule.pattern), *(("captures", pattern) for pattern in rule.captures)):
        try:
            regex.compile(pattern)
        except regex.PatternError as error:
            yield name, f"This is not a valid RE2 pattern ({error}). RE2 has no lookaround and no backreferences."


def _uses(rule: Rule, scheduler: Scheduler) -> Iterator[tuple[str, str]]:
    groups = (group for pattern in (rule.pattern, *rule.captures) for group in regex.compile(pattern).groupindex)
    known = {*scheduler.texts.facts, *rule.facts, *map(fact_name, groups)}
    choices = f"Capture it as (?P<name>...), or use one of {', '.join(sorted(known))}."
    if unknown := [name for name in PLACEHOLDER.findall(rule.summary) if name not in known]:
        yield "summary", f"{{{unknown[0]}}} is not a known fact. {choices}"
    for condition in rule.when:
        if not (parts := CONDITION.fullmatch(condition)):
            yield "when", f'"{condition}" is not a test; write one like exit_code > 0.'
        elif parts[1] not in known:
            yield "when", f"{parts[1]} is not a known fact. {choices}"
        elif parts[2] in ORDERINGS and parts[3] not in known and isinstance(as_fact("", parts[3]), str):
            yield "when", f"{parts[3]} is neither a number nor a known fact. {choices}"
    if not rule.pattern:
        return
    if regex.compile(rule.pattern).search(""):
        yield "pattern", "This pattern matches even an empty text, so it would match everything."
    if not rule.examples:
        yield "examples", "Give at least one message that the pattern must match."
    for example in rule.examples:
        if not regex.compile(rule.pattern).search(example):
            yield "examples", f'The pattern does not match "{example[:200]}".'
