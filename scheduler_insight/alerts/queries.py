"""Alerts, their messages and silences as they stood at a moment, which is None for the present."""

from datetime import datetime

from django.db.models import F, Prefetch, Q, QuerySet
from django.db.models.functions import Least
from django.utils import timezone

from .models import Alert, Delivery, Destination, Silence


def alerts_at(at: datetime | None) -> QuerySet[Alert]:
    """The rows, and their deliveries, still hold today's values: show each through its `as_of`."""
    rows = Alert.objects.filter(opened_at__isnull=False).select_related("cluster")
    rows = rows.filter(opened_at__lte=at) if at else rows
    return rows.prefetch_related(Prefetch("deliveries", deliveries_at(at).order_by("pk")))


def open_at(at: datetime | None) -> Q:
    return Q(closed_at=None) | Q(closed_at__gt=at) if at else Q(closed_at=None)


def deliveries_at(at: datetime | None) -> QuerySet[Delivery]:
    rows = Delivery.objects.select_related("destination")
    return rows.filter(created_at__lte=at) if at else rows


def with_status(rows: QuerySet[Delivery], status: str, at: datetime | None) -> QuerySet[Delivery]:
    if not at:
        return rows.filter(status=status)
    then = [row.pk for row in rows.filter(_changed_since(at)) if row.as_of(at).status == status]
    return rows.filter(Q(pk__in=then) | (Q(status=status) & ~_changed_since(at)))


def undelivered(at: datetime | None = None, *, open_only: bool = False) -> QuerySet[Delivery]:
    """Of alerts: those that are being retried, and those that were given up."""
    rows = deliveries_at(at).exclude(alert=None)
    if open_only:
        rows = rows.filter(alert__in=Alert.objects.filter(open_at(at)))
    failing = ~Q(error="") & ~Q(status=Delivery.Status.SKIPPED)
    if not at:
        return rows.filter(failing)
    then = [row.pk for row in rows.filter(_changed_since(at)) if row.as_of(at).undelivered]
    return rows.filter(Q(pk__in=then) | (failing & ~_changed_since(at)))


def _changed_since(at: datetime) -> Q:
    return Q(tried_at__gt=at) | Q(status=Delivery.Status.PENDING)


def destinations_at(at: datetime | None) -> QuerySet[Destination]:
    rows = Destination.objects.select_related("cluster")
    return rows.exclude(created_at__gt=at) if at else rows


def silences_at(at: datetime | None) -> QuerySet[Silence]:
    """The present takes in one that starts later, as it does once the clock has been set back."""
    rows = Silence.objects.select_related("cluster")
    return rows.filter(started_at__lte=at, until__gt=at) if at else rows.filter(_in_force(timezone.now()))


def _in_force(now: datetime) -> Q:
    return Q(until__gt=now, planned_until=None)


def end(silence: Silence) -> None:
    now = timezone.now()
    ending = {"planned_until": F("until"), "until": now, "started_at": Least("started_at", now)}
    Silence.objects.filter(_in_force(now), pk=silence.pk).update(**ending)
