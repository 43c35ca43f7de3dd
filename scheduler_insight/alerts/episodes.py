"""Opens and closes alerts, and queues their messages. Nothing is written while nothing changes."""

from datetime import datetime, timedelta

from django.db import transaction

from scheduler_insight.history.models import Cluster

from .conditions import conditions
from .models import Alert, Delivery, Destination, Silence, Topic

# A condition that comes back within this time is the same alert.
CALM = timedelta(minutes=5)
# After a restart every collector looks stale until its first poll is through.
MUST_LAST = {Topic.STALE.value: timedelta(minutes=1)}


def review(cluster: Cluster, now: datetime) -> None:
    standing = {(alert.topic, alert.key): alert for alert in cluster.alerts.filter(closed_at=None)}
    new = []
    for condition in conditions(cluster, now):
        if alert := standing.pop((condition.topic, condition.key), None):
            if alert.clear_since:
                Alert.objects.filter(pk=alert.pk).update(clear_since=None)
            if not alert.opened_at and now - alert.noticed_at >= MUST_LAST[alert.topic]:
                Alert.objects.filter(pk=alert.pk, opened_at=None).update(opened_at=now, **condition.words._asdict())
        elif condition.grave:
            times = {"noticed_at": now, "opened_at": None if condition.topic in MUST_LAST else now}
            new.append(
                Alert(cluster=cluster, topic=condition.topic, key=condition.key, **times, **condition.words._asdict())
            )
    Alert.objects.bulk_create(new, ignore_conflicts=True)
    for alert in standing.values():
        if not alert.opened_at:
            alert.delete()
        elif not alert.clear_since:
            Alert.objects.filter(pk=alert.pk).update(clear_since=now)
        elif now - alert.clear_since >= CALM:
            _close(alert, now)


@transaction.atomic
def _close(alert: Alert, now: datetime) -> None:
    """Whoever was told that it opened is told that it closed, silence or not."""
    if Alert.objects.filter(pk=alert.pk, closed_at=None).update(closed_at=now):
        told = alert.deliveries.exclude(status=Delivery.Status.FAILED).values_list("destination", flat=True)
        Delivery.objects.bulk_create(
            Delivery(alert=alert, destination_id=pk, event=Delivery.Event.CLOSED, created_at=now, due_at=now)
            for pk in told
        )


def announce(now: datetime) -> None:
    """An alert that outlasts a silence is sent then, and a new destination hears of those that are open."""
    if not (destinations := list(Destination.objects.all())):
        return
    alerts = Alert.objects.filter(closed_at=None, clear_since=None, opened_at__isnull=False)
    queued = set(Delivery.objects.filter(alert__in=alerts).values_list("alert", "destination"))
    silences = list(Silence.objects.filter(until__gt=now))
    deliveries = [
        Delivery(alert=alert, destination=destination, event=Delivery.Event.OPENED, created_at=now, due_at=now)
        for alert in alerts.select_related("cluster").order_by("pk")
        for destination in destinations
        if (alert.pk, destination.pk) not in queued
        and destination.wants(alert)
        and not any(silence.covers(alert) for silence in silences)
    ]
    Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)
