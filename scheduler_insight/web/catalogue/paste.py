from collections.abc import Iterator
from io import StringIO
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from scheduler_insight.catalogue.paste import explain_text
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.explain.pasted import MAX_JOBS, TOO_LONG
from scheduler_insight.explain.tidy import COLOUR, with_plain_line_ends

# A longer paste is shown only around the lines that matter.
SHOWN_WHOLE = 40
AROUND = 2
MAX_LINES = 600
LONGEST_LINE = 2000
# Further jobs fold, so that a long listing stays readable.
UNFOLDED = 3


class PasteForm(forms.Form):
    text = forms.Field(
        label="The scheduler's output, or a log with an error in it",
        widget=forms.Textarea({"rows": 12, "spellcheck": "false", "autocomplete": "off"}),
        error_messages={"required": "Paste some text first."},
    )
    cluster = forms.ModelChoiceField(
        Cluster.objects.all(),
        required=False,
        to_field_name="name",
        empty_label="All clusters",
        label="Use the rules of",
    )


class Line(NamedTuple):
    number: int
    text: str
    marked: bool
    skipped_before: int


@never_cache
@sensitive_post_parameters()
def paste(request: HttpRequest) -> HttpResponse:
    form = PasteForm(request.POST if request.method == "POST" else None, label_suffix="")
    context: dict[str, Any] = {"form": form, "unfolded": UNFOLDED, "most_jobs": MAX_JOBS}
    if form.is_valid():
        text, scope = form.cleaned_data["text"], str(form.cleaned_data["cluster"] or "")
        try:
            found = explain_text(text, stored_edits(), scope)
        except ValidationError as error:
            form.add_error("text", error)
            if TOO_LONG in error.messages:
                # Sending it back would take many times its size.
                form.data = {"cluster": scope}
        else:
            marked = {number for job in found.applications for number in job.lines}
            context |= {"found": found, "scope": scope, "lines": list(_excerpt(text, marked))}
    return render(request, "catalogue/paste.html", context, status=400 if form.errors else 200)


def _excerpt(text: str, marked: set[int]) -> Iterator[Line]:
    text = with_plain_line_ends(text.rstrip())
    around = AROUND if text.count("\n") >= SHOWN_WHOLE else SHOWN_WHOLE
    near = {number + step for number in sorted(marked)[:MAX_LINES] for step in range(-around, around + 1)}
    shown = ((number, line) for number, line in enumerate(StringIO(text), 1) if number in near)
    previous = 0
    for number, line in islice(shown, MAX_LINES):
        yield Line(number, COLOUR.sub("", line[:LONGEST_LINE].rstrip("\n")), number in marked, number - previous - 1)
        previous = number
