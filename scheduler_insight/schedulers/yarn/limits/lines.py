"""The order in which the Capacity Scheduler serves, and the room that it keeps for those ahead."""

import math
from itertools import chain
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.cluster import Account, arrival
from scheduler_insight.domain.resources import MEMORY, NOTHING, Resources
from scheduler_insight.domain.snapshot import Application, Request
from scheduler_insight.schedulers.yarn.names import capacity_key

from . import shares
from .calculator import Calculator
from .cluster import HELD, YarnCluster
from .limit import KeptRoom
from .maxima import maxima
from .users import user_limit


def fullness(calc: Calculator, cluster: YarnCluster, path: str, partition: str) -> tuple[float, float, str]:
    held = cluster.used(Account(HELD, path, "", partition))
    # A grant replaces the amounts of one branch only, so the others keep their answers.
    found: tuple[float, float, str]
    known, found = cluster.memo.get(key := ("fullness", path, partition), (None, (0, 0, path)))
    if known is not held:
        guaranteed = calc.size(cluster, partition, shares.guarantee(cluster, path, partition))[0]
        used = calc.size(cluster, partition, held)[0]
        found = used / guaranteed if guaranteed else math.inf, -guaranteed, path
        cluster.memo[key] = held, found
    return found


def fullness_from_root(calc: Calculator, cluster: YarnCluster, path: str, partition: str) -> tuple[Any, ...]:
    if (found := cluster.until_next_grant.get(key := ("fullness from root", path, partition))) is None:
        lineage = cluster.lineage(path)
        above = fullness_from_root(calc, cluster, lineage[1], partition) if lineage[1:] else ()
        found = cluster.until_next_grant[key] = (*above, fullness(calc, cluster, path, partition)) if lineage else ()
    return found


def place_in_line(cluster: YarnCluster, app: Application) -> tuple[Any, ...]:
    fair = cluster.setting(capacity_key(app.queue, "ordering-policy")) == "fair"
    held = app.holding.get(MEMORY, 0) + cluster.granted.get(app.id, NOTHING).get(MEMORY, 0) if fair else 0
    return held, arrival(app)


def kept_by_reservations(calc: Calculator, cluster: YarnCluster, app: Application, request: Request) -> KeptRoom | None:
    """A reservation counts as use of the partition, whichever node it is on."""
    partition = request.partition
    owners = {id_: parts[partition] for id_, parts in cluster.reserved.items() if partition in parts}
    asked = resources.only(request.size, calc.counted)
    if not owners or resources.fits(asked, calc.headroom(cluster, cluster.lineage(app.queue)[-1], partition)):
        return None
    return KeptRoom(tuple(owners), resources.total(owners.values()), "holds a reservation on it")


def kept_by_blocked_line(calc: Calculator, cluster: YarnCluster, app: Application, request: Request) -> KeptRoom | None:
    """A request too large for its queue's headroom stops those behind it, and keeps that room from siblings."""
    partition, asked = request.partition, resources.only(request.size, calc.counted)
    reason = "is ahead in line with a request that does not fit yet"

    def stuck_in(leaf: str) -> Application | None:
        if (key := ("stuck", leaf, partition)) not in cluster.until_next_grant:
            cluster.until_next_grant[key] = _stuck_head(calc, cluster, leaf, partition)
        found: Application | None = cluster.until_next_grant[key]
        return found

    head = stuck_in(app.queue)
    if head and place_in_line(cluster, head) < place_in_line(cluster, app):
        return _kept_for(calc, [head], cluster, calc.headroom(cluster, app.queue, partition), reason)
    lineage = cluster.lineage(app.queue)
    withheld: Resources = NOTHING
    heads: list[Application] = []
    for parent, own in zip(reversed(lineage), reversed(lineage[:-1]), strict=False):
        for leaf in _served_before(calc, cluster, parent, own, partition):
            if head := stuck_in(leaf):
                withheld = resources.add(withheld, calc.exact_headroom(cluster, leaf, partition))
                heads.append(head)
        if not heads:
            continue
        if not resources.fits(asked, resources.subtract(calc.exact_headroom(cluster, parent, partition), withheld)):
            return _kept_for(calc, heads, cluster, withheld, reason)
    return None


def _served_before(calc: Calculator, cluster: YarnCluster, parent: str, own: str, partition: str) -> list[str]:
    """The leaves with waiters under those children of the parent that are less full than its child `own`."""
    if (key := ("leaves by child", parent)) not in cluster.memo:
        cluster.memo[key] = {}
        for leaf in cluster.waiters:
            if parent in (lineage := cluster.lineage(leaf))[1:]:
                cluster.memo[key].setdefault(lineage[lineage.index(parent) - 1], []).append(leaf)
    by_child: dict[str, list[str]] = cluster.memo[key]
    own_fullness = fullness(calc, cluster, own, partition)
    before = (leaves for child, leaves in by_child.items() if fullness(calc, cluster, child, partition) < own_fullness)
    return sorted(chain.from_iterable(before))


def _kept_for(
    calc: Calculator, heads: list[Application], cluster: YarnCluster, amount: Resources, reason: str
) -> KeptRoom:
    own_maxima = maxima(calc, cluster, heads[0], cluster.pending[heads[0].id][0])
    return KeptRoom(tuple(head.id for head in heads), amount, reason, next((m for m in own_maxima if m.short), None))


def _stuck_head(calc: Calculator, cluster: YarnCluster, leaf: str, partition: str) -> Application | None:
    if leaf not in cluster.waiters:
        return None
    room = calc.exact_headroom(cluster, leaf, partition)
    if min(room.values()) <= 0 or resources.fits(_largest_asked(calc, cluster, leaf), room):
        return None
    stuck = [
        app
        for app in cluster.waiters[leaf]
        if app.id in cluster.activated
        and (requests := cluster.pending.get(app.id))
        and not resources.fits(resources.only(requests[0].size, calc.counted), room)
        and requests[0].partition == partition
        and app.id not in cluster.reserved
    ]
    stuck.sort(key=lambda app: place_in_line(cluster, app))
    return next((app for app in stuck if not user_limit(calc, cluster, app, cluster.pending[app.id][0]).short), None)


def _largest_asked(calc: Calculator, cluster: YarnCluster, leaf: str) -> Resources:
    """At least as large as any request in the leaf, throughout a simulation: a grant only takes requests away."""
    if (found := cluster.memo.get(key := ("largest asked", leaf))) is None:
        sizes = [request.size for app in cluster.waiters[leaf] for request in cluster.pending.get(app.id, ())]
        found = cluster.memo[key] = {
            name: max((size.get(name, 0) for size in sizes), default=0) for name in calc.counted
        }
    return found
