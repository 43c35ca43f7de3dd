"""One obstacle put into a sentence, facts and holders."""

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.blockers import Blocker, BlockerKey, digest, prefixed
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.domain.resources import COMMON_RESOURCES, JOBS, MEMORY, Resources
from scheduler_insight.domain.snapshot import Application, Fact, Node, Request
from scheduler_insight.domain.verdict import Gauge

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from ..limits.limit import KeptRoom, Limit
from .nodes import NoRoom, demand, holders_on
from .obstacles import Obstacle


def describe(cluster: YarnCluster, policy: YarnPolicy, app: Application, obstacle: Obstacle) -> Blocker:
    stopper, request = obstacle.stopper, obstacle.request
    if isinstance(stopper, KeptRoom):
        return _kept(cluster, stopper)
    if isinstance(stopper, NoRoom):
        described = _no_room(cluster, policy, app, stopper, request)
    elif obstacle.cause == Cause.NEVER_FITS:
        described = _never_under(policy, stopper, request)
    else:
        described = _limit(cluster, app, stopper, request)
    if stopper.short and stopper.short[0] != JOBS:
        return replace(described, facts={**described.facts, "resource": policy.own_name(stopper.short[0])})
    return described


def gauge(limit: Limit) -> Gauge:
    def closeness(name: str) -> float:
        return (limit.used.get(name, 0) + limit.asked.get(name, 0)) / (limit.cap[name] or 1)

    name = limit.short[0] if limit.short else max(limit.cap, key=closeness)
    amounts = (limit.cap.get(name, 0), limit.used.get(name, 0), limit.asked.get(name, 0))
    return Gauge(limit.title, name, *amounts, bool(limit.short), limit.account.queue, limit.setting)


def _limit_facts(limit: Limit) -> dict[str, Fact]:
    used = resources.only(limit.used, limit.cap)
    if limit.cause == Cause.APP_COUNT_LIMIT:
        facts: dict[str, Fact] = {"limit_jobs": limit.cap[JOBS], "application_count": used[JOBS]}
    elif limit.cause == Cause.AM_LIMIT:
        facts = prefixed("am_limit", limit.cap) | prefixed("am_used", used)
        facts = {name.replace("_memory", ""): amount for name, amount in facts.items()}
    else:
        facts = prefixed("limit", limit.cap) | prefixed("used", used)
    whose = {"queue": limit.account.queue, "user": limit.account.user, "setting": limit.setting}
    return facts | {name: value for name, value in whose.items() if value}


def _verb(amounts: Resources, names: tuple[str, ...]) -> str:
    return "is" if len(names) == 1 and (names[0] == MEMORY or amounts.get(names[0]) == 1) else "are"


def _allows(limit: Limit, cap: str) -> str:
    queue, user, partition = limit.account.queue, limit.account.user, limit.account.partition
    where = f"in partition {partition}" if partition else ""
    return " ".join(filter(None, [queue or "The cluster", "allows", user, cap, limit.purpose, where]))


def _limit(cluster: YarnCluster, app: Application, limit: Limit, request: Request) -> Blocker:
    cap, used, asked = (wording.amounts(amounts, limit.short) for amounts in (limit.cap, limit.used, limit.asked))
    holders = cluster.holders(limit.account)
    if limit.cause == Cause.APP_COUNT_LIMIT:
        who = f"{limit.account.user} has" if limit.account.user else "has"
        summary = f"{_allows(limit, cap)}, and {who} {wording.number(limit.used.get(JOBS, 0))} running."
    elif limit.cause == Cause.USER_LIMIT:
        holder = "this application holds" if set(holders) == {app.id} else f"{app.user} holds"
        summary = f"{_allows(limit, cap)}, and {holder} {used} already."
    else:
        needs = f" and this one needs {asked}" if request.sized else ""
        summary = f"{_allows(limit, cap)}; {used} {_verb(limit.used, limit.short)} in use{needs}."
    # Holders are kept once for each blocker, and those of a special resource are not those of memory.
    special = [name for name in limit.short[:1] if name not in (*COMMON_RESOURCES, JOBS)]
    key = BlockerKey(limit.cause, (*limit.account, *special))
    return Blocker(summary, Fault.CONFIGURATION, key, _limit_facts(limit), holders, limit.short)


