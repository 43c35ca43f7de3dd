"""One hindrance put into a sentence, facts and holders."""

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

from ..limits.instances import SLACK, Bar, Draw, Pool, Scope, Seat
from .candidates import Hall, only
from .obstacles import Hindrance
from .reservations import ahead_of, room_from

NAMED_IN_FACTS = (MEMORY, SLOTS, GPUS)
MOST_GAUGES = 6
MOST_HOSTS_NAMED = 64


def describe(found: Hindrance) -> Blocker:
    if found.cause == Cause.OUTRANKED:
        described = _booked(found)
    elif found.bars:
        described = (
            _out_of_service(found) if found.cause == Cause.NODE_UNAVAILABLE and found.stops[0].seat else _barred(found)
        )
    elif found.draws[0].pool.cause:
        described = _capped(found)
    else:
        described = _too_small(found) if found.cause == Cause.NEVER_FITS else _no_room(found)
    seating = found.hall.seating
    facts = {**seating.facts, **described.facts}
    if not seating.part:
        return replace(described, facts=facts)
    of_the_whole = {name: fact for name, fact in facts.items() if not name.startswith("requested_")}
    return replace(described, summary=f"{seating.part} {described.summary}", facts=of_the_whole)


def gauges(found: Hindrance, own: Mapping[str, tuple[Draw, ...]]) -> tuple[Gauge, ...]:
    """The caps that apply, and what the whole cluster shares. The binding one comes first.

    `own` is of the request's seating, since the hindrance may have been found for another's.
    """
    hall = found.hall
    others = (
        draw
        for seat in found.samples
        for caps in [own.get(seat.queue, ())]
        for draw in (*(draw for draw in seat.draws if draw not in caps), *caps)
        if draw.pool.scope == Scope.CLUSTER
    )
    every = {draw.pool: draw for draw in (*found.shared_draws, *others)}
    shown = [draw for pool, draw in every.items() if math.isfinite(hall.cap(pool))]
    return tuple(_gauge(hall, draw) for draw in shown[:MOST_GAUGES])


def _gauge(hall: Hall, draw: Draw) -> Gauge:
    pool, need = draw.pool, hall.need(draw)
    title = pool.title if pool.cause else f"{pool.resource} in the cluster"
    return Gauge(
        title, pool.unit, hall.cap(pool), hall.used(pool), need, hall.free(pool) + SLACK < need, "", pool.setting
    )


def _key(found: Hindrance, names: Iterable[str]) -> BlockerKey:
    """Readable where it is short. Those that wait on other pools must not share it."""
    listed = tuple(sorted(set(names)))
    return BlockerKey(found.cause, listed) if len(listed) < 3 else BlockerKey(found.cause, listed[:1], digest(listed))


def _where(hall: Hall, seats: Sequence[Seat]) -> str:
    """A queue stands for all its seats."""
    chosen = set(seats)
    partial = {seat.queue for seat in hall.seating.seats if seat not in chosen} if seats else set()
    return wording.listing(sorted({seat.id if seat.queue in partial else seat.queue for seat in seats}))


def _place_facts(seats: Sequence[Seat]) -> dict[str, Fact]:
    named = {"queue": {seat.queue for seat in seats}, "host": {seat.node for seat in seats}}
    return {name: next(iter(values)) for name, values in named.items() if len(values) == 1}


def _reach_facts(hall: Hall, seats: Sequence[Seat], *, cluster_wide: bool = False) -> dict[str, Fact]:
    """On which nodes room would help it: on none, on a few, or, without either fact, on any that its queues have."""
    if cluster_wide:
        return {SCOPE: CLUSTER_WIDE}
    hosts = {seat.node for seat in seats}
    few = len(hosts) <= MOST_HOSTS_NAMED and (hall.seating.part or any(s.node not in hosts for s in hall.seating.seats))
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


