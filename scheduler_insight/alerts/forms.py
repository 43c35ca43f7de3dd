"""What may be saved, for the pages and the API alike."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils import timezone

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.times import SECONDS, STEP, UnreadableTime, read_time, spoken
from scheduler_insight.conflicts import OPENED, MergingForm
from scheduler_insight.domain import regex

from . import services
from .models import Alert, Destination, Silence, Topic

LONGEST_SILENCE = timedelta(days=90)
CLOCK_ALONE = regex.compile(r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?( ?(?P<utc>UTC|Z))?")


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


class DestinationForm(MergingForm, forms.ModelForm[Destination]):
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
        self._stored_url = self.initial.pop("url", "")
        self.initial["cluster"] = self.instance.cluster and self.instance.cluster.name
        if self.instance.pk:
            self.fields["url"].required = False
            self.fields["url"].help_text = f"Leave it empty to keep the {self.instance.scheme}:// address."

    def unshown_values(self) -> dict[str, str]:
        return {"url": self._stored_url}

    @property
    def changed_since_opened(self) -> bool:
        return self.data.get(OPENED) not in (None, urlencode(self._stored_fingerprints()))

    def report_conflict(self, message: str) -> None:
        """Of the whole destination. The address that was typed goes back into its box."""
        self.add_error(None, message)
        self.conflicts = (*self.conflicts, NON_FIELD_ERRORS)
        self.fields["url"].widget.render_value = True

    def clean_url(self) -> str:
        if not (address := self.cleaned_data["url"].strip("\"'")) and self.instance.pk:
            return self.instance.url
        try:
            services.check(address)
        except services.BadAddress as error:
            raise forms.ValidationError(str(error)) from error
        return str(address)

    def save_from(self, site: str) -> Destination:
        """`site` is where its admin reached the pages."""
        self.instance.site = site.rstrip("/")
        if not self.instance.pk:
            self.instance.created_at = timezone.now()
        return self.save()


class SilenceForm(forms.ModelForm[Silence]):
    cluster = ClusterField("All clusters")
    topic = forms.ChoiceField(choices=[("", "All topics"), *Topic.choices], required=False)
    until = forms.CharField(label="For, or until", max_length=100, initial="2h")
    # Silences what this alert is about, in place of a cluster, a topic and a title.
    alert = forms.ModelChoiceField(
        Alert.objects.all(),
        required=False,
        widget=forms.HiddenInput,
        error_messages={"invalid_choice": "There is no such alert."},
    )

    class Meta:
        model = Silence
        fields = ("cluster", "topic", "match", "until", "reason")
        labels = {"match": "Titles that contain"}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["until"].help_text = f"Such as 90 min, 2 days or 07:00 ({timezone.get_current_timezone_name()})."
        self.about: Alert | None = None
        with suppress(forms.ValidationError, OverflowError):
            self.about = self.fields["alert"].clean(self["alert"].value())
        if self.about:
            for name in ("cluster", "topic", "match"):
                del self.fields[name]

    def clean_until(self) -> datetime:
        typed, now = self.cleaned_data["until"], timezone.now()
        text = " ".join(typed.upper().split())
        if not STEP.sub("", text):
            seconds = sum(float(count) * SECONDS[unit[0]] for count, unit in STEP.findall(text))
            until = now + timedelta(seconds=min(seconds, 2 * LONGEST_SILENCE.total_seconds()))
        else:
            try:
                until = read_time(typed, now)
                if clock := CLOCK_ALONE.fullmatch(text):
                    # That was its last time. A day is added on the wall clock, which may change overnight.
                    until = timezone.localtime(until, UTC if clock["utc"] else None) + timedelta(days=1)
                    until = until.astimezone(UTC)
            except UnreadableTime as error:
                hint = "Write it like 2h, 07:00 or 2026-12-25 14:30."
                raise forms.ValidationError(f"“{typed}” is neither a length of time nor a time. {hint}") from error
        if until <= now:
            raise forms.ValidationError(f"“{typed}” means {spoken(until)}, which is over.")
        if until > now + LONGEST_SILENCE:
            raise forms.ValidationError(f"“{typed}” is too long: a silence lasts {LONGEST_SILENCE.days} days at most.")
        return until

    def start(self, by: str) -> Silence:
        self.instance.by, self.instance.started_at = by, timezone.now()
        if alert := self.about:
            self.instance.cluster, self.instance.topic = alert.cluster, alert.topic
            self.instance.key, self.instance.subject = alert.key, alert.subject
        return self.save()
