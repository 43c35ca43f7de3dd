"""One obstacle put into a sentence, facts and holders."""

import math
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.blockers import Blocker, BlockerKey, digest
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.facts import CLUSTER_WIDE, HOSTS, SCOPE
from scheduler_insight.domain.resources import GPUS, JOBS, MEMORY, SLOTS, Resources
from scheduler_insight.domain.snapshot import Fact
from scheduler_insight.domain.verdict import Gauge

from ..limits.instances import SLACK, Consumption, Exclusion, Pool, QueueInstance, Scope
from .candidates import Candidates, only
from .obstacles import ObstacleGroup
from .reservations import ahead_of, room_from

NAMED_IN_FACTS = (MEMORY, SLOTS, GPUS)
MAX_GAUGES = 6
MAX_HOSTS_NAMED = 64


def describe(found: ObstacleGroup) -> Blocker:
    if found.cause == Cause.OUTRANKED:
        described = _booked(found)
    elif found.exclusions:
        described = (
            _out_of_service(found)
            if found.cause == Cause.NODE_UNAVAILABLE and found.obstacles[0].instance
            else _barred(found)
        )
    elif found.consumptions[0].pool.cause:
        described = _capped(found)
    else:
        described = _too_small(found) if found.cause == Cause.NEVER_FITS else _no_room(found)
    requirements = found.candidates.requirements
    facts = {**requirements.facts, **described.facts}
    if not requirements.part:
        return replace(described, facts=facts)
    of_the_whole = {name: fact for name, fact in facts.items() if not name.startswith("requested_")}
    return replace(described, summary=f"{requirements.part} {described.summary}", facts=of_the_whole)


def gauges(found: ObstacleGroup, own: Mapping[str, tuple[Consumption, ...]]) -> tuple[Gauge, ...]:
    """The caps that apply, and what the whole cluster shares. The binding one comes first.

    `own` is of the request's requirements, since the obstacle may have been found for another's.
    """
    candidates = found.candidates
    others = (
        consumption
        for instance in found.samples
        for caps in [own.get(instance.queue, ())]
        for consumption in (*(consumption for consumption in instance.consumptions if consumption not in caps), *caps)
        if consumption.pool.scope == Scope.CLUSTER
    )
    every = {consumption.pool: consumption for consumption in (*found.shared_consumptions, *others)}
    shown = [consumption for pool, consumption in every.items() if math.isfinite(candidates.cap(pool))]
    return tuple(_gauge(candidates, consumption) for consumption in shown[:MAX_GAUGES])


def _gauge(candidates: Candidates, consumption: Consumption) -> Gauge:
    pool, need = consumption.pool, candidates.need(consumption)
    title = pool.title if pool.cause else f"{pool.resource} in the cluster"
    return Gauge(
        title,
        pool.unit,
        candidates.cap(pool),
        candidates.used(pool),
        need,
        candidates.free(pool) + SLACK < need,
        "",
        pool.setting,
    )


def _key(found: ObstacleGroup, names: Iterable[str]) -> BlockerKey:
    """Readable where it is short. Those that wait on other pools must not share it."""
    listed = tuple(sorted(set(names)))
    return BlockerKey(found.cause, listed) if len(listed) < 3 else BlockerKey(found.cause, listed[:1], digest(listed))


def _where(candidates: Candidates, instances: Sequence[QueueInstance]) -> str:
    """A queue stands for all its queue instances."""
    chosen = set(instances)
    partial = (
        {instance.queue for instance in candidates.requirements.instances if instance not in chosen}
        if instances
        else set()
    )
    return wording.listing(
        sorted({instance.id if instance.queue in partial else instance.queue for instance in instances})
    )


def _place_facts(instances: Sequence[QueueInstance]) -> dict[str, Fact]:
    named = {"queue": {instance.queue for instance in instances}, "host": {instance.node for instance in instances}}
    return {name: next(iter(values)) for name, values in named.items() if len(values) == 1}


