"""What may be saved, for the pages and the API alike."""

import re
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from scheduler_insight.history.models import Cluster
from scheduler_insight.history.times import SECONDS, STEP, UnreadableTime, read_time, spoken

from . import services
from .models import Destination, Silence, Topic

LONGEST_SILENCE = timedelta(days=90)
CLOCK_ALONE = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?( ?(UTC|Z))?")


class ClusterField(forms.ModelChoiceField[Cluster]):
    def __init__(self, everywhere: str, **options: Any) -> None:
        messages = {"invalid_choice": "There is no cluster called “%(value)s”."}
        super().__init__(
            Cluster.objects.all(),
            to_field_name="name",
            required=False,
            empty_label=everywhere,
            error_messages=messages,
            **options,
        )


class DestinationForm(forms.ModelForm[Destination]):
    url = forms.CharField(
        label="Address",
        max_length=services.LONGEST_ADDRESS,
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
        help_text="An apprise address, such as mailtos://user:password@example.com, slack://A/B/C or "
        "jsons://example.com/hook. It is never shown again.",
    )
    cluster = ClusterField("All but recordings")
    topics = forms.MultipleChoiceField(
        choices=Topic.choices, required=False, widget=forms.CheckboxSelectMultiple, label="Only these (none for all)"
    )

    class Meta:
        model = Destination
        fields = ("name", "url", "cluster", "topics")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial.pop("url", None)
        self.initial["cluster"] = self.instance.cluster and self.instance.cluster.name
        if self.instance.pk:
            self.fields["url"].required = False
            self.fields["url"].help_text = f"Leave it empty to keep the {self.instance.scheme}:// address."

    def clean_url(self) -> str:
        if not (address := self.cleaned_data["url"].strip("\"'")) and self.instance.pk:
            return self.instance.url
        try:
            services.check(address)
        except services.BadAddress as error:
            raise forms.ValidationError(str(error)) from error
        return str(address)


class SilenceForm(forms.ModelForm[Silence]):
    cluster = ClusterField("All clusters")
    topic = forms.ChoiceField(choices=[("", "All topics"), *Topic.choices], required=False)
    until = forms.CharField(
        label="For, or until", max_length=100, initial="2h", help_text="Such as 90 min, 2 days or 07:00 (UTC)."
    )

    class Meta:
        model = Silence
        fields = ("cluster", "topic", "match", "until", "reason")
        labels = {"match": "Titles that contain"}

    def clean_until(self) -> datetime:
        typed, now = self.cleaned_data["until"], timezone.now()
        text = " ".join(typed.upper().split())
        if not STEP.sub("", text):
            seconds = sum(float(count) * SECONDS[unit[0]] for count, unit in STEP.findall(text))
            until = now + timedelta(seconds=min(seconds, 2 * LONGEST_SILENCE.total_seconds()))
        else:
            try:
                until = read_time(typed, now) + timedelta(days=bool(CLOCK_ALONE.fullmatch(text)))
            except UnreadableTime as error:
                hint = "Write it like 2h, 07:00 or 2026-12-25 14:30 +01:00."
                raise forms.ValidationError(f"“{typed}” is neither a length of time nor a time. {hint}") from error
        if until <= now:
            raise forms.ValidationError(f"“{typed}” means {spoken(until)}, which is over.")
        if until > now + LONGEST_SILENCE:
            raise forms.ValidationError(f"“{typed}” is too long: a silence lasts {LONGEST_SILENCE.days} days at most.")
        return until

    def start(self, by: str) -> Silence:
        self.instance.by, self.instance.started_at = by, timezone.now()
        return self.save()
