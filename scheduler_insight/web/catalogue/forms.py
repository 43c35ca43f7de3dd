"""A rule as a form. What makes a rule valid is decided in `catalogue.proposals`."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from scheduler_insight.catalogue import layers, proposals
from scheduler_insight.catalogue.checks import LEVELS
from scheduler_insight.catalogue.layers import EVERYWHERE, Edits
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.conflicts import MergingForm
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.schedulers import SCHEDULERS

CLUSTER_CHOICE = "cluster-"


def code_box(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false"})


class Prose(forms.CharField):
    widget = forms.Textarea({"rows": 2, "class": "prose"})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Lines(forms.CharField):
    """A list, with one item on each line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (super().to_python(value) or "").splitlines() if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(Lines.to_python(self, self.prepare_value(initial)) != Lines.to_python(self, data))


class Codes(Lines):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return " ".join(super().to_python(value)).replace(",", " ").replace("\u2212", "-").split()


class Facts(Lines):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{name} = {fact}" for name, fact in value.items()) if isinstance(value, dict) else value

    def to_python(self, value: Any) -> Any:
        pairs = [[part.strip() for part in line.split("=", 1)] for line in super().to_python(value)]
        if not all(len(pair) == 2 and pair[0].isidentifier() and pair[1] for pair in pairs):
            raise ValidationError("Write one on each line, like memory_kind = physical.")
        return dict(pairs)


class RuleForm(MergingForm, forms.Form):
    key = forms.CharField(help_text="Verdicts name the rule by it, like site.scratch-full. It cannot be changed later.")
    cluster = forms.ChoiceField(label="For", required=False)
    family = forms.ChoiceField(label="Tried on")
    pattern = forms.CharField(
        required=False,
        strip=False,
        widget=code_box(3),
        help_text="RE2, searched for anywhere in the message. A group like (?P<node>\\S+) becomes a fact.",
    )
    examples = Lines(
        required=False, widget=code_box(4), help_text="One message on each line. All must match the pattern."
    )
    exit_codes = Codes(required=False, help_text="Such as 137, 143. Empty for any.")
    when = Lines(label="Tests of facts", required=False, widget=code_box(2), help_text="Such as failed_code = 37.")
    captures = Lines(
        label="Further patterns", required=False, widget=code_box(2), help_text="Tried for their facts alone."
    )
    facts = Facts(label="Fixed facts", required=False, widget=code_box(2), help_text="Such as memory_kind = physical.")
    cause = forms.ChoiceField(choices=[(cause.value, cause.label) for cause in Cause])
    fault = forms.ChoiceField(label="Whose fault", choices=[(fault.value, fault.capitalize()) for fault in Fault])
    level = forms.ChoiceField(
        required=False, choices=[("", "None"), *((level, level.capitalize()) for level in LEVELS)]
    )
    meaning = Prose(help_text="One sentence on what happened.")
    summary = Prose(required=False, help_text="Shown instead of the meaning when every {fact} in it is known.")
    next_step = Prose(required=False)
    blocks = forms.BooleanField(label="It blocks or ends a job, and is not just noise", required=False)
    retry_helps = forms.BooleanField(label="A retry can help", required=False)
    advice = Prose(label="Your site's advice", required=False, help_text="Shown with every verdict from this rule.")
    runbook = forms.CharField(label="Runbook link", required=False, widget=forms.URLInput)
    before = forms.ChoiceField(label="Order", required=False, help_text="The first rule that matches decides.")
    enabled = forms.BooleanField(required=False)

    def __init__(self, data: Any, initial: Mapping[str, Any], edits: Edits, *, new: bool) -> None:
        super().__init__(data, initial=dict(initial), label_suffix="")
        self.edits, self.new, self.of_scheduler = edits, new, SCHEDULERS[initial["scheduler"]]
        self.proposed = edits
        clusters = Cluster.objects.filter(kind=self.of_scheduler.kind).values_list("name", flat=True)
        others = [
            key
            for key in layers.entries(self.of_scheduler.kind, edits, initial["cluster"])
            if key != initial.get("key")
        ]
        choices = {
            "cluster": [
                (EVERYWHERE, f"All {self.of_scheduler.title} clusters"),
                *((name, f"{name} only") for name in clusters),
            ],
            "family": list(self.of_scheduler.texts.families.items()),
            "before": [("", "First" if new else "Its usual place"), *((key, f"Before {key}") for key in others)],
        }
        for name, offered in choices.items():
            self.fields[name].choices = offered  # type: ignore[attr-defined]
        self.fields["key"].disabled = self.fields["cluster"].disabled = not new

    def clean_pattern(self) -> str:
        """A line end left in the box is not meant to be matched."""
        return str(self.cleaned_data["pattern"]).strip("\r\n")

    def clean(self) -> None:
        # A field that was left alone stays exactly as it is, so that it is not taken for a local edit.
        untouched = {name: value for name, value in self.initial.items() if name not in self.changed_data}
        asked = self.cleaned_data | untouched
        if self.errors.keys() == {"meaning"}:
            # So that the pattern's faults show at the same time.
            asked["meaning"] = "-"
        elif self.errors:
            return
        self.proposed = proposals.propose_one(asked, self.edits, new=self.new)

    def add_error(self, field: str | None, error: Any) -> None:
        scheduler = getattr(error, "error_dict", {}).pop("scheduler", None)
        super().add_error(field, error)
        if scheduler:
            super().add_error("key", scheduler)


class ImportForm(forms.Form):
    file = forms.FileField(label="A YAML file", required=False, widget=forms.FileInput({"accept": ".yaml,.yml"}))
    text = forms.CharField(label="Or its text", required=False, strip=False, widget=code_box(14))

    def offer_clusters(self, kinds: Mapping[str, str], chosen: Mapping[str, str]) -> None:
        """A choice for each cluster of the file that this site lacks."""
        for name, kind in kinds.items():
            here = Cluster.objects.filter(**({"kind": kind} if kind else {})).values_list("name", flat=True)
            self.fields[CLUSTER_CHOICE + name] = forms.ChoiceField(
                label=f"There is no cluster {name} here. Its rules",
                required=False,
                initial=chosen[name],
                choices=[("", "Leave them out"), *((other, f"Use them for {other}") for other in here)],
            )
