"""All nodes of a cluster at once, with what a map is coloured by."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache

import msgspec
from django.db.models import Count, TextField
from django.db.models.functions import Cast
from msgspec import Struct

from scheduler_insight.clusters.queries import nodes_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.resources import COMMON_RESOURCES, GPUS, MEMORY, Resources
from scheduler_insight.jobs.masking import Own
from scheduler_insight.problems.models import Failure
from scheduler_insight.problems.queries import open_since
from scheduler_insight.shares.models import Book

FAILURES_WITHIN = timedelta(days=1)
# A resource is used up below this part of the node, unless that still is a whole CPU or a gigabyte.
USED_UP = 0.05
# Less than this part of the node is no waste worth showing, unless it is a GPU.
WORTH_SHOWING = 0.25
PLAIN = ("scheduler_id", "host", "rack", "partition", "up", "state", "health", "load", "containers")
IN_JSON = ("queues", "total", "used")


class NodeRow(Struct, gc=False):
    """A `clusters.models.Node` that is quicker to make. Rows share their lists and mappings."""

    scheduler_id: str
    host: str
    rack: str
    partition: str
    up: bool
    state: str
    health: str
    load: float
    containers: int | None
    queues: list[str]
    total: Resources
    used: Resources


def node_rows(state: ClusterState) -> list[NodeRow]:
    if state.at:
        return [NodeRow(*(getattr(node, name) for name in (*PLAIN, *IN_JSON))) for node in nodes_of(state)]
    # Most nodes are alike, so each text is decoded once.
    decode = cache(msgspec.json.decode)
    rows = state.cluster.nodes.values_list(*PLAIN, *(Cast(name, TextField()) for name in IN_JSON))
    return [NodeRow(*row[: len(PLAIN)], *map(decode, row[len(PLAIN) :])) for row in rows]


def scheduled_resources(state: ClusterState, sizes: Sequence[Resources]) -> list[str]:
    """Those of the nodes that the scheduler goes by. YARN, for one, may list vcores and ignore them."""
    counted = Book.objects.filter(cluster=state.cluster).values_list("counted", flat=True).first()
    names = {name for size in sizes for name, amount in size.items() if amount > 0 and (not counted or name in counted)}
    leading = state.cluster.scheduler.terms.leading_resource
    return sorted(names, key=lambda name: (name != leading, name not in COMMON_RESOURCES, name != GPUS, name))


def stranded(total: Resources, used: Resources, names: Sequence[str]) -> tuple[Resources, list[str]]:
    """What is free and of no use, and the resources that every job needs and that are used up."""
    free = {name: total[name] - used.get(name, 0) for name in names if total.get(name)}
    # One that is given out beyond the node's size is evidently no limit.
    used_up = [
        name
        for name, left in free.items()
        if name in COMMON_RESOURCES and 0 <= left < min(USED_UP * total[name], 1024 if name == MEMORY else 1)
    ]

    def is_wasted(name: str) -> bool:
        if name == GPUS:
            return free[name] >= 1
        # Where the jobs on a node hold none of its memory, memory is not being counted.
        return name in COMMON_RESOURCES and bool(used.get(name)) and free[name] >= WORTH_SHOWING * total[name]

    return {name: free[name] for name in free if used_up and is_wasted(name)}, used_up


def failures_by_node(state: ClusterState, own: Own) -> dict[str, int]:
    """The runs that failed within `FAILURES_WITHIN`, of the jobs that the reader may see."""
    since = state.now - FAILURES_WITHIN
    # By their problems, as no index has the time first.
    rows = Failure.objects.filter(problem__in=open_since(state.cluster, since), at__gt=since).exclude(node="")
    if at := state.at:
        rows = rows.filter(seen_at__lte=at).exclude(reread_at__gt=at).exclude(replaced_at__lte=at)
    else:
        rows = rows.filter(replaced_at=None)
    if own is not None:
        rows = rows.filter(user__in=own)
    return dict(rows.values_list("node").annotate(Count("pk")).order_by())
