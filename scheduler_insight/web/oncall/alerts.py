from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.alerts import deliveries, queries
from scheduler_insight.alerts.forms import DestinationForm, SilenceForm
from scheduler_insight.alerts.models import Alert, Delivery, Destination, Silence
from scheduler_insight.conflicts import OPENED, locked
from scheduler_insight.web.guards import needs
from scheduler_insight.web.listing import paged
from scheduler_insight.web.rewind import moment_of, rewinds

PAGE_SIZE = 30
MAX_FAILED = 10


@needs(Role.VIEWER)
@rewinds
def alerts(request: HttpRequest) -> HttpResponse:
    at, permissions = moment_of(request), permissions_of(request.user)
    every, silences = queries.alerts_at(at), list(queries.silences_at(at))
    standing = every.filter(queries.open_at(at)).order_by("-opened_at", "-pk")
    past = request.GET.get("state") == "closed"
    rows = every.exclude(queries.open_at(at)).order_by("-closed_at", "-pk") if past else standing
    shown = paged(request, rows)
    failed = queries.undelivered(at).select_related("alert__cluster")

    def silenced(alert: Alert | None) -> bool:
        return bool(alert and any(silence.covers(alert) for silence in silences))

    context = {
        "page": shown,
        "rows": [
            (alert.as_of(at), silenced(alert), [each.as_of(at) for each in alert.deliveries.all()]) for alert in shown
        ],
        "past": past,
        "open_count": standing.count(),
        "silences": silences,
        "failed": [
            (each.as_of(at), each.event == Delivery.Event.OPENED and silenced(each.alert))
            for each in failed.order_by("-pk")[:MAX_FAILED]
        ],
        "failed_count": failed.count(),
        "destinations": queries.destinations_at(at),
        "may_operate": permissions.may_open(Role.OPERATOR, writes=False) and not at,
        "may_administer": permissions.may_open(Role.ADMIN, writes=False) and not at,
    }
    return render(request, "oncall/alerts.html", context)


def _form_page(request: HttpRequest, form: forms.BaseForm, title: str, **more: Any) -> HttpResponse:
    context = {"form": form, "title": title, "back": reverse("alerts"), **more}
    status = form.status if isinstance(form, DestinationForm) else 400 if form.errors else 200
    return render(request, "oncall/form.html", context, status=status)


@needs(Role.OPERATOR)
def silence(request: HttpRequest) -> HttpResponse:
    initial = {name: request.GET.get(name, "") for name in ("cluster", "topic", "match", "alert")}
    form = SilenceForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        form.start(request.user.get_username())
        return redirect("alerts")
    lead = "An alert that is still open when the silence ends is sent then."
    if form.about:
        lead = f"This covers “{form.about.subject}” on {form.about.cluster}, also if it clears and returns. {lead}"
    return _form_page(request, form, "Silence alerts", lead=lead)


@needs(Role.OPERATOR)
@require_POST
def end_silence(request: HttpRequest, pk: int) -> HttpResponse:
    queries.end(get_object_or_404(Silence, pk=pk))
    return redirect("alerts")


@needs(Role.OPERATOR)
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    deliveries.retry(get_object_or_404(Delivery.objects.exclude(alert=None), pk=pk))
    messages.info(request, "It will be tried again in a few seconds.")
    return redirect("alerts")


@needs(Role.ADMIN)
@never_cache
@sensitive_post_parameters("url")
def destination(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    with locked(request, rows := Destination.objects.filter(pk=pk or 0)):
        if pk is not None and posted is not None and not rows.exists():
            return _removed_meanwhile(request)
        stored = Destination() if pk is None else get_object_or_404(rows)
        title = f"Destination {stored.name}" if pk else "Add a destination"
        if (form := DestinationForm(posted, instance=stored)).is_valid():
            form.save_from(request.build_absolute_uri(reverse("console")))
            messages.info(request, f"{stored.name} is saved. Send it a test to be sure.")
            return redirect("alerts")
    return _form_page(request, form, title, remove=pk and reverse("remove-destination", args=[pk]))


def _removed_meanwhile(request: HttpRequest) -> HttpResponse:
    typed = request.POST.copy()
    typed.pop(OPENED, None)
    form = DestinationForm(typed)
    form.report_conflict("Somebody removed this destination while you were editing. Save to add it again.")
    return _form_page(request, form, "Add a destination", action=reverse("new-destination"))


@needs(Role.ADMIN)
@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    sent = deliveries.send_test(get_object_or_404(Destination, pk=pk))
    if sent.error:
        messages.error(request, f"The test did not reach {sent.destination}. {sent.error}")
    else:
        messages.info(request, f"{sent.destination} accepted the test.")
    return redirect("alerts")


@needs(Role.ADMIN)
@require_POST
@never_cache
@sensitive_post_parameters("url")
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    with locked(request, rows := Destination.objects.filter(pk=pk)):
        if not (stored := rows.first()):
            messages.info(request, "That destination is removed already.")
            return redirect("alerts")
        title, form = f"Destination {stored.name}", DestinationForm(request.POST, instance=stored)
        if form.changed_since_opened:
            form.report_conflict("Somebody changed this destination since you opened it, so it was not removed.")
            return _form_page(request, form, title, action=reverse("destination", args=[pk]), remove=request.path)
        stored.delete()
    messages.info(request, f"{stored.name} is removed.")
    return redirect("alerts")
