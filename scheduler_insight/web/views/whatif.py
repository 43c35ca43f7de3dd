from contextlib import suppress
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict

from scheduler_insight.clusters.models.places import GONE
from scheduler_insight.clusters.queries import snapshot_time
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import GPUS, MEMORY, VCORES
from scheduler_insight.explain.model import NewRequest
from scheduler_insight.queries import whatif
from scheduler_insight.schedulers.base import WhatIfFields
from scheduler_insight.web import strips
from scheduler_insight.web.pages import own_in, page
from scheduler_insight.web.rewind import in_cluster

MAX_LISTED = 200
ALWAYS_ASKED = ("queue", "user", "settings", "drain")
HOST = regex.compile(r"[^\s,;]+")
# These alone ask nothing.
NO_QUESTION = {"at", "find"}


class WhatIfForm(forms.Form):
    queue = forms.CharField(required=False, widget=forms.TextInput({"list": "leaves"}))
    user = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "a new user"}))
    memory_mb = forms.CharField(required=False, label="Memory", widget=forms.TextInput({"placeholder": "such as 4 GB"}))
    vcores = forms.IntegerField(required=False, min_value=1, max_value=whatif.MAX_CORES, initial=1)
    gpus = forms.IntegerField(required=False, min_value=0, max_value=whatif.MAX_CORES, label="GPUs")
    containers = forms.IntegerField(required=False, min_value=1, max_value=whatif.MAX_CONTAINERS, initial=1)
    partition = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "the default one"}))
    master = forms.BooleanField(required=False, label="It is a new application's master")
    options = forms.CharField(required=False, max_length=2000)
    settings = forms.CharField(
        required=False,
        help_text="One NAME=VALUE on each line. They are checked together.",
        widget=forms.Textarea({"rows": 3}),
    )
    drain = forms.CharField(
        required=False, label="Nodes to drain", help_text="Host names, with spaces or commas between them."
    )

    def __init__(self, data: QueryDict | None, asked: WhatIfFields) -> None:
        super().__init__(data, label_suffix="")
        self.fields["options"].label = f"Options of {asked.submit_command}"
        self.fields["options"].widget.attrs["placeholder"] = asked.example_options
        self._foreign = {name: self.fields.pop(name) for name in self.fields.keys() - {*ALWAYS_ASKED, *asked.names}}

    def clean(self) -> None:
        for name, field in self._foreign.items():
            if self.data.get(name, "") not in ("", str(field.initial)):
                self.add_error(None, f"This scheduler has no field {name}; take it out of the address.")

    def clean_memory_mb(self) -> float:
        return whatif.megabytes(typed) if (typed := self.cleaned_data["memory_mb"]) else 0

    def clean_settings(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for number, line in enumerate(self.cleaned_data["settings"].splitlines(), 1):
            name, _, value = (part.strip() for part in line.partition("="))
            if line.strip() and not name.startswith("#"):
                if not (name and value):
                    raise ValidationError(f"Line {number} is not NAME=VALUE.")
                if found.setdefault(name, value) != value:
                    raise ValidationError(f"Line {number} gives {name} a second value.")
        return found

    def question(self) -> whatif.Question:
        data = self.cleaned_data
        size = {MEMORY: data.get("memory_mb", 0), VCORES: data.get("vcores") or 1, GPUS: data.get("gpus") or 0}
        given = {name: data[name] for name in NewRequest.__struct_fields__ if data.get(name)}
        request = NewRequest(size={} if size == {MEMORY: 0, VCORES: 1, GPUS: 0} else size, **given)
        return whatif.Question(request, data["settings"], tuple(HOST.findall(data["drain"])))


@in_cluster()
def what_if(request: HttpRequest, state: ClusterState) -> HttpResponse:
    if not (fields := state.cluster.scheduler.what_if):
        return page(request, "what_if.html", state, {})
    own = own_in(request, state)
    form = WhatIfForm(request.GET if request.GET.keys() - NO_QUESTION else None, fields)
    form.fields["queue"].label = state.cluster.scheduler.terms.queue.capitalize()
    context: dict[str, Any] = {
        "form": form,
        "tried_at": state.at and snapshot_time(state),
        "leaves": state.cluster.queues.filter(leaf=True).exclude(state=GONE),
    }
    # Settings name users, so one who may see only their own jobs gets no list.
    with suppress(ValidationError):
        if own is None:
            found = whatif.settings_to_try(state, request.GET.get("find", ""))
            context |= {"has_list": True, "settings": found[:MAX_LISTED], "settings_count": len(found)}
    if form.is_valid():
        try:
            answer = whatif.answer(state, form.question(), own)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            context |= {
                "answer": answer,
                "start": answer.start[:MAX_LISTED],
                "impossible": answer.impossible[:MAX_LISTED],
            }
            if answer.request:
                context |= {"verdict": answer.request.verdict, "strip": strips.limit_strip(answer.request.verdict)}
    return page(request, "what_if.html", state, context, status=400 if form.errors else 200)
