"""Sends what is due. A message goes once, unless its answer is lost on the way back: then it goes again."""

import logging
import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from . import services
from .incidents import CannotClose
from .messages import message_of
from .models import Alert, Delivery, Destination
from .queries import silences_at

log = logging.getLogger(__name__)

FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=30), timedelta(minutes=30)
MAX_ATTEMPTS = 12
# A sender that dies leaves its claim for this long.
CLAIM = timedelta(minutes=2)
# Senders' clocks may differ by this much. A time further ahead was stored before the clock was set back.
CLOCK_SLACK = timedelta(minutes=1)
ROUND_S = 15
MAX_IN_A_ROUND = 200
PENDING, OPENED, CLOSED = Delivery.Status.PENDING, Delivery.Event.OPENED, Delivery.Event.CLOSED


def deliver_due(now: datetime) -> None:
    """A destination that fails is left alone for the rest of the round, so that it holds up no other."""
    opening = Delivery.objects.filter(alert=OuterRef("alert"), destination=OuterRef("destination"), event=OPENED)
    due = (
        Delivery.objects.filter(_due(now))
        .exclude(Exists(opening.filter(status=PENDING)), event=CLOSED)
        .exclude(pk__in=_hold_back_silenced(now))
    )
    deadline, failing = time.monotonic() + ROUND_S, set[int]()
    for delivery in due.select_related("destination", "alert__cluster").order_by("attempts", "pk")[:MAX_IN_A_ROUND]:
        if time.monotonic() > deadline:
            return
        if delivery.destination_id not in failing and _claim(delivery, now):
            _attempt(delivery, now, retries=delivery.attempts < MAX_ATTEMPTS)
            failing |= {delivery.destination_id} if delivery.undelivered else set()


def send_test(destination: Destination) -> Delivery:
    now = timezone.now()
    delivery = destination.deliveries.create(event=Delivery.Event.TEST, created_at=now, attempts=1)
    _attempt(delivery, now, retries=False)
    return delivery


@transaction.atomic
def retry(delivery: Delivery) -> None:
    """At the next round. One that is being sent keeps its claim."""
    waiting = Delivery.objects.filter(pk=delivery.pk, status__in=(PENDING, Delivery.Status.FAILED)).exclude(error="")
    if current := waiting.select_for_update().first():
        current.status, current.due_at = PENDING, timezone.now()
        _store(current, current.due_at)


def _due(now: datetime) -> Q:
    ahead = now + CLOCK_SLACK
    set_back = (
        Q(attempts=0)
        | Q(error="", due_at__gt=ahead + CLAIM)
        | (~Q(error="") & (Q(tried_at__gt=ahead) | Q(due_at__gt=ahead + LONGEST_RETRY)))
    )
    return Q(due_at__isnull=False) & (Q(due_at__lte=now) | set_back)


def _hold_back_silenced(now: datetime) -> list[int]:
    """Gives the opening messages that a silence covers. If their alert has closed, neither message is sent."""
    if not (silences := list(silences_at(None))):
        return []
    held = []
    for delivery in Delivery.objects.filter(_due(now), event=OPENED).select_related("alert"):
        if not delivery.alert or not any(silence.covers(delivery.alert) for silence in silences):
            continue
        held.append(delivery.pk)
        if delivery.alert.closed_at:
            with transaction.atomic():
                for each in delivery.alert.deliveries.filter(destination=delivery.destination_id, status=PENDING):
                    each.status, each.error = Delivery.Status.SKIPPED, "The alert closed during a silence."
                    each.tried_at, each.due_at = now, None
                    _store(each, now)
    return held


def _claim(delivery: Delivery, now: datetime) -> bool:
    unclaimed = Delivery.objects.filter(_due(now), pk=delivery.pk, attempts=delivery.attempts)
    delivery.attempts += 1
    return bool(unclaimed.update(attempts=delivery.attempts, due_at=now + CLAIM, error=""))


def _attempt(delivery: Delivery, now: datetime, *, retries: bool) -> None:
    delivery.status, delivery.tried_at, delivery.due_at = Delivery.Status.SENT, now, None
    if delivery.event == CLOSED:
        opening = Delivery.objects.filter(alert=delivery.alert, destination=delivery.destination, event=OPENED)
        delivery.incident_ids = opening.values_list("incident_ids", flat=True).first() or {}
    try:
        delivery.error = services.send(delivery.destination.url, message_of(delivery), delivery.incident_ids)
    except CannotClose as reason:
        delivery.status, delivery.error = Delivery.Status.SKIPPED, str(reason)
    except Exception as error:
        # Its text may quote the address.
        log.error("Sending to %s failed with %s", delivery.destination, type(error).__name__)
        delivery.error = f"Sending failed with {type(error).__name__}."
    if delivery.undelivered and retries:
        delivery.status = PENDING
        delivery.due_at = now + min(FIRST_RETRY * 2 ** (delivery.attempts - 1), LONGEST_RETRY)
    elif delivery.undelivered:
        delivery.status = Delivery.Status.FAILED
    with transaction.atomic():
        if _store(delivery, now) and delivery.event == OPENED and not delivery.error:
            _follow_with_close(delivery, now)


def _follow_with_close(opening: Delivery, now: datetime) -> None:
    """A message that was given up can be sent by hand after its alert has closed, and must not leave it open there."""
    if alert := Alert.objects.filter(pk=opening.alert_id or 0, closed_at__isnull=False).first():
        times = {"created_at": now, "due_at": now}
        alert.deliveries.get_or_create(destination=opening.destination, event=CLOSED, defaults=times)


def _store(delivery: Delivery, now: datetime) -> bool:
    """False if its destination has been removed meanwhile."""
    delivery.remember(now)
    names = ("error", "tried_at", "due_at", "status", "states", "incident_ids")
    return bool(Delivery.objects.filter(pk=delivery.pk).update(**{name: getattr(delivery, name) for name in names}))
