"""Which clusters are due. It is kept in the database, so the embedded loop and Celery workers share it."""

import logging
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from scheduler_insight.history.models import Cluster

from .poll import poll_now

log = logging.getLogger(__name__)

# How long a cluster is left alone after its poller died. The lease only saves work: `poll` keeps writes in order.
LEASE = timedelta(minutes=2)


def due() -> QuerySet[Cluster]:
    now = timezone.now()
    free = Q(leased_until=None) | Q(leased_until__lt=now)
    return Cluster.objects.filter(free, paused=False, recording=False, next_poll_at__lte=now)


def poll_if_due(pk: int) -> None:
    """Safe to call any number of times from anywhere: one caller wins the lease, and the others do nothing."""
    began = timezone.now()
    if not due().filter(pk=pk).update(leased_until=began + LEASE) or not (
        cluster := Cluster.objects.filter(pk=pk).first()
    ):
        return
    try:
        earlier = cluster.error
        result = poll_now(cluster)
        if result and result.error != earlier:
            log.warning("%s: %s", cluster.name, result.error or "Polls succeed again.")
    finally:
        mine = Cluster.objects.filter(pk=pk, leased_until=began + LEASE)
        mine.update(leased_until=None, next_poll_at=began + timedelta(seconds=cluster.interval_s))
