"""Sends what is due. A message goes once, unless its answer is lost on the way back: then it goes again."""

import logging
import time
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from . import services
from .messages import message_of
from .models import Delivery, Destination

log = logging.getLogger(__name__)

FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=30), timedelta(minutes=30)
MOST_ATTEMPTS = 12
# A sender that dies leaves its claim for this long.
CLAIM = timedelta(minutes=2)
ROUND_S = 15
MOST_IN_A_ROUND = 200


def deliver_due(now: datetime) -> None:
    """A destination that fails is left alone for the rest of the round, so that it holds up no other."""
    opening = Delivery.objects.filter(alert=OuterRef("alert"), destination=OuterRef("destination"), event="opened")
    due = Delivery.objects.filter(due_at__lte=now).exclude(
        Exists(opening.filter(status=Delivery.Status.PENDING)), event=Delivery.Event.CLOSED
    )
    deadline, failing = time.monotonic() + ROUND_S, set[int]()
    for delivery in due.select_related("destination", "alert__cluster").order_by("attempts", "pk")[:MOST_IN_A_ROUND]:
        if time.monotonic() > deadline:
            return
        if delivery.destination_id not in failing and _claim(delivery, now):
            _attempt(delivery, now, retries=delivery.attempts < MOST_ATTEMPTS)
            failing |= {delivery.destination_id} if delivery.error else set()


def send_test(destination: Destination) -> Delivery:
    now = timezone.now()
    delivery = destination.deliveries.create(event=Delivery.Event.TEST, created_at=now, attempts=1)
    _attempt(delivery, now, retries=False)
    return delivery


def retry(delivery: Delivery) -> None:
    """At the next round. One that is being sent keeps its claim."""
    waiting = Delivery.objects.filter(pk=delivery.pk).exclude(status=Delivery.Status.SENT).exclude(error="")
    waiting.update(status=Delivery.Status.PENDING, due_at=timezone.now())


def _claim(delivery: Delivery, now: datetime) -> bool:
    unclaimed = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts, due_at__lte=now)
    delivery.attempts += 1
    return bool(unclaimed.update(attempts=delivery.attempts, due_at=now + CLAIM, error=""))


def _attempt(delivery: Delivery, now: datetime, *, retries: bool) -> None:
    try:
        delivery.error = services.send(delivery.destination.url, *message_of(delivery))
    except Exception as error:
        # Its text may quote the address.
        log.error("Sending to %s failed with %s", delivery.destination, type(error).__name__)
        delivery.error = f"Sending failed with {type(error).__name__}."
    delivery.tried_at, delivery.due_at = now, None
    if not delivery.error:
        delivery.status = Delivery.Status.SENT
    elif retries:
        delivery.due_at = now + min(FIRST_RETRY * 2 ** (delivery.attempts - 1), LONGEST_RETRY)
    else:
        delivery.status = Delivery.Status.FAILED
    # Its destination may have been removed meanwhile.
    outcome = {name: getattr(delivery, name) for name in ("error", "tried_at", "due_at", "status")}
    Delivery.objects.filter(pk=delivery.pk).update(**outcome)