def _holders(hall: Hall, pools: Iterable[Pool]) -> dict[str, Resources]:
    """One that draws on a seat's pool and on its node's holds the amount once."""
    by_scope: dict[Scope, dict[str, Resources]] = {}
    if (key := frozenset(pools)) in hall.board.use_memo:
        known: dict[str, Resources] = hall.board.use_memo[key]
        return known
    for pool in sorted(key, key=lambda pool: pool.key):
        held = by_scope.setdefault(pool.scope, {})
        for id_, amount in hall.board.holders(Account(pool.key)).items():
            part = {} if pool.when_short else amount
            held[id_] = resources.add(held[id_], part) if id_ in held else part
    found = {id_: amount for scope in sorted(by_scope) for id_, amount in by_scope[scope].items()}
    hall.board.use_memo[key] = found
    return found


def _barred(found: Hindrance) -> Blocker:
    hall = found.hall
    nearest = min(found.stops, key=lambda s: (len(s.seat.bars) if s.seat else 0, -getattr(s.what, "offered", 0))).what
    assert isinstance(nearest, Bar)
    seats = [seat for what, seat in found.stops if seat and isinstance(what, Bar) and what.text == nearest.text]
    lasting = ", so waiting will not help" if found.cause == Cause.NEVER_FITS and seats else ""
    holders = {
        id_: resources.total(app.holding for app in apps) for id_ in nearest.holders if (apps := hall.board.named(id_))
    }
    return Blocker(
        f"{nearest.text.replace('{seats}', _where(hall, seats))}{lasting}.",
        Fault.CONTENTION if found.cause == Cause.NO_NODE_FITS else Fault.USER,
        _key(found, [f"{nearest.kind} {id_}" for id_ in nearest.holders] or [nearest.kind]),
        _place_facts(seats) | dict(nearest.facts),
        holders,
    )


def _out_of_service(found: Hindrance) -> Blocker:
    kinds: dict[str, list[tuple[Bar, Seat]]] = {}
    for what, seat in found.stops:
        if seat and isinstance(what, Bar):
            kinds.setdefault(what.kind, []).append((what, seat))
    groups = sorted(
        (sorted(group, key=lambda pair: pair[0].offered) for group in kinds.values()), key=len, reverse=True
    )
    reasons = "; ".join(f"{_where(found.hall, [seat for _, seat in group])} ({group[0][0].text})" for group in groups)
    seats = [seat for group in groups for _, seat in group]
    if not found.decisive:
        lead = "There would be room for it in what is out of service"
    elif found.hall.roomy(found.seats, found.hall.cap):
        lead = "What is in service is too small for it, and the rest is not"
    else:
        lead = "Everything that could take it is out of service"
    facts = _place_facts(seats) | _reach_facts(found.hall, seats) | dict(groups[0][0][0].facts)
    return Blocker(f"{lead}: {reasons}.", Fault.CLUSTER, _key(found, (seat.id for seat in seats)), facts)


def _capped(found: Hindrance) -> Blocker:
    hall, never = found.hall, found.cause == Cause.NEVER_FITS
    draw = max(found.draws, key=lambda draw: (hall.cap if never else hall.free)(draw.pool))
    pool, pools = draw.pool, [draw.pool for draw in found.draws]
    cap, used, need = hall.cap(pool), hall.used(pool), hall.need(draw)
    allows = " ".join(filter(None, [pool.title, "allows", _amount(pool, cap), pool.purpose]))
    alike = f" The same goes for {wording.counted(len(pools) - 1, 'other place')}." if len(pools) > 1 else ""
    facts = {name: fact for name, fact in _place_facts(found.seats).items() if name == "queue"} | dict(pool.facts)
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
        facts |= _reach_facts(hall, found.seats, cluster_wide=True)
    key = _key(found, (p.key for p in pools))
    return Blocker(summary, Fault.CONFIGURATION, key, facts, _holders(hall, pools), short=(pool.unit,))


def _too_small(found: Hindrance) -> Blocker:
    hall, draw = found.hall, found.draws[0]
    pool, supply = draw.pool, hall.supply(found.seats, draw.pool.resource, hall.cap)
    need, on_a_node = hall.need(draw), hall.need_on_a_node(draw)
    shared = any(draw.pool.scope == Scope.CLUSTER for draw in found.draws)
    most, where = supply.most_on_a_node, _where(hall, found.seats)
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
        hosts = len({seat.node for seat in hall.roomy(found.seats, hall.cap)})
        most = hosts * on_a_node
        parts = f"{_amount(pool, need)} in parts of {_plain(pool, on_a_node)}"
        summary = f"It needs {parts}, each on a host of its own, and {where} has too few for that"
    facts = _place_facts(found.seats) | _amount_facts(pool, need, most, maximum=most)
    return Blocker(f"{summary}, so waiting will not help.", Fault.USER, _key(found, [pool.resource, where]), facts)


