"""The pages that change the catalogue. Each shows a preview first, and saves only what was previewed."""

import hashlib
from collections.abc import Iterable
from functools import wraps
from typing import Any

import msgspec
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.permissions import may_edit, may_try_edits
from scheduler_insight.catalogue import proposals, store, transfer
from scheduler_insight.catalogue.inbox import inbox
from scheduler_insight.catalogue.layers import EVERYWHERE, Edits
from scheduler_insight.catalogue.models import Change, Step
from scheduler_insight.catalogue.preview import preview
from scheduler_insight.conflicts import OPENED
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.web.guards import View, forbidden

from .browse import find_entry
from .forms import CLUSTER_CHOICE, ImportForm, RuleForm

NEW_RULE = {"cluster": EVERYWHERE, "cause": "other", "fault": "none", "blocks": True, "enabled": True}
MAX_TEMPLATES = 200


def for_operators(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not may_try_edits(request.user):
            return forbidden(request, Role.OPERATOR)
        return view(request, **kwargs)

    return guarded


def _confirm(
    request: HttpRequest,
    template: str,
    context: dict[str, Any],
    old: Edits,
    new: Edits,
    title: str,
    warnings: Iterable[str] = (),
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
    context = {**context, "preview": preview(old, new, warnings), "seal": seal, "stale": stale}
    return render(request, template, context, status=409 if "refusal" in context else 200)


def _rule_form(request: HttpRequest, initial: dict[str, Any], edits: Edits, *, new: bool) -> HttpResponse:
    form = RuleForm(request.POST if request.method == "POST" else None, initial, edits, new=new)
    context = {"form": form, "schedulers": SCHEDULERS}
    if not form.is_valid():
        return render(request, "catalogue/edit.html", context, status=form.status)
    title = f"{'Added' if new else 'Edited'} {form.cleaned_data['key']}"
    return _confirm(request, "catalogue/edit.html", context, edits, form.proposed, title)


@for_operators
def add(request: HttpRequest) -> HttpResponse:
    edits, kind = store.stored_edits(), request.GET.get("scheduler", "")
    initial = {**NEW_RULE, "scheduler": kind if kind in SCHEDULERS else next(iter(SCHEDULERS))}
    if request.method == "GET" and (wanted := request.GET.get("draft")):
        if not (found := next((template for template in inbox(edits).templates if template.id == wanted), None)):
            messages.info(request, "That message has left the inbox, or has been folded with newer ones.")
            return redirect("inbox")
        initial |= found.draft
    return _rule_form(request, initial, edits, new=True)


@for_operators
def edit(request: HttpRequest, key: str) -> HttpResponse:
    edits = store.stored_edits()
    try:
        entry, scope = find_entry(request, key, edits)
    except Http404:
        if request.method != "POST" or not (last := Step.objects.filter(key=key).last()):
            raise
        return _add_again(request, last, edits)
    return _rule_form(request, proposals.described(entry, scope, edits), edits, new=False)


def _add_again(request: HttpRequest, removal: Step, edits: Edits) -> HttpResponse:
    """What was typed into a rule that has been removed meanwhile, as a new rule."""
    kind, typed = (removal.before or removal.after)["scheduler"], request.POST.copy()
    typed.pop(OPENED, None)
    typed["key"], typed["cluster"] = removal.key, request.GET.get("cluster", EVERYWHERE)
    form = RuleForm(typed, {**NEW_RULE, "scheduler": kind}, edits, new=True)
    refusal = f"{removal.change.author} removed {removal.key} while you were editing. You can add it again from here."
    context = {"form": form, "refusal": refusal, "post_to": f"{reverse('rule-add')}?scheduler={kind}"}
    return render(request, "catalogue/edit.html", context, status=409)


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
    data = upload.read(transfer.MAX_BYTES + 1) if upload else request.POST.get("text", "").encode()
    # The file's text goes into the box, where it can be corrected, and from where it is saved.
    kept = data.decode("utf-8-sig", errors="replace") if len(data) <= transfer.MAX_BYTES else ""
    form, warnings = ImportForm(initial={"text": kept}, label_suffix=""), list[str]()
    try:
        try:
            proposed = transfer.imported(data, edits, {}, warnings.append)
        except transfer.MissingClusters as missing:
            chosen = {name: request.POST.get(CLUSTER_CHOICE + name, "") for name in missing.kinds}
            form.offer_clusters(missing.kinds, chosen)
            proposed = transfer.imported(data, edits, chosen, warnings.append)
    except ValidationError as error:
        return render(request, "catalogue/import.html", {"form": form, "errors": error.messages}, status=400)
    return _confirm(request, "catalogue/import.html", {"form": form}, edits, proposed, "Imported a file", warnings)


@for_operators
def unmatched(request: HttpRequest) -> HttpResponse:
    found = inbox(store.stored_edits())
    return render(request, "catalogue/inbox.html", {"inbox": found, "templates": found.templates[:MAX_TEMPLATES]})
