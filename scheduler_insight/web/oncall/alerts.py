from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.sight import sight_of
from scheduler_insight.alerts import deliveries, queries
from scheduler_insight.alerts.forms import DestinationForm, SilenceForm
from scheduler_insight.alerts.models import Delivery, Destination, Silence
from scheduler_insight.web.guards import needs
from scheduler_insight.web.rewind import moment_of, rewinds

PAGE_SIZE = 30
MOST_FAILED = 10


@needs(Role.VIEWER)
@rewinds
def alerts(request: HttpRequest) -> HttpResponse:
    at, sight = moment_of(request), sight_of(request.user)
    every, silences = queries.alerts_at(at), list(queries.silences_at(at))
    standing = every.filter(queries.open_at(at)).order_by("-opened_at", "-pk")
    past = request.GET.get("state") == "closed"
    rows = every.exclude(queries.open_at(at)).order_by("-closed_at", "-pk") if past else standing
    shown = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    failed = Delivery.objects.none() if at else queries.undelivered().select_related("destination", "alert__cluster")
    context = {
        "page": shown,
        "rows": [(alert, any(silence.covers(alert) for silence in silences)) for alert in shown],
        "past": past,
        "open_count": standing.count(),
        "silences": silences,
        "failed": failed.order_by("-pk")[:MOST_FAILED],
        "failed_count": failed.count(),
        "destinations": Destination.objects.select_related("cluster"),
        "may_operate": sight.may_open(Role.OPERATOR, writes=False) and not at,
        "may_administer": sight.may_open(Role.ADMIN, writes=False) and not at,
    }
    return render(request, "oncall/alerts.html", context)


def _form_page(request: HttpRequest, form: forms.BaseForm, title: str, **more: Any) -> HttpResponse:
    context = {"form": form, "title": title, "back": reverse("alerts"), **more}
    return render(request, "oncall/form.html", context, status=400 if form.errors else 200)


@needs(Role.OPERATOR)
def silence(request: HttpRequest) -> HttpResponse:
    initial = {name: request.GET.get(name, "") for name in ("cluster", "topic", "match")}
    form = SilenceForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        form.start(request.user.get_username())
        return redirect("alerts")
    return _form_page(
        request, form, "Silence alerts", lead="One that is still open when the silence ends is sent then."
    )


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
@sensitive_post_parameters("url")
def destination(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    stored = Destination() if pk is None else get_object_or_404(Destination, pk=pk)
    title = f"Destination {stored.name}" if pk else "Add a destination"
    form = DestinationForm(request.POST if request.method == "POST" else None, instance=stored)
    if form.is_valid():
        stored.site = request.build_absolute_uri(reverse("console")).rstrip("/")
        form.save()
        messages.info(request, f"{stored.name} is saved. Send it a test to be sure.")
        return redirect("alerts")
    return _form_page(request, form, title, remove=pk and reverse("remove-destination", args=[pk]))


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
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    (stored := get_object_or_404(Destination, pk=pk)).delete()
    messages.info(request, f"{stored.name} is removed.")
    return redirect("alerts")
