"""When each cluster is polled. It is kept in the database, so the embedded loop and Celery workers share it."""

import logging
import time
from datetime import datetime, timedelta

from django.db import transaction

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.storage.outages import is_outage, is_unwritable

from . import leases
from .clock import MAX_SKEW, shared_now
from .poll import NOT_STORED, poll_now

log = logging.getLogger(__name__)

POLL = "poll:"
MAX_REST_S = 300
# /healthz fails until a poll has been stored again.
RETRY_UNSTORED_S = 60


def due_clusters(now: datetime, late_by: timedelta = timedelta()) -> list[Cluster]:
    """The longest overdue first. They have only their names and their schedules loaded."""
    polled = Cluster.objects.filter(paused=False, recording=False).order_by("next_poll_at")
    return [one for one in polled.only("name", "next_poll_at", "interval_s", "rest_s") if _is_due(one, now, late_by)]


def _is_due(cluster: Cluster, now: datetime, late_by: timedelta = timedelta()) -> bool:
    """A time further off than any that is ever planned was set before the clock stepped back."""
    longest_wait = timedelta(seconds=max(cluster.interval_s, cluster.rest_s)) + MAX_SKEW
    return not now - late_by < cluster.next_poll_at <= now + longest_wait


def poll_if_due(pk: int) -> None:
    """Safe to call any number of times from anywhere: one caller wins the lease, and the others do nothing.

    After a poll the scheduler is left alone for as long as that took, so a slow one is not asked without a pause.
    """
    with leases.held(f"{POLL}{pk}") as held:
        cluster = held and Cluster.objects.filter(pk=pk, paused=False, recording=False).first()
        if not held or not cluster or not _is_due(cluster, shared_now()):
            return
        began = time.monotonic()
        _poll(cluster, held)
        rest_s = min(time.monotonic() - began, MAX_REST_S)
        interval_s = min(cluster.interval_s, RETRY_UNSTORED_S) if cluster.error == NOT_STORED else cluster.interval_s
        next_poll_at = max(held.taken_at + timedelta(seconds=interval_s), shared_now() + timedelta(seconds=rest_s))
        with transaction.atomic():
            # In this order, as a poll takes its locks. An edit in the meantime has asked for a poll at once.
            unedited = Cluster.objects.select_for_update().filter(pk=pk, next_poll_at=cluster.next_poll_at)
            if unedited.exists() and held.fence():
                unedited.update(next_poll_at=next_poll_at, rest_s=rest_s)


def _poll(cluster: Cluster, held: leases.HeldLease) -> None:
    earlier = cluster.error
    try:
        result = poll_now(cluster, fence=held.fence)
    except Exception as error:
        if is_unwritable(error):
            held.rest_s = min(cluster.interval_s, RETRY_UNSTORED_S)
        if is_outage(error):
            raise
        log.exception("The poll of %s could not be stored", cluster.name)
        return
    if not result:
        log.warning("%s: another poll has overtaken this one, which is dropped.", cluster.name)
    elif result.error != earlier:
        log.warning("%s: %s", cluster.name, result.error or "Polls succeed again.")
