"""The catalogue in force: the built-in rules, then the site's edits, then one cluster's."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict, replace

from scheduler_insight.domain.rules import Catalogue, Rule
from scheduler_insight.schedulers import SCHEDULERS

EVERYWHERE = ""


class Edit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one layer changes about one rule. Edits are stored, so a new field needs a default."""

    scheduler: str
    # Those that differ from the layer below.
    fields: dict[str, Any] = field(default_factory=dict)
    enabled: bool | None = None
    # The key of the rule that it is tried just before.
    before: str = ""
    # Moves are made in this order, so the latest always holds.
    moved: int = 0

    @property
    def changes_nothing(self) -> bool:
        return not self.fields and self.enabled is None and not self.before


# By cluster and key.
Edits = Mapping[tuple[str, str], Edit]


class Entry(Struct, frozen=True, kw_only=True):
    rule: Rule
    scheduler: str
    built_in: bool
    enabled: bool = True
    # The layers that have changed it, lowest first.
    edited_for: tuple[str, ...] = ()

    @property
    def origin(self) -> str:
        return "local" if not self.built_in else "edited" if self.edited_for else "built-in"

    @property
    def codes(self) -> list[str]:
        """The exit statuses or the failed code that it stands for."""
        tested = (condition.partition(" = ") for condition in self.rule.when)
        return [
            *map(str, self.rule.exit_codes),
            *(f"failed {code}" for name, _, code in tested if name == "failed_code"),
        ]

    def mentions(self, words: str) -> bool:
        said = " ".join(map(str, (*asdict(self.rule).values(), *self.codes))).lower()
        return all(word in said for word in words.lower().split())


def entries(kind: str, edits: Edits, cluster: str = EVERYWHERE) -> dict[str, Entry]:
    """By key, in the order that they are tried."""
    found = built_in(kind)
    for layer in dict.fromkeys((EVERYWHERE, cluster)):
        found = _overlaid(
            found, layer, {key: e for (of, key), e in edits.items() if of == layer and e.scheduler == kind}
        )
    return found


def built_in(kind: str) -> dict[str, Entry]:
    return {rule.key: Entry(rule=rule, scheduler=kind, built_in=True) for rule in SCHEDULERS[kind].texts.rules}


def all_entries(edits: Edits, cluster: str = EVERYWHERE, kinds: Iterable[str] = SCHEDULERS) -> dict[str, Entry]:
    return {key: entry for kind in kinds for key, entry in entries(kind, edits, cluster).items()}


def entry_of(kind: str, key: str, edits: Edits, cluster: str = EVERYWHERE) -> Entry | None:
    """As in `entries`, without working out every other rule."""
    found = {r.key: Entry(rule=r, scheduler=kind, built_in=True) for r in SCHEDULERS[kind].texts.rules if r.key == key}
    for layer in dict.fromkeys((EVERYWHERE, cluster)):
        if (edit := edits.get((layer, key))) and edit.scheduler == kind:
            found = _overlaid(found, layer, {key: replace(edit, before="")})
    return found.get(key)


def placed_before(key: str, cluster: str, edits: Edits) -> str:
    """The rule that it is tried just before. A move counts only while that rule exists."""
    edit = edits.get((cluster, key))
    return edit.before if edit and edit.before and entry_of(edit.scheduler, edit.before, edits, cluster) else ""


def in_force(edits: Edits) -> Edits:
    """Without the edits of rules that have gone."""
    return {(of, key): edit for (of, key), edit in edits.items() if entry_of(edit.scheduler, key, edits, of)}


def catalogue(kind: str, edits: Edits, cluster: str = EVERYWHERE) -> Catalogue:
    return Catalogue(entry.rule for entry in entries(kind, edits, cluster).values() if entry.enabled)


def fields_of(rule: Rule) -> dict[str, Any]:
    """All but the key, as JSON holds them."""
    fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(asdict(rule)))
    del fields["key"]
    return fields


def _overlaid(below: dict[str, Entry], layer: str, edits: Mapping[str, Edit]) -> dict[str, Entry]:
    found, order = dict(below), list(below)
    in_turn = sorted(edits.items(), key=lambda item: (item[1].moved, item[0]))
    for key, edit in in_turn:
        base = below.get(key)
        try:
            rule = msgspec.convert({**(fields_of(base.rule) if base else {}), **edit.fields, "key": key}, Rule)
        except msgspec.ValidationError:
            # The rule that it changed has gone. The edit is kept, and applies again if the rule returns.
            continue
        if not base:
            base = Entry(rule=rule, scheduler=edit.scheduler, built_in=False)
            order.insert(0, key)
        enabled = base.enabled if edit.enabled is None else edit.enabled
        found[key] = replace(base, rule=rule, enabled=enabled, edited_for=(*base.edited_for, layer))
    for key, edit in in_turn:
        if key in found and edit.before in found:
            order.remove(key)
            order.insert(order.index(edit.before), key)
    return {key: found[key] for key in order}
