"""When each cluster is polled. It is kept in the database, so the embedded loop and Celery workers share it."""

import logging
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from scheduler_insight.history.models import Cluster

from . import leases
from .clock import shared_now
from .outages import is_outage
from .poll import poll_now

log = logging.getLogger(__name__)

POLL = "poll:"


def due_clusters(now: datetime) -> QuerySet[Cluster]:
    """The longest overdue first."""
    return Cluster.objects.filter(paused=False, recording=False, next_poll_at__lte=now).order_by("next_poll_at")


def poll_if_due(pk: int) -> None:
    """Safe to call any number of times from anywhere: one caller wins the lease, and the others do nothing."""
    with leases.held(f"{POLL}{pk}") as grip:
        if not grip or not (cluster := due_clusters(shared_now()).filter(pk=pk).first()):
            return
        _poll(cluster, grip)
        with transaction.atomic():
            # In this order, as a poll takes its locks. An edit in the meantime has asked for a poll at once.
            unedited = Cluster.objects.select_for_update().filter(pk=pk, next_poll_at=cluster.next_poll_at)
            if unedited.exists() and grip.fence():
                unedited.update(next_poll_at=grip.taken_at + timedelta(seconds=cluster.interval_s))


def _poll(cluster: Cluster, grip: leases.Grip) -> None:
    earlier = cluster.error
    try:
        result = poll_now(cluster, fence=grip.fence)
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("The poll of %s could not be stored", cluster.name)
        return
    if not result:
        log.warning("%s: another poll has overtaken this one, which is dropped.", cluster.name)
    elif result.error != earlier:
        log.warning("%s: %s", cluster.name, result.error or "Polls succeed again.")
