"""What an admin may type about a new cluster, and the `cluster add` command that says the same."""

import shlex
from typing import Any

from django import forms

from scheduler_insight.clusters.configuring import configure
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.schedulers.base import Scheduler
from scheduler_insight.schedulers.connections import Option

# Any other option, a new one too, only goes into the command. It may name something to run or open on the server,
# send the server's credentials, or load the scheduler.
BROWSER_OPTIONS = ("user_name",)
# Logs are fetched from whichever hosts the manager names, and hold users' data.
BROWSER_DEFAULTS = {"job_logs": "off"}
MAX_URLS = 7
LONGEST_VALUE = 1000
AS_TYPED = {"spellcheck": "false", "autocapitalize": "none", "autocomplete": "off"}


def _printable(text: str) -> None:
    """No quoting keeps a control character from driving the terminal that it is pasted into."""
    if not text.isprintable():
        raise forms.ValidationError("This holds a character that cannot be printed; type it again.")


def _option_field(option: Option) -> forms.Field:
    said: dict[str, Any] = {"label": option.flag, "help_text": option.help, "required": False}
    if option.between:
        widget = forms.NumberInput({"placeholder": option.metavar})
        return forms.IntegerField(min_value=option.between[0], max_value=option.between[1], widget=widget, **said)
    if "|" in option.metavar:
        return forms.ChoiceField(choices=[("", "default"), *((one, one) for one in option.metavar.split("|"))], **said)
    text = forms.TextInput(AS_TYPED | {"placeholder": option.metavar})
    return forms.CharField(max_length=LONGEST_VALUE, validators=[_printable], widget=text, **said)


class ClusterForm(forms.Form):
    name = forms.CharField(
        help_text="Yours to choose, such as prod. It shows in pages and addresses.", widget=forms.TextInput(AS_TYPED)
    )
    urls = forms.CharField(
        label="Web address (--url)",
        max_length=MAX_URLS * LONGEST_VALUE,
        widget=forms.Textarea(AS_TYPED | {"rows": 2, "placeholder": "http://HOST:PORT"}),
        help_text="Copy it from the scheduler's own web page. With standby managers, give each on a line of its own.",
    )
    interval = forms.IntegerField(
        label="Seconds between polls (--interval)", min_value=1, max_value=86400, initial=15, required=False
    )

    def __init__(self, scheduler: Scheduler, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.scheduler, self.options = scheduler, scheduler.connection.options
        if not scheduler.connection.takes_urls:
            del self.fields["urls"]
        self.fields |= {option.key: _option_field(option) for option in self.options}
        if "user_name" in self.fields:
            self.fields["user_name"].label = "User to read as (--user-name)"
            self.fields["user_name"].help_text = "Only if the scheduler asks for a name and no password."
            del self.fields["user_name"].widget.attrs["placeholder"]

    @property
    def terminal_fields(self) -> list[forms.BoundField]:
        return [self[option.key] for option in self.options if option.key not in BROWSER_OPTIONS]

    @property
    def browser_fields(self) -> list[forms.BoundField]:
        terminal = {field.name for field in self.terminal_fields}
        return [field for field in self if field.name not in terminal]

    @property
    def terminal_flags(self) -> list[str]:
        """Of the options that were filled in, and that only the command can set."""
        return [str(field.label) for field in self.terminal_fields if (field.data or "").strip()]

    def clean_name(self) -> str:
        name: str = Cluster._meta.get_field("name").clean(self.cleaned_data["name"], None)
        if Cluster.objects.filter(name=name).exists():
            raise forms.ValidationError(f"There is already a cluster called {name}.")
        return name

    def clean_urls(self) -> list[str]:
        if len(typed := self.cleaned_data["urls"].split()) > MAX_URLS:
            raise forms.ValidationError(f"Give at most {MAX_URLS} addresses.")
        _printable("".join(typed))
        try:
            return list(dict.fromkeys(map(self.scheduler.connection.base_url, typed)))
        except BadSetting as error:
            raise forms.ValidationError(str(error)) from error

    def cluster(self) -> Cluster | None:
        """Not yet saved. None if it needs the terminal: even checking a path would tell which files the server has."""
        if self.terminal_flags or not self.scheduler.connection.takes_urls:
            return None
        given = self.cleaned_data
        cluster = Cluster(name=given["name"], kind=self.scheduler.kind)
        options = {key: given.get(key) for key in BROWSER_OPTIONS} | BROWSER_DEFAULTS
        configure(cluster, given["urls"], options, given["interval"])
        return cluster

    def command(self) -> str:
        given = self.cleaned_data
        flags = [("--kind", self.scheduler.kind), *(("--url", url) for url in given.get("urls", ()))]
        if given["interval"] != self.fields["interval"].initial:
            flags.append(("--interval", given["interval"]))
        flags += [(option.flag, given[option.key]) for option in self.options]
        words = ["scheduler-insight", "cluster", "add", given["name"]]
        for flag, value in ((flag, str(value)) for flag, value in flags if value):
            # Standing alone, a value that starts with a hyphen would be read as another option.
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
        return shlex.join(words)
