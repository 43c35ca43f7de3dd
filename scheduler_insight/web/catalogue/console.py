"""The pages that change the catalogue. Each shows a preview first, and saves only what was previewed."""

import hashlib
from functools import wraps
from typing import Any

import msgspec
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.permissions import may_edit, may_try_edits
from scheduler_insight.catalogue import proposals, store, transfer
from scheduler_insight.catalogue.inbox import inbox
from scheduler_insight.catalogue.layers import EVERYWHERE, Edits
from scheduler_insight.catalogue.models import Change
from scheduler_insight.catalogue.preview import preview
from scheduler_insight.schedulers.texts import TEXTS
from scheduler_insight.web.guards import View, forbidden

from .browse import find_entry
from .forms import ImportForm, RuleForm

NEW_RULE = {"cluster": EVERYWHERE, "cause": "other", "fault": "none", "blocks": True, "enabled": True}
MOST_TEMPLATES = 200


def for_operators(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not may_try_edits(request.user):
            return forbidden(request, Role.OPERATOR)
        return view(request, **kwargs)

    return guarded


def _confirm(
    request: HttpRequest, template: str, context: dict[str, Any], old: Edits, new: Edits, title: str
) -> HttpResponse:
    steps = [(step.cluster, step.key, step.before, step.after) for step in store.steps_between(old, new)]
    seal = hashlib.sha256(msgspec.json.encode(steps, order="sorted")).hexdigest()
    if request.POST.get("save") == seal and may_edit(request.user):
        try:
            store.save(old, new, request.user.get_username(), title)
        except ValidationError as error:
            context = {**context, "refusal": error.message}
        else:
            messages.info(request, f"{title}.")
            return redirect("rule-changes")
    stale = request.POST.get("save", seal) != seal
    return render(request, template, {**context, "preview": preview(old, new), "seal": seal, "stale": stale})


def _rule_form(request: HttpRequest, initial: dict[str, Any], edits: Edits, *, new: bool) -> HttpResponse:
    form = RuleForm(request.POST if request.method == "POST" else None, initial, edits, new=new)
    context = {"form": form, "schedulers": TEXTS}
    if not form.is_valid():
        return render(request, "catalogue/edit.html", context, status=400 if form.errors else 200)
    title = f"{'Added' if new else 'Edited'} {form.cleaned_data['key']}"
    return _confirm(request, "catalogue/edit.html", context, edits, form.proposed, title)


@for_operators
def add(request: HttpRequest) -> HttpResponse:
    edits, kind = store.stored_edits(), request.GET.get("scheduler", "")
    initial = {**NEW_RULE, "scheduler": kind if kind in TEXTS else next(iter(TEXTS))}
    if request.method == "GET" and (wanted := request.GET.get("draft")):
        if not (found := next((template for template in inbox(edits).templates if template.id == wanted), None)):
            messages.info(request, "That message has left the inbox, or has been folded with newer ones.")
            return redirect("inbox")
        initial |= found.draft
    return _rule_form(request, initial, edits, new=True)


@for_operators
def edit(request: HttpRequest, key: str) -> HttpResponse:
    edits = store.stored_edits()
    entry, scope = find_entry(request, key, edits)
    return _rule_form(request, proposals.described(entry, scope, edits), edits, new=False)


@for_operators
def remove(request: HttpRequest, key: str) -> HttpResponse:
    edits = store.stored_edits()
    _, scope = find_entry(request, key, edits)
    context = {"heading": f"Remove the local version of {key}", "action": "Remove"}
    title = f"Removed the local version of {key}"
    return _confirm(request, "catalogue/confirm.html", context, edits, proposals.without(key, scope, edits), title)


@for_operators
def revert(request: HttpRequest, pk: int) -> HttpResponse:
    if not (change := Change.objects.filter(pk=pk).first()):
        raise Http404("The catalogue has no such change.")
    edits, context = store.stored_edits(), {"heading": f"Revert change {pk}: {change}", "action": "Revert"}
    try:
        earlier = store.reverted(change, edits)
    except ValidationError as error:
        return render(request, "catalogue/confirm.html", {**context, "refusal": error.message}, status=409)
    return _confirm(request, "catalogue/confirm.html", context, edits, earlier, f"Reverted change {pk}")


@for_operators
def import_file(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "catalogue/import.html", {"form": ImportForm(label_suffix="")})
    upload, edits = request.FILES.get("file"), store.stored_edits()
    data = upload.read(transfer.MOST_BYTES + 1) if upload else request.POST.get("text", "").encode()
    # The file's text goes into the box, where it can be corrected, and from where it is saved.
    kept = data.decode("utf-8-sig", errors="replace") if len(data) <= transfer.MOST_BYTES else ""
    context = {"form": ImportForm(initial={"text": kept}, label_suffix="")}
    try:
        proposed = transfer.imported(data, edits)
    except ValidationError as error:
        return render(request, "catalogue/import.html", {**context, "errors": error.messages}, status=400)
    return _confirm(request, "catalogue/import.html", context, edits, proposed, "Imported a file")


@for_operators
def unmatched(request: HttpRequest) -> HttpResponse:
    found = inbox(store.stored_edits())
    return render(request, "catalogue/inbox.html", {"inbox": found, "templates": found.templates[:MOST_TEMPLATES]})