def _reach_facts(
    candidates: Candidates, instances: Sequence[QueueInstance], *, cluster_wide: bool = False
) -> dict[str, Fact]:
    """On which nodes room would help it: on none, on a few, or, without either fact, on any that its queues have."""
    if cluster_wide:
        return {SCOPE: CLUSTER_WIDE}
    hosts = {instance.node for instance in instances}
    few = len(hosts) <= MAX_HOSTS_NAMED and (
        candidates.requirements.part or any(one.node not in hosts for one in candidates.requirements.instances)
    )
    return {HOSTS: " ".join(sorted(hosts))} if few else {}


def _amount(pool: Pool, value: float) -> str:
    if pool.unit == JOBS:
        return wording.counted(value, "job")
    named = pool.unit in (SLOTS, GPUS, pool.resource)
    return wording.amount(pool.unit, value) + ("" if named else f" of {pool.resource}")


def _plain(pool: Pool, value: float) -> str:
    return (
        wording.number(value) if pool.unit in (JOBS, SLOTS, GPUS, pool.resource) else wording.amount(pool.unit, value)
    )


def _amount_facts(pool: Pool, requested: float, offered: float, **by_prefix: float) -> dict[str, Fact]:
    facts: dict[str, Fact] = {"resource": pool.resource}
    if pool.unit in NAMED_IN_FACTS:
        facts |= {
            f"{prefix}_{pool.unit}": round(value, 2) for prefix, value in {"requested": requested, **by_prefix}.items()
        }
    return facts | ({} if pool.unit in (MEMORY, SLOTS) else {"requested": requested, "offered": max(offered, 0)})


def _holders(candidates: Candidates, pools: Iterable[Pool]) -> dict[str, Resources]:
    """A job that consumes from both an instance's pool and its host's is counted once."""
    by_scope: dict[Scope, dict[str, Resources]] = {}
    if (key := frozenset(pools)) in candidates.cluster.until_next_grant:
        known: dict[str, Resources] = candidates.cluster.until_next_grant[key]
        return known
    for pool in sorted(key, key=lambda pool: pool.key):
        held = by_scope.setdefault(pool.scope, {})
        for id_, amount in candidates.cluster.holders(Account(pool.key)).items():
            part = {} if pool.when_short else amount
            held[id_] = resources.add(held[id_], part) if id_ in held else part
    found = {id_: amount for scope in sorted(by_scope) for id_, amount in by_scope[scope].items()}
    candidates.cluster.until_next_grant[key] = found
    return found


def _barred(found: ObstacleGroup) -> Blocker:
    candidates = found.candidates
    nearest = min(
        found.obstacles,
        key=lambda one: (len(one.instance.exclusions) if one.instance else 0, -getattr(one.what, "offered", 0)),
    ).what
    assert isinstance(nearest, Exclusion)
    instances = [
        instance
        for what, instance in found.obstacles
        if instance and isinstance(what, Exclusion) and what.text == nearest.text
    ]
    lasting = ", so waiting will not help" if found.cause == Cause.NEVER_FITS and instances else ""
    holders = {
        id_: resources.total(app.holding for app in apps)
        for id_ in nearest.holders
        if (apps := candidates.cluster.named(id_))
    }
    return Blocker(
        f"{nearest.text.replace('{instances}', _where(candidates, instances))}{lasting}.",
        Fault.CONTENTION if found.cause == Cause.NO_NODE_FITS else Fault.USER,
        _key(found, [f"{nearest.kind} {id_}" for id_ in nearest.holders] or [nearest.kind]),
        _place_facts(instances) | dict(nearest.facts),
        holders,
    )