def _never_under(policy: YarnPolicy, limit: Limit, request: Request) -> Blocker:
    """`limit` is as it would be on an empty cluster, where only the application's own master uses it."""
    cap = wording.amounts(limit.cap, limit.short) if resources.positive(limit.cap) else "nothing"
    room = resources.only(resources.subtract(limit.cap, limit.used), limit.short)
    largest = {
        name: max(left // policy.step(name) * policy.step(name), 0) for name, left in room.items() if name != JOBS
    }
    own = f", its own master takes {wording.amounts(limit.used, limit.short)}" if resources.positive(limit.used) else ""
    needs = f", and this one needs {wording.amounts(request.size, limit.short)}" if largest and cap != "nothing" else ""
    summary = f"{_allows(limit, cap)}{own}{needs}, so waiting will not help."
    facts = {
        name: fact for name, fact in _limit_facts(limit).items() if "used" not in name and name != "application_count"
    }
    return Blocker(
        summary,
        Fault.CONFIGURATION,
        BlockerKey(Cause.NEVER_FITS, (limit.cause, *limit.account)),
        facts | prefixed("maximum", largest),
    )


def _kept(cluster: YarnCluster, kept: KeptRoom) -> Blocker:
    first = cluster.applications[kept.applications[0]]
    others = f", like {wording.counted(len(kept.applications) - 1, 'other')}," if len(kept.applications) > 1 else ""
    summary = f"There is room, but {first.name or first.id} ({first.user}){others} {kept.reason}."
    holders = {
        id_: resources.total(cluster.reserved[id_].values())
        if id_ in cluster.reserved
        else cluster.pending[id_][0].size
        for id_ in kept.applications
    }
    ids = sorted(kept.applications)
    blocker = BlockerKey(Cause.OUTRANKED, (*ids[:4], *([digest(ids)] if ids[4:] else [])))
    return Blocker(summary, Fault.CONTENTION, blocker, prefixed("kept", resources.only(kept.amount, [MEMORY])), holders)


def _no_room(cluster: YarnCluster, policy: YarnPolicy, app: Application, room: NoRoom, request: Request) -> Blocker:
    if room.cause == Cause.OUTRANKED:
        owners = sorted(
            {cluster.reserved_nodes[node.id] for node in room.eligible if node.id in cluster.reserved_nodes} - {app.id}
        )
        amount = resources.total(part for owner in owners for part in cluster.reserved[owner].values())
        return _kept(cluster, KeptRoom(tuple(owners), amount, "holds a reservation on it"))
    where = wording.listing(request.places) if request.places else wording.partition_name(request.partition)
    size = demand(policy, request)
    nodes = digest(node.id for node in room.eligible) if room.eligible else "0"
    blocker = BlockerKey(room.cause, (request.partition, *room.short, *request.places[:4]), nodes)
    facts: dict[str, Fact] = (
        {"node": request.places[0]} if len(request.places) == 1 and request.places[0][0] != "/" else {}
    )
    if room.cause == Cause.NODE_UNAVAILABLE:
        return Blocker(_unavailable(cluster, room, request, where), Fault.CLUSTER, blocker, facts)
    needs = wording.amounts(size, room.short)
    if room.cause == Cause.NEVER_FITS:
        return _too_large(room, size, where, blocker, facts)

    frees = [resources.positive(resources.only(cluster.free[node.id], room.short)) for node in room.eligible]
    free = resources.only(resources.total(frees), room.short)
    most = {name: max((amounts.get(name, 0) for amounts in frees), default=0) for name in room.short}
    facts |= prefixed("free", free) | prefixed("largest_free", most)
    holders = holders_on(cluster, room, request)
    if room.cause == Cause.PLACEMENT:
        if request.places and room.eligible:
            left = f"{wording.amounts(most)} {_verb(most, room.short)} free"
            summary = f"It needs {needs} and may run only on {where}, where {left}."
        else:
            ruled_out = wording.counted(len(request.barred), "node")
            rest = "the rest are full" if room.eligible else "no other would serve"
            summary = f"Its placement rule ({request.constraint}) rules out {ruled_out}, and {rest}."
        return Blocker(summary, Fault.USER, blocker, facts, holders, room.short)
    if resources.lacking(resources.only(size, room.short), free):
        lacks = wording.listing([wording.resource_name(name) for name in room.short])
        wanted = f" and this one needs {needs}" if request.sized else ""
        subject = (
            "The nodes that are large enough are"
            if len(room.eligible) < _up(room)
            else f"{where if request.places else where[0].upper() + where[1:]} is"
        )
        summary = f"{subject} out of {lacks}: {wording.amounts(free)} {_verb(free, room.short)} free{wanted}."
    else:
        facts |= prefixed("stranded", free)
        spread = wording.counted(sum(map(bool, frees)), "node")
        summary = (
            f"No node has {needs} free: {wording.amounts(free)} {_verb(free, room.short)} stranded on {spread} "
            f"in {where}, at most {wording.amounts(most)} on one."
        )
    return Blocker(summary, Fault.CONTENTION, blocker, facts, holders, room.short)


def _up(room: NoRoom) -> int:
    return sum(node.up for node in room.candidates.in_place)


def _unavailable(cluster: YarnCluster, room: NoRoom, request: Request, where: str) -> str:
    def named(node: Node) -> str:
        state = "drained" if node.id in cluster.changes.drain else node.scheduler_state.lower()
        return f"{node.host} ({state}{'' if node.total else ', size not known'})"

    found = room.candidates
    if not found.in_partition:
        return f"There is no node in {wording.partition_name(request.partition)}."
    if any(node.up for node in found.large):
        down = wording.listing([named(node) for node in found.in_partition if not node.up])
        return f"Its queue's share of {where} is too small for it while nodes are down: {down}."
    down = wording.listing([named(node) for node in sorted(found.large, key=lambda node: not node.total)])
    if any(node.up for node in found.in_place) and not any(node.total for node in found.large):
        return f"No node that is up is large enough for it, and one that is down may or may not be: {down}."
    if any(node.id in cluster.changes.drain for node in found.large):
        return f"Every node that could take it would be out of service: {down}."
    return f"Every node that could take it is down: {down}."


def _too_large(room: NoRoom, size: Resources, where: str, blocker: BlockerKey, facts: dict[str, Fact]) -> Blocker:
    if not (nodes := room.candidates.in_place):
        return Blocker(
            f"It may run only on {where}, and its partition has no such node in service.", Fault.USER, blocker, facts
        )
    # Of the nodes that have enough of all else, where there are such.
    others = {name: amount for name, amount in size.items() if name != room.short[0]}
    close = [node for node in nodes if resources.fits(others, node.total)] or nodes
    largest = resources.only(max(close, key=lambda node: node.total.get(room.short[0], 0)).total, room.short)
    summary = (
        f"It asks for {wording.amounts(size, room.short)} in one container, and the largest node in {where} "
        f"has {wording.amounts(largest)}, so waiting will not help."
    )
    return Blocker(summary, Fault.USER, blocker, facts | prefixed("maximum", largest))
