"""Narrows one request's queue instances: asked for, allowed, large enough, in service, under its caps, free now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import COMMON_RESOURCES, SLOTS
from scheduler_insight.domain.verdict import FunnelStep

from ..limits.instances import BOOKED, SLACK, Consumption, Exclusion, Obstacle, Pool, QueueInstance, Room, Scope
from .candidates import LASTING_EXCLUSIONS, Candidates, only
from .reservations import ahead_of, room_from

# In the order that the scheduler tests them.
CAPS = (Cause.APP_COUNT_LIMIT, Cause.USER_LIMIT, Cause.QUEUE_LIMIT, Cause.PLACEMENT)


@dataclass(frozen=True, eq=False)
class ObstacleGroup:
    """Obstacles of one kind, with the queue instances that they rule out."""

    cause: Cause
    candidates: Candidates
    obstacles: Sequence[Obstacle] = ()
    instances: Sequence[QueueInstance] = ()
    # False where it only narrows the choice, and something else decides.
    decisive: bool = True

    @cached_property
    def exclusions(self) -> list[Exclusion]:
        return [obstacle.what for obstacle in self.obstacles if isinstance(obstacle.what, Exclusion)]

    @cached_property
    def consumptions(self) -> list[Consumption]:
        return [obstacle.what for obstacle in self.obstacles if isinstance(obstacle.what, Consumption)]

    @cached_property
    def shared_consumptions(self) -> list[Consumption]:
        """Those on a cap, or on what the whole cluster shares."""
        return [
            consumption
            for consumption in self.consumptions
            if consumption.pool.cause or consumption.pool.scope == Scope.CLUSTER
        ]

    @cached_property
    def samples(self) -> list[QueueInstance]:
        """One queue instance of each queue."""
        return list(
            {
                instance.queue: instance
                for instance in self.instances or [one.instance for one in self.obstacles if one.instance]
            }.values()
        )


def obstacle_groups(candidates: Candidates) -> list[ObstacleGroup]:
    """What waiting cannot cure comes first."""
    job_exclusions = [
        ObstacleGroup(job_exclusion.cause, candidates, [Obstacle(job_exclusion)])
        for job_exclusion in candidates.job_exclusions
    ]
    hopeless = [found for found in job_exclusions if found.cause != Cause.HELD]
    held = [found for found in job_exclusions if found.cause == Cause.HELD and not found.exclusions[0].lifts_by_itself]
    waiting = [found for found in job_exclusions if found.exclusions[0].lifts_by_itself]
    if hopeless:
        return [*hopeless, *held, *waiting]
    never, unavailable, contention = candidates.remembered(_among_instances)
    return [*never, *held, *unavailable, *waiting, *contention]


def _among_instances(candidates: Candidates) -> tuple[list[ObstacleGroup], list[ObstacleGroup], list[ObstacleGroup]]:
    allowed = candidates.without(Cause.PLACEMENT, *LASTING_EXCLUSIONS)
    if not candidates.fits(allowed, candidates.cap):
        return _never(candidates, allowed), [], []
    up = candidates.without(Cause.PLACEMENT, Cause.NODE_UNAVAILABLE, *LASTING_EXCLUSIONS)
    down = (
        _exclusions(candidates.roomy(allowed, candidates.cap), Cause.NODE_UNAVAILABLE) if len(up) < len(allowed) else []
    )
    if not candidates.fits(up, candidates.cap):
        return [], [ObstacleGroup(Cause.NODE_UNAVAILABLE, candidates, down, up)], _contention(candidates, allowed)
    found = _contention(candidates, up)
    if found and down and candidates.fits(allowed, candidates.free):
        found.append(ObstacleGroup(Cause.NODE_UNAVAILABLE, candidates, down, up, decisive=False))
    return [], [], found


def booked(candidates: Candidates) -> ObstacleGroup | None:
    """For a request that nothing else stops."""
    if not (bookings := ahead_of(candidates)):
        return None
    instances = [instance for instance in candidates.requirements.instances if not instance.exclusions]
    if candidates.fits(instances, room := room_from(candidates, 0, bookings)):
        return None
    short = {
        obstacle.what.pool.key
        for obstacle in candidates.short(instances, room)
        if isinstance(obstacle.what, Consumption)
    }
    obstacles = [
        Obstacle(
            Exclusion(
                Cause.OUTRANKED,
                BOOKED,
                one.title,
                offered=one.starts,
                holders=(one.application,) * bool(one.application),
            )
        )
        for one in sorted(bookings, key=lambda one: one.starts)
        if one.starts < candidates.requirements.duration_s and not short.isdisjoint(one.consumptions)
    ]
    return ObstacleGroup(Cause.OUTRANKED, candidates, obstacles, instances) if obstacles else None


def funnel(candidates: Candidates) -> tuple[FunnelStep, ...]:
    up = candidates.without(Cause.NODE_UNAVAILABLE)
    allowed = candidates.without(Cause.NODE_UNAVAILABLE, Cause.PLACEMENT, *LASTING_EXCLUSIONS)
    plain = [instance for instance in allowed if not instance.exclusions]
    steps = {
        "in service in its queues": up,
        "allowed": allowed,
        "large enough": candidates.roomy(allowed, only(candidates.cap, _is_room)),
        "free now": candidates.roomy(plain, only(candidates.free, _is_room)),
    }
    counts = (FunnelStep(step, len({instance.node for instance in instances})) for step, instances in steps.items())
    return FunnelStep("all", len(candidates.cluster.nodes)), *counts


def _is_room(pool: Pool) -> bool:
    return pool.cause is None


def _exclusions(instances: Sequence[QueueInstance], *causes: Cause) -> list[Obstacle]:
    return [
        Obstacle(exclusion, instance)
        for instance in instances
        for exclusion in instance.exclusions
        if exclusion.cause in causes
    ]


def _never(candidates: Candidates, allowed: list[QueueInstance]) -> list[ObstacleGroup]:
    asked = candidates.without(Cause.PLACEMENT)
    but_for_access = candidates.without(Cause.PLACEMENT, Cause.NEVER_FITS)
    if candidates.fits(but_for_access, candidates.cap):
        closed = _exclusions(candidates.roomy(but_for_access, candidates.cap), Cause.ACCESS_DENIED)
        return [ObstacleGroup(Cause.ACCESS_DENIED, candidates, closed)]
    kinds: dict[str, list[Obstacle]] = {}
    for obstacle in _exclusions(candidates.roomy(asked, candidates.cap) or asked, *LASTING_EXCLUSIONS):
        assert isinstance(obstacle.what, Exclusion)
        kinds.setdefault(obstacle.what.kind, []).append(obstacle)
    # The kind that rules out most queue instances says most.
    by_reach = sorted(kinds.values(), key=lambda obstacles: -len({obstacle.instance for obstacle in obstacles}))
    excluded = [
        ObstacleGroup(exclusion.cause, candidates, obstacles)
        for obstacles in by_reach
        if isinstance(exclusion := obstacles[0].what, Exclusion)
    ]
    if candidates.fits(asked, candidates.cap):
        return [*excluded, *_too_small(candidates, allowed, decisive=False)]
    return [*_too_small(candidates, allowed or asked), *(() if allowed else excluded)]


def _too_small(
    candidates: Candidates, instances: list[QueueInstance], *, decisive: bool = True
) -> Iterator[ObstacleGroup]:
    for obstacles, near in _lacking(candidates, instances, candidates.cap):
        yield ObstacleGroup(Cause.NEVER_FITS, candidates, obstacles, near, decisive)


def _lacking(
    candidates: Candidates, instances: list[QueueInstance], room: Room
) -> list[tuple[list[Obstacle], list[QueueInstance]]]:
    """For each kind of pool that is in the way: its obstacles, and the instances with enough of all else."""
    kinds: dict[tuple[str, str], list[Obstacle]] = {}
    if candidates.fits(instances, room):
        return []
    for obstacle in candidates.short(instances, room) or candidates.too_few_nodes(instances):
        assert isinstance(obstacle.what, Consumption)
        kinds.setdefault(_kind(obstacle.what.pool), []).append(obstacle)

    def alone(kind: tuple[str, str]) -> bool:
        return not candidates.fits(instances, only(room, lambda pool: _kind(pool) == kind))

    def near(kind: tuple[str, str]) -> list[QueueInstance]:
        return candidates.roomy(instances, only(room, lambda pool: _kind(pool) != kind))

    caps = [kind for kind in kinds if kind[0]]
    chosen = list(filter(alone, kinds)) or caps or list(filter(near, kinds)) or list(kinds)
    return [(kinds[kind], near(kind) or instances) for kind in chosen]


def _kind(pool: Pool) -> tuple[str, str]:
    return pool.title if pool.cause else "", pool.resource


def _contention(candidates: Candidates, instances: list[QueueInstance]) -> list[ObstacleGroup]:
    instances = candidates.roomy(instances, candidates.cap)
    measured = _exclusions(instances, Cause.NO_NODE_FITS)
    calm = [
        instance
        for instance in instances
        if not (instance.exclusions and any(one.cause == Cause.NO_NODE_FITS for one in instance.exclusions))
    ]
    if candidates.fits(calm, candidates.free):
        return []
    found = [] if candidates.fits(calm, candidates.cap) else [ObstacleGroup(Cause.NO_NODE_FITS, candidates, measured)]
    instances, room = instances if found else calm, only(candidates.free, _is_room)
    if candidates.fits(instances, candidates.free):
        return found
    # Where there is room, it is the caps on those queue instances that matter.
    has_room = candidates.fits(instances, room)
    under_caps = only(candidates.free, lambda pool: not _is_room(pool))
    capped = candidates.roomy(instances, room) if has_room else instances
    full = candidates.roomy(instances, under_caps) if has_room else instances
    lacking = [
        *((obstacles, capped) for obstacles, _ in _lacking(candidates, capped, under_caps)),
        *((obstacles, full) for obstacles, _ in _lacking(candidates, full, room)),
    ] or [(obstacles, instances) for obstacles, _ in _lacking(candidates, instances, candidates.free)]
    every = [ObstacleGroup(Cause.AWAITING_RESOURCES, candidates, *pair) for pair in lacking]
    caps = [replace(each, cause=cause) for each in every if (cause := each.consumptions[0].pool.cause)]
    lacks = [_no_room(each) for each in every if _is_room(each.consumptions[0].pool)]
    return [*sorted(caps, key=lambda each: CAPS.index(each.cause)), *sorted(lacks, key=_scarcity), *found]


def _no_room(found: ObstacleGroup) -> ObstacleGroup:
    candidates, consumptions, instances = found.candidates, found.consumptions, found.instances
    pool = consumptions[0].pool
    elsewhere = [
        one
        for one in candidates.requirements.instances
        if not one.exclusions or all(exclusion.cause == Cause.PLACEMENT for exclusion in one.exclusions)
    ]
    if any(instance.exclusions for instance in elsewhere) and pool.unit in COMMON_RESOURCES:
        room = only(candidates.free, _is_room)
        if candidates.fits(elsewhere, room) and not candidates.fits(
            [instance for instance in elsewhere if not instance.exclusions], room
        ):
            return replace(found, cause=Cause.PLACEMENT)
    in_sum = candidates.supply(instances, pool.resource, candidates.free).in_sum + SLACK >= candidates.need(
        consumptions[0]
    )
    cause = Cause.NO_NODE_FITS if in_sum or pool.unit not in COMMON_RESOURCES else Cause.CLUSTER_FULL
    return replace(found, cause=cause)


def _scarcity(found: ObstacleGroup) -> tuple[bool, ...]:
    """What the whole cluster shares is tested first. A special resource says more than a lack of slots."""
    pools = [consumption.pool for consumption in found.consumptions]
    return (
        all(pool.scope != Scope.CLUSTER for pool in pools),
        pools[0].unit in COMMON_RESOURCES,
        found.cause != Cause.CLUSTER_FULL,
        pools[0].unit != SLOTS,
    )
