"""What each node can do for one pending job, by the same tests as its obstacles."""

from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.explain import node_fits as fits
from scheduler_insight.explain.node_fits import Fit, NodeFit, NodeFits

from ..limits.cluster import SlurmCluster
from ..limits.nodes import DUST, Mask, NodeTable, Room
from ..limits.request import Layout
from ..reading.values import CPUS, hosts
from .obstacles import Chance, Kind, Obstacle, chances

NOTES = ("Topology, the sockets that GPUs hang on, oversubscription and preemption are not taken into account.",)
PLANNED = NodeFit(Fit.RESERVED, "Has room, but is kept for a job with higher priority")
BEHIND = NodeFit(Fit.RESERVED, "Has room, but jobs with higher priority come first")


def node_fits(cluster: SlurmCluster, app: Application, is_behind: Callable[[Chance], bool]) -> NodeFits:
    """A node in several of the job's partitions is judged in the one where it comes nearest."""
    named = cluster.request_of(app).partitions
    outside = NodeFit(Fit.RULED_OUT, f"Not in partition {' or '.join(named)}")
    found: dict[str, NodeFit] = {}
    for chance in chances(cluster, app):
        left = cluster.table.of_partition(chance.partition)
        for nodes, fit in _tests(chance, behind=is_behind(chance)):
            for name in cluster.table.named(left & nodes):
                found[name] = min(found.get(name, fit), fit)
            left = left & ~nodes
    return NodeFits({name: found.get(name, outside) for name in cluster.table.names}, NOTES)


def _tests(chance: Chance, *, behind: bool) -> Iterator[tuple[Mask, NodeFit]]:
    """The first that a node is in decides."""
    table, request, cluster = chance.table, chance.request, chance.cluster
    every = np.ones(len(table.names), dtype=bool)
    yield ~chance.members, NodeFit(Fit.RULED_OUT, f"Not in its reservation {request.term('ReservationName')}")
    features = request.term("Features")
    yield ~table.with_features(features), NodeFit(Fit.RULED_OUT, f"Does not match --constraint={features}")
    yield table.mask(hosts(request.term("ExcNodeList"))), NodeFit(Fit.RULED_OUT, "Named in its --exclude")
    yield ~chance.allowed, NodeFit(Fit.RULED_OUT, "Not in its --nodelist")
    yield from ((nodes, fits.too_small(short)) for nodes, short in _lacking(table, chance.layout, table.total))
    yield from ((every, fit) for one in chance.obstacles if (fit := _of_partition(chance, one)))
    yield ~cluster.up, fits.OUT_OF_SERVICE
    if chance.layout.exclusive:
        yield cluster.room[CPUS] + DUST < table.total[CPUS], NodeFit(Fit.FULL, "In use, and the job needs whole nodes")
    yield from ((nodes, fits.too_full(short)) for nodes, short in _lacking(table, chance.layout, cluster.room))

    unreserved, room = chance.unreserved
    usable = unreserved & _serving(table, chance.layout, room)
    for one in chance.reserved:
        yield one.nodes & ~usable, NodeFit(Fit.RESERVED, f"Has room, but the job would run into reservation {one.name}")
    planned = np.logical_or.reduce([~every, *(plan.nodes for plan in chance.plans_ahead())])
    yield planned, PLANNED
    if not chance.allocate(planned):
        yield every, fits.TOO_FEW
    yield from ((every, _of_job(one)) for one in chance.apart_from_nodes)
    if behind:
        yield every, BEHIND
    if chance.layout.min_nodes == 1 and not chance.layout.required:
        yield _serving(table, chance.layout._replace(max_nodes=1), room), fits.HAS_ROOM
    yield every, fits.HAS_ROOM if chance.layout.max_nodes == 1 else fits.HAS_ROOM_WITH_OTHERS


def _of_partition(chance: Chance, obstacle: Obstacle) -> NodeFit | None:
    """What closes all its nodes to the job."""
    if obstacle.kind == Kind.PARTITION_CLOSED:
        return NodeFit(Fit.DOWN, f"Partition {chance.partition} is not up")
    if obstacle.kind == Kind.NOT_ALLOWED:
        return NodeFit(Fit.RULED_OUT, f"{obstacle.setting} of partition {chance.partition} keeps the job out")
    if obstacle.cause == Cause.NEVER_FITS and obstacle.cap:
        what = (
            "licences than exist" if obstacle.kind == Kind.LICENCE else f"than {obstacle.cap.setting.attribute} allows"
        )
        return NodeFit(Fit.RULED_OUT, f"The job asks for more {what}")
    return None


def _of_job(obstacle: Obstacle) -> NodeFit:
    if not obstacle.cap:
        words = {
            Kind.DEPENDENCY: "the job waits for a dependency",
            Kind.START_TIME: "the job's begin time has not come",
            Kind.OWN_RESERVATION: "the job's reservation has not begun",
        }
        return fits.limited(words.get(obstacle.kind, "the job is held"))
    if obstacle.kind == Kind.LICENCE:
        return fits.limited(f"too few {obstacle.cap.resource} licences are free")
    return fits.limited(f"the job would pass the limit {obstacle.cap.setting.attribute}")


def _serving(table: NodeTable, layout: Layout, room: Room) -> Mask:
    """Those with room for the least that the job puts on one node, which is all of it if it may not spread."""
    usable = table.usable_cpus(layout, room, np.ones(len(table.names), dtype=bool))
    if layout.max_nodes > 1:
        return usable > 0
    enough = usable >= layout.cpus
    for name, amount in layout.per_job:
        enough &= room.get(name, table.none) + DUST >= amount
    return enough


def _lacking(table: NodeTable, layout: Layout, room: Room) -> Iterator[tuple[Mask, list[str]]]:
    """The nodes that do not serve, by the resources that are short there. Each resource is tested by itself."""
    plain = layout._replace(per_node=(), per_task=(), per_job=())
    cpus_only = plain._replace(memory_per_node=0, memory_per_cpu=0)
    any_cpus = {**room, CPUS: table.none + 2**40}
    uncapped = cpus_only._replace(max_cpus_per_node=np.inf)
    short = {
        CPUS: ~_serving(table, cpus_only, room),
        MEMORY: ~_serving(table, plain._replace(max_cpus_per_node=np.inf), any_cpus),
    }
    for name in dict((*layout.per_node, *layout.per_task, *layout.per_job)):
        per_node, per_task, per_job = (
            tuple(one for one in amounts if one[0] == name)
            for amounts in (layout.per_node, layout.per_task, layout.per_job)
        )
        alone = uncapped._replace(per_node=per_node, per_task=per_task, per_job=per_job)
        short[name] = ~_serving(table, alone, any_cpus)
    failing, columns = ~_serving(table, layout, room), np.array(list(short.values())).T
    for row in set(map(tuple, columns[failing].tolist())):
        yield failing & (columns == row).all(axis=1), list(compress(short, row))
