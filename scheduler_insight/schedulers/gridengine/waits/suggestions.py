"""For the search for a fix: what to try next for a request that fits no instance, the most promising first."""

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.explain.plans import Adjustment

from ..limits.instances import Consumption, Exclusion, Obstacle, QueueInstance, Scope, by_node
from .candidates import LASTING_EXCLUSIONS, Candidates
from .obstacles import booked
from .reservations import ahead_of, room_from

MAX_NODES = 8


def adjustments(candidates: Candidates) -> list[Adjustment]:
    """A queue that is closed to the request is not opened to it while others would serve."""
    instances, policy = _nearest(candidates, list(candidates.requirements.instances)), candidates.policy
    allowed = set(candidates.without(Cause.PLACEMENT, *LASTING_EXCLUSIONS))
    fitting = candidates.fits([instance for instance in instances if instance in allowed], candidates.cap)
    near = [instance for instance in instances if instance in allowed] if fitting else instances
    found = policy.remedies(
        candidates.cluster,
        candidates.app,
        [*map(Obstacle, candidates.job_exclusions), *_obstacles(candidates, near), *_booked(candidates)],
    )
    others = [
        Obstacle(exclusion, instance)
        for instance in instances
        if fitting and instance not in allowed
        for exclusion in instance.exclusions
    ]
    titles = {remedy.title for remedy in found}
    return [
        *found,
        *(
            r
            for r in policy.remedies(candidates.cluster, candidates.app, others)
            if r.of_request and r.title not in titles
        ),
    ]


def holders(candidates: Candidates) -> list[str]:
    found = [id_ for job_exclusion in candidates.job_exclusions for id_ in job_exclusion.holders]
    instances = [instance for instance in candidates.requirements.instances if not instance.exclusions]
    found += [
        id_ for obstacle in _booked(candidates) if isinstance(obstacle.what, Exclusion) for id_ in obstacle.what.holders
    ]
    room = (
        room_from(candidates, 0, ahead_of(candidates))
        if candidates.fits(instances, candidates.free)
        else candidates.free
    )
    if candidates.fits(instances, room) or not candidates.fits(instances, candidates.cap):
        return found
    nodes = by_node(_nearest(candidates, candidates.roomy(instances, candidates.cap)))
    # A request that spreads is helped by an ending anywhere.
    for group in (
        nodes[:MAX_NODES] if candidates.requirements.per_node else [[instance for node in nodes for instance in node]]
    ):
        relief: dict[str, float] = {}
        for obstacle in candidates.short(group, room):
            consumption = obstacle.what
            assert isinstance(consumption, Consumption)
            for id_, held in candidates.cluster.holders(Account(consumption.pool.key)).items():
                relief[id_] = relief.get(id_, 0) + min(
                    held.get(consumption.pool.unit, 0) / candidates.need(consumption), 1
                )
        found += sorted(relief, key=lambda id_: (-relief[id_], len(id_), id_))
    return list(dict.fromkeys(found))


def _obstacles(candidates: Candidates, instances: list[QueueInstance]) -> list[Obstacle]:
    if candidates.fits([instance for instance in instances if not instance.exclusions], candidates.free):
        return []
    best = {instance for node in by_node(instances)[:MAX_NODES] for instance in node}
    obstacles = [
        obstacle
        for instance in instances
        for obstacle in (
            *(Obstacle(exclusion, instance) for exclusion in instance.exclusions),
            *candidates.short([instance] * (instance in best), candidates.free),
        )
    ]
    return [
        *obstacles,
        *(candidates.too_few_nodes(instances[:1]) if isinstance(candidates.requirements.per_node, int) else ()),
    ]


def _booked(candidates: Candidates) -> list[Obstacle]:
    found = (
        booked(candidates)
        if candidates.fits(
            [instance for instance in candidates.requirements.instances if not instance.exclusions], candidates.free
        )
        else None
    )
    return list(found.obstacles) if found else []


def _nearest(candidates: Candidates, instances: list[QueueInstance]) -> list[QueueInstance]:
    def distance(instance: QueueInstance) -> tuple[float, ...]:
        local = [
            consumption
            for consumption in instance.consumptions
            if consumption.pool.scope != Scope.CLUSTER or consumption.pool.cause
        ]
        missing = [
            1 - candidates.free(consumption.pool) / candidates.need_on_a_node(consumption) for consumption in local
        ]
        lasting = sum(exclusion.cause in (Cause.PLACEMENT, *LASTING_EXCLUSIONS) for exclusion in instance.exclusions)
        too_small = sum(
            candidates.cap(consumption.pool) < candidates.need_on_a_node(consumption) for consumption in local
        )
        absent = sum(not candidates.cap(consumption.pool) for consumption in local)
        return absent, lasting + too_small, len(instance.exclusions) + sum(part for part in missing if part > 0)

    return sorted(instances, key=distance)
