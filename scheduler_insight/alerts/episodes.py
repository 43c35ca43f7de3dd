"""Opens and closes alerts, and queues their messages. Nothing is written while nothing changes."""

from datetime import datetime, timedelta

from django.db import transaction

from scheduler_insight.clusters.models import Cluster

from .conditions import Condition, conditions
from .deliveries import CLOCK_SLACK
from .models import Alert, Delivery, Destination, Silence, Topic
from .queries import silences_at

# A condition that comes back within this time is the same alert.
CALM = timedelta(minutes=5)
# After a restart every collector looks stale until its first poll is through.
MUST_LAST = {Topic.STALE.value: timedelta(minutes=1)}


def review(cluster: Cluster, now: datetime) -> None:
    alerts, current = list(cluster.alerts.filter(closed_at=None)), list(conditions(cluster, now))
    _follow_clock(alerts, now)
    _follow_regrouping(alerts, current)
    standing = {(alert.topic, alert.key): alert for alert in alerts}
    new = []
    for condition in current:
        if alert := standing.pop((condition.topic, condition.key), None):
            if alert.clear_since:
                Alert.objects.filter(pk=alert.pk).update(clear_since=None, back_since=now)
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


def _follow_clock(alerts: list[Alert], now: datetime) -> None:
    """After the clock was set back, the waits for an alert to open or to close start again from now."""
    for alert in alerts:
        # Once it is open, `noticed_at` is part of its incident's key.
        times = ("opened_at", "clear_since", "back_since") if alert.opened_at else ("noticed_at",)
        if ahead := {name: now for name in times if (getattr(alert, name) or now) > now + CLOCK_SLACK}:
            Alert.objects.filter(pk=alert.pk).update(**ahead)
            vars(alert).update(ahead)


def _follow_regrouping(alerts: list[Alert], current: list[Condition]) -> None:
    """A saved rule gives a storm another key. Its alert and its silences stay with it."""
    keys = {condition.key for condition in current if condition.topic == Topic.PROBLEM}
    of_problems = [alert for alert in alerts if alert.topic == Topic.PROBLEM]
    if not (without_condition := {alert.path: alert for alert in of_problems if alert.key not in keys}):
        return
    without_alert = keys - {alert.key for alert in of_problems}
    for condition in current:
        if condition.key in without_alert and (alert := without_condition.get(condition.path)):
            with transaction.atomic():
                Silence.objects.filter(cluster=alert.cluster_id, key=alert.key).update(key=condition.key)
                Alert.objects.filter(pk=alert.pk).update(key=condition.key)
            alert.key = condition.key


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
    silences = list(silences_at(None))
    deliveries = [
        Delivery(alert=alert, destination=destination, event=Delivery.Event.OPENED, created_at=now, due_at=now)
        for alert in alerts.select_related("cluster").order_by("pk")
        for destination in destinations
        if (alert.pk, destination.pk) not in queued
        and destination.wants(alert)
        and not any(silence.covers(alert) for silence in silences)
    ]
    Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)
