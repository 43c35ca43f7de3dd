"""The Capacity Scheduler's limit on one user, which moves with who else is asking."""

import math

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import MEMORY, NOTHING
from scheduler_insight.domain.snapshot import Application, Request
from scheduler_insight.schedulers.yarn import names

from . import queue_settings, shares
from .calculator import ROUNDING, Calculator, queue_number, user_weight
from .cluster import HELD, MASTERS, YarnCluster
from .limit import Limit


def user_limit(calc: Calculator, cluster: YarnCluster, app: Application, request: Request) -> Limit:
    """The larger of an even share and the minimum percent, at most the guarantee times the factor; times the weight."""
    path, partition = app.queue, request.partition
    guaranteed = resources.only(shares.guarantee(cluster, path, partition), calc.counted)
    base = calc.pick(max, cluster, partition, guaranteed, calc.steps)
    consumed = calc.rounded(cluster.used(Account(HELD, path, "", partition)), math.ceil)
    below = calc.size(cluster, partition, consumed) < calc.size(cluster, partition, base)
    current = base if below else resources.add(consumed, calc.steps)

    # A user is active if they have an activated application, and any application of theirs is asking.
    if (key := ("active", path, partition)) not in cluster.until_next_grant:
        asking = {waiter.user for waiter in cluster.waiting_in(path)}
        cluster.until_next_grant[key] = {user for user in asking if _had_a_master(cluster, path, user, partition)}
    dormant = (
        request.master and app.id in cluster.snapshot.applications and app.user not in cluster.until_next_grant[key]
    )
    active = cluster.until_next_grant[key] | (set() if dormant else {app.user})
    in_use = resources.total([calc.steps, *(cluster.used(Account(HELD, path, user, partition)) for user in active)])
    even = resources.scale(in_use, 1 / (sum(user_weight(cluster, path, user) for user in active) or 1))
    floor = resources.scale(current, queue_number(cluster, path, names.USER_PERCENT) / 100)
    share = calc.pick(max, cluster, partition, even, floor)

    factor = queue_number(cluster, path, names.USER_FACTOR)
    if factor == -1 or not resources.positive(guaranteed):
        most = calc.rounded(shares.maximum(cluster, path, partition), math.floor)
    else:
        most = {name: math.floor(amount * factor + ROUNDING) for name, amount in base.items()}
    limit = calc.pick(min, cluster, partition, share, most)
    weighted = resources.scale(calc.rounded(limit, math.ceil), user_weight(cluster, path, app.user))
    cap = calc.rounded(weighted, math.floor)

    account = Account(HELD, path, app.user, partition)
    used = cluster.used(account)
    net = resources.subtract(used, cluster.reserved.get(app.id, {}).get(partition, NOTHING))
    # Only use above the limit blocks, so the last container can overshoot it.
    over = calc.size(cluster, None, net) > calc.size(cluster, None, cap)
    beyond = resources.lacking(resources.only(net, calc.counted), cap)
    over = over or (bool(beyond) and _goes_by_reservation(calc, cluster, app, request))
    return Limit(
        cause=Cause.USER_LIMIT,
        account=account,
        title=f"Limit for {app.user}",
        cap=cap,
        used=used,
        asked=request.size,
        short=beyond if over else (),
        setting=queue_settings.key(cluster, path, names.USER_FACTOR if limit is most else names.USER_PERCENT),
    )


def _had_a_master(cluster: YarnCluster, path: str, user: str, partition: str) -> bool:
    """A user turns active at the moment of asking, and only with an application in line. Activation does not."""
    seen = cluster.snapshot.queues[path].users.get(user, {}).get(partition)
    return bool(seen and seen.masters.get(MEMORY) and cluster.used(Account(MASTERS, path, user, partition)).get(MEMORY))


def _goes_by_reservation(calc: Calculator, cluster: YarnCluster, app: Application, request: Request) -> bool:
    """To trade a reservation for a container elsewhere, a user must be within the limit in every resource."""
    if app.id in cluster.reserved or not cluster.changes.settings:
        return app.id in cluster.reserved
    size = resources.only(request.size, calc.counted)
    frees = (
        cluster.free[node.id] for node in cluster.nodes.values() if node.up and node.partition == request.partition
    )
    return any(resources.fits(calc.steps, free) and not resources.fits(size, free) for free in frees)
