"""The filters that the page and the API share."""

from collections.abc import Iterable
from typing import Any

from django import forms
from msgspec.structs import replace

from scheduler_insight.accounts.roles import Permissions
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import Cause
from scheduler_insight.schedulers import SCHEDULERS

from . import layers
from .layers import Edits, Entry

SHOWN = {"codes": "Exit codes", "local": "Local", "edited": "Edited", "disabled": "Disabled"}


def visible(edits: Edits, cluster: Cluster | None) -> dict[str, Entry]:
    return layers.entries(cluster.kind, edits, cluster.name) if cluster else layers.all_entries(edits)


def seen_with(permissions: Permissions, edits: Edits) -> Edits:
    """Local examples quote anybody's diagnostics, so they go before a plain user reads or searches."""
    if permissions.sees_all:
        return edits
    return {
        place: replace(edit, fields={name: value for name, value in edit.fields.items() if name != "examples"})
        for place, edit in edits.items()
    }


def is_shown(entry: Entry, show: str) -> bool:
    return {"": True, "codes": bool(entry.codes), "disabled": not entry.enabled}.get(show, entry.origin == show)


class RuleSearch(forms.Form):
    q = forms.CharField(required=False, max_length=500)
    cluster = forms.ModelChoiceField(Cluster.objects.all(), required=False, to_field_name="name")
    scheduler = forms.ChoiceField(
        choices=lambda: [(kind, one.title) for kind, one in SCHEDULERS.items()], required=False
    )
    cause = forms.ChoiceField(choices=[(cause.value, cause.label) for cause in Cause], required=False)
    family = forms.CharField(required=False)
    show = forms.ChoiceField(choices=SHOWN, required=False)

    def found(self, edits: Edits) -> list[Entry]:
        return self.among(visible(edits, self.cleaned_data["cluster"]).values())

    def among(self, entries: Iterable[Entry], **instead: Any) -> list[Entry]:
        asked = self.cleaned_data | instead
        return [
            entry
            for entry in entries
            if asked["scheduler"] in ("", entry.scheduler)
            and asked["cause"] in ("", entry.rule.cause)
            and asked["family"] in ("", entry.rule.family)
            and is_shown(entry, asked["show"])
            and (not asked["q"] or entry.mentions(asked["q"]))
        ]
