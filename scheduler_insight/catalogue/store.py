"""Local edits in the database, and the record of who made them."""

from collections.abc import Iterator
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from msgspec import Struct

from . import layers
from .layers import Edit, Edits
from .models import Change, LocalRule, Step
from .removals import after_removals

OVERTAKEN = "{key} has been changed since, so nothing was saved. Revert the later change first, or edit the rule."
CHANGED_MEANWHILE = "{key} has been changed since it was read, so nothing was saved. Try again."
CONFLICT = "conflict"


class FieldChange(Struct, frozen=True):
    field: str
    # Null where the field is as in the layer below.
    before: Any
    after: Any


class Difference(Struct, frozen=True):
    key: str
    cluster: str
    fields: list[FieldChange]


def stored_edits() -> Edits:
    rows = LocalRule.objects.values_list("cluster", "key", "edit")
    return {(cluster, key): msgspec.convert(edit, Edit) for cluster, key, edit in rows}


def steps_between(old: Edits, new: Edits) -> list[Step]:
    return [
        Step(cluster=cluster, key=key, before=msgspec.to_builtins(before), after=msgspec.to_builtins(after))
        for cluster, key in sorted({*old, *new})
        if (before := old.get((cluster, key))) != (after := new.get((cluster, key)))
    ]


def save(old: Edits, new: Edits, author: str, title: str) -> Change | None:
    """All or nothing; None if nothing differs. Raises `ValidationError` if somebody else changed one of these rules."""
    if not (steps := steps_between(old, new)):
        return None
    with transaction.atomic():
        change = Change.objects.create(author=author, title=title)
        for step in steps:
            _take(step)
            step.change = change
        Step.objects.bulk_create(steps)
    return change


def _take(step: Step) -> None:
    rows = LocalRule.objects.filter(cluster=step.cluster, key=step.key)
    overtaken = ValidationError(CHANGED_MEANWHILE.format(key=step.key), CONFLICT)
    if rows.select_for_update().values_list("edit", flat=True).first() != step.before:
        raise overtaken
    rows.delete()
    try:
        if step.after is not None:
            LocalRule.objects.create(cluster=step.cluster, key=step.key, edit=step.after)
    except IntegrityError as error:
        raise overtaken from error


def reverted(change: Change, edits: Edits) -> Edits:
    """Raises `ValidationError` rather than undo a later change as well."""
    result = dict(edits)
    for step in change.steps.all():
        if msgspec.to_builtins(result.pop((step.cluster, step.key), None)) != step.after:
            raise ValidationError(OVERTAKEN.format(key=step.key))
        if step.before is not None:
            result[step.cluster, step.key] = msgspec.convert(step.before, Edit)
    for step in change.steps.all():
        if (edit := result.get((step.cluster, step.key))) and not layers.entry_of(
            edit.scheduler, step.key, result, step.cluster
        ):
            raise ValidationError(f"{step.key} has been removed since, so nothing was saved. Revert that first.")
    return after_removals(edits, result)


def difference(step: Step) -> Difference:
    """A field that one side leaves alone shows its built-in value."""
    entry = layers.built_in((step.before or step.after)["scheduler"]).get(step.key)
    below = {**layers.fields_of(entry.rule), "enabled": True} if entry and not step.cluster else {}
    before, after = (below | dict(_flat(side or {})) for side in (step.before, step.after))
    changed = (name for name in {**after, **before} if before.get(name) != after.get(name))
    return Difference(
        step.key, step.cluster, [FieldChange(name, before.get(name), after.get(name)) for name in changed]
    )


def _flat(edit: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from edit.get("fields", {}).items()
    yield from ((name, edit[name]) for name in ("enabled", "before") if name in edit)
