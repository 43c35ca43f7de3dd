"""What a queue or a node has held over time."""

import math
from datetime import datetime

from msgspec import Struct

from scheduler_insight.domain.resources import Resources
from scheduler_insight.storage.intervals import moment

from .models import Cluster, Name, Node, Queue
from .series import Position, Series


class Usage(Struct, frozen=True, array_like=True, gc=False):
    """It holds until the next one."""

    start: float
    # By measure: "used", "pending", "guaranteed" or "maximum".
    amounts: dict[str, Resources]

    @property
    def end(self) -> None:
        return None

    @property
    def at(self) -> datetime:
        return moment(self.start)


USAGE: dict[type[Queue | Node], Series[Usage]] = {
    Queue: Series(Name.Of.QUEUE_USAGE, Usage),
    Node: Series(Name.Of.NODE_USAGE, Usage),
}


def usage_during(cluster: Cluster, place: Queue | Node, start: datetime, end: datetime) -> list[Usage]:
    """In order, beginning with the one that held at the start."""
    series, first = USAGE[type(place)], start.timestamp()
    found = {usage.start: usage for usage in series.in_force(cluster, first, [str(place)]).values()}
    found |= {usage.start: usage for _, usage in series.between(cluster, first, end.timestamp(), [str(place)])}
    return [found[at] for at in sorted(found)]


def latest_usage(cluster: Cluster, place: Queue | Node, below: Position, count: int) -> list[Usage]:
    return [usage for _, usage in USAGE[type(place)].latest(cluster, -math.inf, below, count, [str(place)])]
