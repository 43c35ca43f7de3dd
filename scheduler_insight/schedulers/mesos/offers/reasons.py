"""Each thing that keeps resources from a framework, in words and numbers, with its holders and fixes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Fact
from scheduler_insight.domain.verdict import Fix, Gauge

from .. import agents
from ..holdings import summed
from ..notes import SAT_ON_AFTER, lineage
from ..payload import CPUS, own_name
from ..roles import quota_setting
from . import fixes
from .room import LEAST, ListedAgent, Obstacle, RoleOffers

# How much more a fix makes room for, since the size of the next task is not known.
STEP: Resources = {CPUS: 1, MEMORY: 1024}
NO_PREEMPTION = "Mesos takes nothing back for fairness, so a higher weight helps only as tasks end."


@dataclass(frozen=True, kw_only=True)
class Reason:
    cause: Cause
    fault: Fault
    # Completes "It cannot get resources because ...".
    because: str
    # The kind of blocker, and then which one it is.
    key: tuple[str, ...]
    facts: Mapping[str, Fact] = field(default_factory=dict)
    holders: Mapping[str, Resources] = field(default_factory=dict)
    fixes: tuple[Fix, ...] = ()
    next_step: str = ""
    gauge: Gauge | None = None


def reasons(room: RoleOffers) -> list[Reason]:
    """The binding one first. Empty if an agent can be offered to it."""
    if not any(place.node.up for place in room.pool.places):
        return [_down(room, room.pool.places)]
    if room.obstacles is None:
        at_limit = resources.lacking(
            resources.only(room.least, LEAST.keys() & room.quota.limit), room.under_limit(list(Obstacle))
        )
        return [*([_limit(room, list(Obstacle))] if at_limit else []), _full(room)]
    found = [
        DESCRIBE[obstacle](room, room.obstacles)
        for obstacle in sorted(room.obstacles, key=lambda obstacle: obstacle != Obstacle.LIMIT)
    ]
    others_are_full = room.obstacles in ([Obstacle.DOWN], [Obstacle.INELIGIBLE]) and any(room.offerable(()))
    return [*found, _full(room)] if others_are_full else found


def _limit(room: RoleOffers, lifted: list[Obstacle]) -> Reason:
    role, quota, left = room.role, room.quota, room.under_limit(lifted)
    name = _tightest(room, left)
    cap, used = quota.limit[name], quota.consumed.get(name, 0)
    raised, setting = max(cap, used) + STEP.get(name, 1), quota_setting(role, "limits", name)
    holders = _holding(name, _in_roles(room, lambda other: role in lineage(other)))
    below = " Roles below it count against the limit, and are not stopped by it." * (used > cap and _has_children(room))
    return Reason(
        cause=Cause.QUEUE_LIMIT,
        fault=Fault.CONFIGURATION,
        because=f"role {role} has a quota limit of {wording.amount(name, cap)}, "
        f"and has consumed {wording.amount(name, used)}.{below}",
        key=("limit", role, name),
        facts={
            "queue": role,
            "setting": setting,
            "resource": own_name(name),
            f"limit_{name}": cap,
            f"used_{name}": used,
        },
        holders=holders,
        fixes=(
            Fix(
                f"Raise the quota limit of {role} by the size of a task, such as to {wording.amount(name, raised)}.",
                command=fixes.update_quota(room.pool.snapshot, role, quota.guarantee, {**quota.limit, name: raised}),
            ),
            *([Fix("Wait for tasks of the holders to end.")] if holders else []),
        ),
        gauge=Gauge("Quota limit", name, cap, used, 0, True, role, setting),
    )


def _headroom(room: RoleOffers, lifted: list[Obstacle]) -> Reason:
    pool, spare = room.pool, room.beyond_headroom(lifted)
    name = _tightest(room, spare)
    owed = {role: unmet[name] for role, unmet in pool.unmet.items() if name in unmet and role != room.role}
    role = max(owed, key=owed.__getitem__)
    quota, free = pool.notes.roles[role], pool.unreserved.get(name, 0)
    lowered = max(quota.guarantee[name] - (sum(owed.values()) - free) - STEP.get(name, 1), 0)
    return Reason(
        cause=Cause.OUTRANKED,
        fault=Fault.CONFIGURATION,
        because=f"what is free, {wording.amount(name, free)}, is kept for quota guarantees: "
        f"{wording.listing([f'{other} is owed {wording.amount(name, amount)}' for other, amount in owed.items()])}.",
        key=("headroom", role, name),
        facts={"resource": own_name(name), "kept_for": role, f"kept_{name}": owed[role]},
        holders=_in_roles(room, lambda other: other in owed),
        fixes=(
            Fix(
                f"Lower the guarantee of {role} from {wording.amount(name, quota.guarantee[name])}, "
                f"such as to {wording.amount(name, lowered)}.",
                command=fixes.update_quota(pool.snapshot, role, {**quota.guarantee, name: lowered}, quota.limit),
            ),
            Fix(f"Add agents, or give {room.role} a guarantee of its own."),
        ),
        next_step="A guarantee is kept free even while its role has no framework, and weights do not change that.",
    )


def _offers(room: RoleOffers, lifted: list[Obstacle]) -> Reason:
    snapshot = room.pool.snapshot
    name = room.short([obstacle for obstacle in lifted if obstacle != Obstacle.OFFERS])
    holders = summed((holder, offer.amounts) for holder, offer in room.withheld)
    holders = _holding(name, holders) or holders
    who = wording.listing([snapshot.applications[id_].name or id_ for id_ in holders])
    held, timeout = resources.total(holders.values()), snapshot.settings.get("--offer_timeout")
    return Reason(
        cause=Cause.OUTRANKED,
        fault=Fault.USER,
        because=f"{who} {'has' if len(holders) == 1 else 'have'} neither accepted nor declined offers of "
        f"{wording.amounts(held, LEAST)} for over {wording.duration(SAT_ON_AFTER.total_seconds())}.",
        key=("offers", name, ",".join(sorted(holders))[:500]),
        facts={"resource": own_name(name), **{f"offered_{each}": held.get(each, 0) for each in LEAST}},
        holders=holders,
        fixes=(
            Fix(f"Have {who} decline unused offers. Restarting a scheduler gives its offers back."),
            Fix(
                f"Lower the masters' --offer_timeout from {timeout}."
                if timeout
                else "Start the masters with --offer_timeout, such as 30secs, so that unanswered offers are taken back."
            ),
        ),
    )


def _reserved(room: RoleOffers, lifted: list[Obstacle]) -> Reason:
    places = [place for place, _ in room.serving(lifted)]
    name = room.short([obstacle for obstacle in lifted if obstacle != Obstacle.RESERVED])
    idle = summed(part for place in places for part in room.reserved_for_others(place))
    idle = _holding(name, idle) or idle
    role = max(idle, key=lambda role: idle[role].get(name, 0))
    others = sorted(idle.keys() - {role})
    kept = {each: amount for each in LEAST if (amount := idle[role].get(each))}
    return Reason(
        cause=Cause.OUTRANKED,
        fault=Fault.CONFIGURATION,
        because=f"what is free on {_hosts(places)} is reserved: {wording.amounts(kept)} for {role}"
        f"{f', and more for {wording.listing(others)}' if others else ''}.",
        key=("reserved", ",".join(sorted(idle))[:500]),
        facts={"resource": own_name(name), "kept_for": role, **{f"kept_{each}": kept[each] for each in kept}},
        holders=_in_roles(room, lambda other: not idle.keys().isdisjoint(lineage(other))),
        fixes=(
            Fix(f"Add {role} to the framework's roles, if it may use that role."),
            Fix(
                f"Release the reservation for {role}: send UNRESERVE_RESOURCES if it is dynamic, "
                "or change the agent's --resources if it is static."
            ),
        ),
    )


def _ineligible(room: RoleOffers, lifted: list[Obstacle]) -> Reason:
    barred = [place for place, _ in room.serving(lifted) if room.lacks(place)]
    capability = room.lacks(barred[0])
    hosts = _hosts([place for place in barred if room.lacks(place) == capability])
    declare = f"Have the framework declare the capability {capability}."
    why, advice = {
        "GPU_RESOURCES": (
            "an agent with GPUs is offered only to frameworks that declare GPU_RESOURCES",
            (declare, "Start the masters with --no-filter_gpu_resources; any task may then crowd out GPU work."),
        ),
        "REGION_AWARE": ("another region is offered only to frameworks that declare REGION_AWARE", (declare,)),
    }.get(capability, (f"it needs agents with the capability {capability}", (f"Upgrade Mesos on {hosts}.",)))
    full = _full(room)
    return Reason(
        cause=Cause.PLACEMENT,
        fault=Fault.USER,
        because=f"there is enough room only on {hosts}, and {why}.",
        key=(capability, *full.key),
        facts={"capability": capability},
        holders=full.holders if any(room.offerable(())) else {},
        fixes=tuple(map(Fix, advice)),
    )


def _unavailable(room: RoleOffers, lifted: list[Obstacle]) -> Reason:
    return _down(room, [place for place, _ in room.serving(lifted) if not place.node.up])


def _down(room: RoleOffers, places: list[ListedAgent]) -> Reason:
    states = wording.listing([f"{place.node.host} is {place.node.scheduler_state.lower()}" for place in places])
    some_are_up = any(place.node.up for place in room.pool.places)
    opening = "only agents that are out of service would have room" if some_are_up else "no agent is active"
    advice = [_revival(room, place) for place in places[:3]]
    return Reason(
        cause=Cause.NODE_UNAVAILABLE,
        fault=Fault.CLUSTER,
        because=f"{opening}: {states}." if places else "no agent is registered with the master.",
        key=("agents",),
        facts={"host": places[0].node.host} if places else {},
        fixes=(*advice, Fix("Start another agent.")),
    )


def _revival(room: RoleOffers, place: ListedAgent) -> Fix:
    host, state = place.node.host, place.node.scheduler_state
    if state == agents.MAINTENANCE:
        return Fix(f"Send STOP_MAINTENANCE for {host}, and start its agent again.")
    if state in (agents.DISCONNECTED, agents.UNREACHABLE, agents.AWAITED):
        return Fix(f"Check that the agent on {host} runs and can reach the master.")
    command = fixes.call(room.pool.snapshot, "REACTIVATE_AGENT", {"agent_id": {"value": place.id}})
    return Fix(f"Send REACTIVATE_AGENT for {host}{' once it has drained' * (state == 'DRAINING')}.", command=command)


def _minimum(room: RoleOffers, lifted: list[Obstacle]) -> Reason:
    setting = "--min_allocatable_resources"
    return Reason(
        cause=Cause.NO_NODE_FITS,
        fault=Fault.CONFIGURATION,
        because=f"no agent has as much for it as the master's {setting}, {room.pool.snapshot.settings[setting]}.",
        key=("minimum",),
        facts={"setting": setting},
        fixes=(Fix(f"Lower the masters' {setting}, or override it in the framework's offer_filters."),),
    )


def _full(room: RoleOffers) -> Reason:
    """Of the agents that are up and open to it, whatever quota and reservations say."""
    lifted = (Obstacle.OFFERS, Obstacle.LIMIT, Obstacle.HEADROOM, Obstacle.RESERVED)
    offers = list(room.offerable(lifted)) or list(room.offerable((*lifted, Obstacle.INELIGIBLE)))
    ids, name = {place.id for place, _ in offers}, room.short(lifted if any(room.offerable(lifted)) else list(Obstacle))
    size = resources.total(place.node.total for place, _ in offers).get(name, 0)
    free = resources.total(offer for _, offer in offers)
    used = summed(
        (id_, part)
        for id_, note in room.pool.notes.frameworks.items()
        for agent, part in note.used.items()
        if agent in ids
    )
    in_sum = resources.fits(room.least, free)
    where = " in the cluster" if len(offers) == len(room.pool.places) else " on the agents open to it"
    return Reason(
        cause=Cause.NO_NODE_FITS if in_sum else Cause.CLUSTER_FULL,
        fault=Fault.CONTENTION,
        because=f"no agent has enough of both CPUs and memory, though {wording.amounts(free, LEAST)} are free{where}."
        if in_sum
        else f"tasks use {wording.amount(name, size - free.get(name, 0))} of the {wording.amount(name, size)}{where}.",
        key=("full", name, "+".join(sorted({room.lacks(place) for place in room.pool.places}))),
        facts={"largest_free_memory_mb": max(offer.get(MEMORY, 0) for _, offer in offers)}
        | ({} if in_sum else {"resource": own_name(name)}),
        holders=used if in_sum else _holding(name, used),
        fixes=(Fix("Wait for tasks of the holders to end, or have a holder end some."), Fix("Add an agent.")),
        next_step=NO_PREEMPTION,
    )


def _tightest(room: RoleOffers, left: Resources) -> str:
    return min(left, key=lambda name: left[name] / room.least[name] if name in room.least else float("inf"))


def _in_roles(room: RoleOffers, counts: Callable[[str], bool]) -> dict[str, Resources]:
    apps = (room.pool.snapshot.applications[id_] for id_ in room.pool.notes.frameworks)
    return summed((app.id, held) for app in apps for role, held in app.held_in.items() if counts(role))


def _holding(name: str, held: Mapping[str, Resources]) -> dict[str, Resources]:
    return {id_: amounts for id_, amounts in held.items() if amounts.get(name)}


def _has_children(room: RoleOffers) -> bool:
    return not room.pool.snapshot.queues[room.role].leaf


def _hosts(places: Iterable[ListedAgent]) -> str:
    return wording.listing([place.node.host for place in places])


DESCRIBE: dict[Obstacle, Callable[[RoleOffers, list[Obstacle]], Reason]] = {
    Obstacle.OFFERS: _offers,
    Obstacle.LIMIT: _limit,
    Obstacle.HEADROOM: _headroom,
    Obstacle.RESERVED: _reserved,
    Obstacle.INELIGIBLE: _ineligible,
    Obstacle.DOWN: _unavailable,
    Obstacle.MINIMUM: _minimum,
}