def _no_room(found: Hindrance) -> Blocker:
    hall, draw = found.hall, found.draws[0]
    pool, supply = draw.pool, hall.supply(found.seats, draw.pool.resource, hall.free)
    need, where = hall.need(draw), _where(hall, found.seats)
    shared = [draw.pool for draw in found.draws if draw.pool.scope == Scope.CLUSTER]
    local = (d.pool for seat in found.seats for d in seat.draws if d.pool.scope != Scope.CLUSTER and not d.pool.cause)
    pools = shared or [other for other in local if other.resource == pool.resource]
    free, most = _plain(pool, supply.in_sum), _plain(pool, supply.most_on_a_node)
    if pool.when_short:
        summary = f"{pool.when_short}."
    elif shared:
        has = _amount(pool, hall.cap(shared[0]))
        summary = f"The cluster has {has}, with {free} free, and this one needs {_plain(pool, need)}."
    elif found.cause == Cause.PLACEMENT:
        summary = (
            f"It needs {_amount(pool, need)} and may run only in {where}, with {free} free. Other hosts have room."
        )
    elif supply.in_sum + SLACK < need:
        total = _plain(pool, hall.supply(found.seats, pool.resource, hall.cap).in_sum)
        summary = f"It needs {_amount(pool, need)}, with {free} of {total} free in {where}."
    elif isinstance(hall.seating.per_node, int):
        parts = f"{_amount(pool, need)} in parts of {_plain(pool, hall.need_on_a_node(draw))}"
        summary = f"It needs {parts}, and too few hosts in {where} have a part free."
    elif supply.most_on_a_node + SLACK < (part := hall.need_on_a_node(draw)):
        hosts = wording.counted(supply.nodes_with_some, "host")
        spread = f"{free} {'is' if pool.unit == MEMORY else 'are'} stranded on {hosts}, at most {most} on one"
        summary = f"No host in {where} has {_amount(pool, part)} free: {spread}."
    else:
        summary = f"It needs {_amount(pool, need)}, which in {where} is free only where something else is short."
    amounts = _amount_facts(pool, need, supply.most_on_a_node, free=supply.in_sum, largest_free=supply.most_on_a_node)
    facts = _place_facts([] if shared else found.seats) | ({"resource": pool.resource} if pool.when_short else amounts)
    facts |= _reach_facts(hall, found.seats, cluster_wide=bool(shared))
    key = _key(found, (p.key for p in pools))
    return Blocker(summary, Fault.CONTENTION, key, facts, _holders(hall, pools), short=(pool.unit,))


def _booked(found: Hindrance) -> Blocker:
    hall, first = found.hall, found.bars[0]
    others = f" and {wording.counted(len(found.bars) - 1, 'other')}" if len(found.bars) > 1 else ""
    if first.offered <= 0:
        late = "now"
    elif math.isinf(hall.seating.duration_s):
        late = "soon, and this one sets no time limit"
    else:
        late = "before this one would end"
    summary = f"There is room, but it is reserved for {first.text}{others}, which needs it {late}."
    facts: dict[str, Fact] = {f"free_{SLOTS}": hall.supply(found.seats, SLOTS, hall.free).in_sum}
    on_nodes = only(room_from(hall, 0, ahead_of(hall)), lambda pool: pool.scope != Scope.CLUSTER)
    facts |= _reach_facts(hall, found.seats, cluster_wide=hall.fits(found.seats, on_nodes))
    holders = {id_: hall.board.pending[id_][0].size for bar in found.bars for id_ in bar.holders}
    # Two jobs can have one name and one user.
    key = _key(found, (" ".join((bar.text, *bar.holders)) for bar in found.bars))
    return Blocker(summary, Fault.CONTENTION, key, facts, holders)