def _out_of_service(found: ObstacleGroup) -> Blocker:
    kinds: dict[str, list[tuple[Exclusion, QueueInstance]]] = {}
    for what, instance in found.obstacles:
        if instance and isinstance(what, Exclusion):
            kinds.setdefault(what.kind, []).append((what, instance))
    groups = sorted(
        (sorted(group, key=lambda pair: pair[0].offered) for group in kinds.values()), key=len, reverse=True
    )
    reasons = "; ".join(
        f"{_where(found.candidates, [instance for _, instance in group])} ({group[0][0].text})" for group in groups
    )
    instances = [instance for group in groups for _, instance in group]
    if not found.decisive:
        lead = "There would be room for it in what is out of service"
    elif found.candidates.roomy(found.instances, found.candidates.cap):
        lead = "What is in service is too small for it, and the rest is not"
    else:
        lead = "Everything that could take it is out of service"
    facts = _place_facts(instances) | _reach_facts(found.candidates, instances) | dict(groups[0][0][0].facts)
    return Blocker(f"{lead}: {reasons}.", Fault.CLUSTER, _key(found, (instance.id for instance in instances)), facts)


def _capped(found: ObstacleGroup) -> Blocker:
    candidates, never = found.candidates, found.cause == Cause.NEVER_FITS
    consumption = max(
        found.consumptions, key=lambda consumption: (candidates.cap if never else candidates.free)(consumption.pool)
    )
    pool, pools = consumption.pool, [consumption.pool for consumption in found.consumptions]
    cap, used, need = candidates.cap(pool), candidates.used(pool), candidates.need(consumption)
    allows = " ".join(filter(None, [pool.title, "allows", _amount(pool, cap), pool.purpose]))
    alike = f" The same goes for {wording.counted(len(pools) - 1, 'other place')}." if len(pools) > 1 else ""
    facts = {name: fact for name, fact in _place_facts(found.instances).items() if name == "queue"} | dict(pool.facts)
    facts |= {"setting": pool.setting} if "." in pool.setting else {}
    if never:
        summary = f"{allows}, and this one needs {_plain(pool, need)}, so waiting will not help."
        facts |= _amount_facts(pool, need, cap, limit=cap, maximum=cap)
        return Blocker(summary, Fault.CONFIGURATION, _key(found, [pool.key]), facts)
    if pool.unit == JOBS:
        summary = f"{allows}, and {wording.number(used)} {'is' if used == 1 else 'are'} running."
        facts |= {"limit_jobs": cap, "application_count": used}
    else:
        summary = f"{allows}, with {_plain(pool, used)} in use, and this one needs {_plain(pool, need)}.{alike}"
        facts |= _amount_facts(pool, need, cap - used, limit=cap, used=used)
    if found.cause == Cause.PLACEMENT:
        facts |= _reach_facts(candidates, found.instances, cluster_wide=True)
    key = _key(found, (p.key for p in pools))
    return Blocker(summary, Fault.CONFIGURATION, key, facts, _holders(candidates, pools), short=(pool.unit,))


def _too_small(found: ObstacleGroup) -> Blocker:
    candidates, consumption = found.candidates, found.consumptions[0]
    pool, supply = consumption.pool, candidates.supply(found.instances, consumption.pool.resource, candidates.cap)
    need, on_a_node = candidates.need(consumption), candidates.need_on_a_node(consumption)
    shared = any(consumption.pool.scope == Scope.CLUSTER for consumption in found.consumptions)
    most, where = supply.most_on_a_node, _where(candidates, found.instances)
    if not supply.in_sum:
        summary = f"It asks for {_amount(pool, need)}, and there is none in {where}"
    elif not shared and most + SLACK < on_a_node:
        summary = (
            f"It needs {_amount(pool, on_a_node)} on one host, and the largest in {where} has {_plain(pool, most)}"
        )
    elif shared or supply.in_sum + SLACK < need:
        most = supply.in_sum
        whole = "the cluster has" if shared else f"the sum over {where} is"
        summary = f"It needs {_amount(pool, need)}, and {whole} {_plain(pool, most)}"
    else:
        hosts = len({instance.node for instance in candidates.roomy(found.instances, candidates.cap)})
        most = hosts * on_a_node
        parts = f"{_amount(pool, need)} in parts of {_plain(pool, on_a_node)}"
        summary = f"It needs {parts}, each on a host of its own, and {where} has too few for that"
    facts = _place_facts(found.instances) | _amount_facts(pool, need, most, maximum=most)
    return Blocker(f"{summary}, so waiting will not help.", Fault.USER, _key(found, [pool.resource, where]), facts)


