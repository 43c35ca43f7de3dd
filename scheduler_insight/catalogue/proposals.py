"""From what an operator asks for to the edits that would result. The page, the API and imports all come here."""

from collections.abc import Mapping
from typing import Any, NoReturn

import msgspec
from django.core.exceptions import ValidationError

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.domain.rules import Rule, as_fact
from scheduler_insight.schedulers import SCHEDULERS

from . import layers
from .checks import MATCHES_ALL, bad_values, has_condition, problems
from .layers import EVERYWHERE, Edit, Edits, Entry
from .removals import after_removals

LONGEST_KEY = 100
# With a dot, a key cannot be taken for another route under rules/.
KEY = regex.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+")
NO_CLUSTER = "no_cluster"
RULE_TYPES = {field.name: field.type for field in msgspec.structs.fields(Rule) if field.name != "key"}
TYPES: dict[str, Any] = {"key": str, "scheduler": str, "cluster": str, "enabled": bool, "before": str, **RULE_TYPES}
EXPECTED = {
    "cause": f"Choose from {', '.join(Cause)}.",
    "fault": f"Choose from {', '.join(Fault)}.",
    "exit_codes": "Give a list of whole numbers.",
    "facts": "Give names, each with a number or a word.",
    **dict.fromkeys(("enabled", "blocks", "retry_helps"), "Give true or false."),
    **dict.fromkeys(("when", "captures", "examples"), "Give a list of texts."),
}


def propose(asked: Mapping[str, Any], edits: Edits, *, exported: bool = False) -> Edits:
    """With this rule's edit replaced. A field that is not given is as in the layer below. Raises `ValidationError`.

    An `exported` edit for one cluster may have stopped suiting the rule below it. It is taken as it is.
    """
    given = _typed(asked)
    key, cluster = given.get("key", ""), given.get("cluster", EVERYWHERE)
    if len(key) > LONGEST_KEY or not KEY.fullmatch(key):
        _refuse("key", "Use small letters, digits and hyphens, with at least one dot, like site.scratch-full.")
    old = edits.get((cluster, key))
    base = _below(key, given.get("scheduler", ""), edits if cluster else {})
    kind = _scheduler(given, base, old)
    if cluster and not old and not Cluster.objects.filter(name=cluster, kind=kind).exists():
        _refuse("cluster", f"There is no {SCHEDULERS[kind].title} cluster called {cluster}.", NO_CLUSTER)

    inherited = layers.fields_of(base.rule) if base else {}
    wanted = inherited | {name: value for name, value in given.items() if name in RULE_TYPES}
    if missing := [name for name in ("family", "cause", "meaning") if name not in wanted]:
        raise ValidationError(dict.fromkeys(missing, f"There is no rule {key} yet, and a new one needs this."))
    rule = msgspec.convert({**wanted, "key": key}, Rule)
    taken_as_it_is = exported and cluster and base
    if found := (bad_values if taken_as_it_is else problems)(rule, SCHEDULERS[kind]):
        raise ValidationError(found)
    if not taken_as_it_is and not has_condition(rule) and (not base or has_condition(base.rule)):
        _refuse("pattern", MATCHES_ALL)

    fields = {name: value for name, value in layers.fields_of(rule).items() if value != inherited.get(name)}
    was_enabled, before = base.enabled if base else True, given.get("before", "")
    latest = max((edit.moved for edit in edits.values()), default=0)
    edit = Edit(
        scheduler=kind,
        fields=fields if base else {name: fields[name] for name in msgspec.to_builtins(rule) if name != "key"},
        enabled=None if given.get("enabled", was_enabled) == was_enabled else not was_enabled,
        before=before,
        moved=old.moved if old and before in (old.before, layers.placed_before(key, cluster, edits)) else latest + 1,
    )
    others = {place: other for place, other in edits.items() if place != (cluster, key)}
    return others if edit.changes_nothing else {**others, (cluster, key): edit}


def check_place(key: str, cluster: str, edits: Edits) -> None:
    """Apart from `propose`, since a file may name a rule before it defines it."""
    edit = edits.get((cluster, key))
    if edit and edit.before and layers.placed_before(key, cluster, edits) in ("", key):
        _refuse("before", f"There is no other {SCHEDULERS[edit.scheduler].title} rule called {edit.before}.")


def propose_one(asked: Mapping[str, Any], edits: Edits, *, new: bool = False) -> Edits:
    proposed = propose(asked, edits)
    key, cluster = asked["key"], asked.get("cluster", EVERYWHERE)
    if new and key in layers.all_entries(edits, cluster):
        _refuse("key", "There is a rule with this key already; edit that one, or choose another key.")
    kind = proposed[cluster, key].scheduler if (cluster, key) in proposed else ""
    for (of, name), edit in layers.in_force(edits).items() if new else ():
        if name == key and edit.scheduler != kind:
            _refuse("key", f"This key belongs to a {SCHEDULERS[edit.scheduler].title} rule of {of}.")
    check_place(key, cluster, proposed)
    return proposed


def without(key: str, cluster: str, edits: Edits) -> Edits:
    """A local rule goes, and a built-in one is as it was shipped."""
    return after_removals(edits, {place: edit for place, edit in edits.items() if place != (cluster, key)})


def described(entry: Entry, cluster: str, edits: Edits) -> dict[str, Any]:
    """The whole rule, in the form that `propose` takes."""
    before = layers.placed_before(entry.rule.key, cluster, edits)
    place = {"cluster": cluster, "enabled": entry.enabled, "before": before}
    return {"key": entry.rule.key, "scheduler": entry.scheduler, **place, **layers.fields_of(entry.rule)}


def _typed(asked: Mapping[str, Any]) -> dict[str, Any]:
    given, errors = {}, {}
    for name, value in asked.items():
        try:
            given[name] = msgspec.convert(value, TYPES[name], strict=False)
            msgspec.json.encode(given[name])
        except KeyError:
            errors[name] = f"Unknown field; there are {', '.join(TYPES)}."
        except (msgspec.ValidationError, UnicodeError):
            errors[name] = EXPECTED.get(name, "Give a text.")
    if errors:
        raise ValidationError(errors)
    if "facts" in given:
        given["facts"] = {name: as_fact(name, str(value)) for name, value in given["facts"].items()}
    return given


def _below(key: str, kind: str, edits: Edits) -> Entry | None:
    """A built-in key is one scheduler's alone. A local one is looked for under the scheduler that was named."""
    for other in SCHEDULERS:
        if (entry := layers.entry_of(other, key, edits)) and (entry.built_in or kind in ("", other)):
            return entry
    return None


def _scheduler(given: Mapping[str, Any], base: Entry | None, old: Edit | None) -> str:
    known = base.scheduler if base else old.scheduler if old else ""
    kind: str = given.get("scheduler") or known
    if kind and kind not in SCHEDULERS:
        _refuse("scheduler", f"Choose from {', '.join(SCHEDULERS)}.")
    if not kind:
        _refuse(
            "scheduler",
            f"A new rule needs one of {', '.join(SCHEDULERS)}. If it is not meant to be new, check its key.",
        )
    if known and kind != known:
        _refuse("scheduler", f"This key belongs to a {SCHEDULERS[known].title} rule.")
    return kind


def _refuse(field: str, message: str, code: str | None = None) -> NoReturn:
    raise ValidationError({field: ValidationError(message, code)})
