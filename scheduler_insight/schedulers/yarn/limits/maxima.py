"""The maximum of a Capacity Scheduler queue and of its ancestors."""

from collections.abc import Iterator

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import NOTHING
from scheduler_insight.domain.snapshot import Application, Request
from scheduler_insight.schedulers.yarn import names

from . import queue_settings, shares
from .calculator import Calculator
from .cluster import HELD, YarnCluster
from .common import measured
from .limit import Limit


def maxima(calc: Calculator, cluster: YarnCluster, app: Application, request: Request) -> Iterator[Limit]:
    """From the top down, and only where a queue allows less than its parent does."""
    partition = request.partition
    *below_root, root = cluster.lineage(app.queue)
    above = shares.maximum(cluster, root, partition)
    if not above:
        # No queue has a capacity on the partition, which is best said of the application's own.
        above, below_root = cluster.total(partition), below_root[:1]
    for path in reversed(below_root):
        cap = resources.only(shares.maximum(cluster, path, partition), calc.counted)
        if not resources.fits(resources.only(above, calc.counted), cap):
            yield measured(
                cluster,
                Cause.QUEUE_LIMIT,
                Account(HELD, path, "", partition),
                cap,
                request.size,
                title="Queue maximum",
                setting=queue_settings.key(cluster, path, names.MAXIMUM_SHARE, partition),
                less=cluster.reserved.get(app.id, {}).get(partition, NOTHING),
            )
        above = cap
