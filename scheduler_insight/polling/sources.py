from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec

from scheduler_insight.history.models import Cluster
from scheduler_insight.sources.base import Source
from scheduler_insight.sources.http import HttpOptions, HttpSource


@contextmanager
def source_of(cluster: Cluster) -> Iterator[Source]:
    with closing(HttpSource(cluster.urls, msgspec.convert(cluster.options, HttpOptions))) as source:
        yield source
