"""Alerts and silences as they stood at a moment, which is None for the present."""

from datetime import datetime

from django.db.models import Prefetch, Q, QuerySet
from django.utils import timezone

from .models import Alert, Delivery, Silence


def alerts_at(at: datetime | None) -> QuerySet[Alert]:
    deliveries = Delivery.objects.select_related("destination").order_by("pk")
    rows = Alert.objects.filter(opened_at__isnull=False).select_related("cluster")
    if at:
        rows, deliveries = rows.filter(opened_at__lte=at), deliveries.filter(created_at__lte=at)
    return rows.prefetch_related(Prefetch("deliveries", deliveries))


def open_at(at: datetime | None) -> Q:
    return Q(closed_at=None) | Q(closed_at__gt=at) if at else Q(closed_at=None)


def silences_at(at: datetime | None) -> QuerySet[Silence]:
    at = at or timezone.now()
    return Silence.objects.filter(started_at__lte=at, until__gt=at).select_related("cluster")


def undelivered() -> QuerySet[Delivery]:
    """Of alerts: those that are being retried, and those that were given up."""
    return Delivery.objects.exclude(error="").exclude(alert=None)


def end(silence: Silence) -> None:
    now = timezone.now()
    Silence.objects.filter(pk=silence.pk, until__gt=now).update(until=now)
