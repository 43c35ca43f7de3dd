from collections.abc import Iterator
from contextlib import closing, contextmanager

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.sources.base import Source


@contextmanager
def source_of(cluster: Cluster) -> Iterator[Source]:
    with closing(cluster.scheduler.connection.open(cluster.urls, cluster.options)) as source:
        yield source