def _no_room(found: ObstacleGroup) -> Blocker:
    candidates, consumption = found.candidates, found.consumptions[0]
    pool, supply = consumption.pool, candidates.supply(found.instances, consumption.pool.resource, candidates.free)
    need, where = candidates.need(consumption), _where(candidates, found.instances)
    shared = [consumption.pool for consumption in found.consumptions if consumption.pool.scope == Scope.CLUSTER]
    local = (
        use.pool
        for instance in found.instances
        for use in instance.consumptions
        if use.pool.scope != Scope.CLUSTER and not use.pool.cause
    )
    pools = shared or [other for other in local if other.resource == pool.resource]
    free, most = _plain(pool, supply.in_sum), _plain(pool, supply.most_on_a_node)
    if pool.when_short:
        summary = f"{pool.when_short}."
    elif shared:
        has = _amount(pool, candidates.cap(shared[0]))
        summary = f"The cluster has {has}, with {free} free, and this one needs {_plain(pool, need)}."
    elif found.cause == Cause.PLACEMENT:
        summary = (
            f"It needs {_amount(pool, need)} and may run only in {where}, with {free} free. Other hosts have room."
        )
    elif supply.in_sum + SLACK < need:
        total = _plain(pool, candidates.supply(found.instances, pool.resource, candidates.cap).in_sum)
        summary = f"It needs {_amount(pool, need)}, with {free} of {total} free in {where}."
    elif isinstance(candidates.requirements.per_node, int):
        parts = f"{_amount(pool, need)} in parts of {_plain(pool, candidates.need_on_a_node(consumption))}"
        summary = f"It needs {parts}, and too few hosts in {where} have a part free."
    elif supply.most_on_a_node + SLACK < (part := candidates.need_on_a_node(consumption)):
        hosts = wording.counted(supply.nodes_with_some, "host")
        spread = f"{free} {'is' if pool.unit == MEMORY else 'are'} stranded on {hosts}, at most {most} on one"
        summary = f"No host in {where} has {_amount(pool, part)} free: {spread}."
    else:
        summary = f"It needs {_amount(pool, need)}, which in {where} is free only where something else is short."
    amounts = _amount_facts(pool, need, supply.most_on_a_node, free=supply.in_sum, largest_free=supply.most_on_a_node)
    facts = _place_facts([] if shared else found.instances) | (
        {"resource": pool.resource} if pool.when_short else amounts
    )
    facts |= _reach_facts(candidates, found.instances, cluster_wide=bool(shared))
    key = _key(found, (p.key for p in pools))
    return Blocker(summary, Fault.CONTENTION, key, facts, _holders(candidates, pools), short=(pool.unit,))


def _booked(found: ObstacleGroup) -> Blocker:
    candidates, first = found.candidates, found.exclusions[0]
    others = f" and {wording.counted(len(found.exclusions) - 1, 'other')}" if len(found.exclusions) > 1 else ""
    if first.offered <= 0:
        late = "now"
    elif math.isinf(candidates.requirements.duration_s):
        late = "soon, and this one sets no time limit"
    else:
        late = "before this one would end"
    summary = f"There is room, but it is reserved for {first.text}{others}, which needs it {late}."
    facts: dict[str, Fact] = {f"free_{SLOTS}": candidates.supply(found.instances, SLOTS, candidates.free).in_sum}
    on_nodes = only(room_from(candidates, 0, ahead_of(candidates)), lambda pool: pool.scope != Scope.CLUSTER)
    facts |= _reach_facts(candidates, found.instances, cluster_wide=candidates.fits(found.instances, on_nodes))
    holders = {
        id_: candidates.cluster.pending[id_][0].size for exclusion in found.exclusions for id_ in exclusion.holders
    }
    # Two jobs can have one name and one user.
    key = _key(found, (" ".join((exclusion.text, *exclusion.holders)) for exclusion in found.exclusions))
    return Blocker(summary, Fault.CONTENTION, key, facts, holders)
