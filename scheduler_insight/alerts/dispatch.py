import logging

from django.db import IntegrityError, InterfaceError, OperationalError
from django.utils import timezone

from scheduler_insight.clusters.models import Cluster

from .deliveries import deliver_due
from .episodes import announce, review

log = logging.getLogger(__name__)


def dispatch() -> None:
    """Opens, closes and delivers what is due. Safe to call at any time, from several processes."""
    now = timezone.now()
    for cluster in Cluster.objects.all():
        try:
            review(cluster, now)
        except (InterfaceError, OperationalError):
            raise
        except Exception:
            log.exception("The alerts of %s could not be reviewed", cluster.name)
    try:
        announce(now)
    except IntegrityError:
        log.warning("A destination or a cluster was removed while its messages were being queued")
    deliver_due(now)
