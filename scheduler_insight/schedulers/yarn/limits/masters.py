"""The Capacity Scheduler's shares for application masters, of a queue and of one user."""

import math
from collections.abc import Iterator

from scheduler_insight.domain import regex, resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import MEMORY, VCORES, Resources
from scheduler_insight.domain.snapshot import Application, Request
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import number

from . import queue_settings, shares
from .calculator import Calculator, queue_number, user_weight
from .cluster import HELD, MASTERS, YarnCluster
from .common import measured
from .limit import Gate, Limit

TOLD_USER_CAP = regex.compile(r"User's AM resource limit exceeded.*of the queue = <memory:(\d{1,15}), vCores:(\d{1,9})")


def master_shares(calc: Calculator, cluster: YarnCluster, app: Application, request: Request) -> Iterator[Limit]:
    path, partition = app.queue, request.partition
    account = Account(MASTERS, path, "", partition)
    queue_cap = _master_cap(calc, cluster, path, partition)
    # The first master of a queue is let in, however large.
    alone = cluster.used(account).get(MEMORY, 0) <= 0
    caps = (
        (account, queue_cap, "AM share", queue_settings.key(cluster, path, names.AM_PERCENT, partition)),
        (
            account._replace(user=app.user),
            _user_master_cap(calc, cluster, app, partition, queue_cap),
            f"AM share of {app.user}",
            queue_settings.key(cluster, path, names.USER_FACTOR),
        ),
    )
    # A user's share that equals the queue's is no limit of its own.
    for whose, cap, title, setting in caps[: 1 if resources.fits(queue_cap, caps[1][1]) else 2]:
        yield measured(
            cluster,
            Cause.AM_LIMIT,
            whose,
            cap,
            request.size,
            title=title,
            purpose="for application masters",
            setting=setting,
            gate=Gate.ACTIVATION,
            waived=alone,
        )


def _master_cap(calc: Calculator, cluster: YarnCluster, path: str, partition: str) -> Resources:
    """The scheduler works this out anew only when queues are refreshed, nodes change or the queue's jobs do."""
    if (key := ("masters", path, partition)) not in cluster.memo:
        base = resources.only(shares.guarantee(cluster, path, partition), calc.counted)
        if not partition:
            reach = resources.add(calc.headroom(cluster, path, ""), cluster.used(Account(HELD, path)))
            base = resources.only(reach, calc.counted) if resources.fits(base, reach) else base
        cap = calc.rounded(resources.scale(base, _am_percent(cluster, path, partition)), math.ceil)
        reported = shares.seen(cluster, path, partition).master_cap
        if reported is not None and not _recalculated(cluster):
            reported = resources.only(reported, calc.counted)
            cap = resources.least(cap, reported) if cluster.changes.end else reported
        cluster.memo[key] = cap
    found: Resources = cluster.memo[key]
    return found


def _user_master_cap(
    calc: Calculator, cluster: YarnCluster, app: Application, partition: str, queue_cap: Resources
) -> Resources:
    path = app.queue
    told = TOLD_USER_CAP.search(app.diagnostics)
    if told and not _recalculated(cluster) and not cluster.changes.end:
        return resources.least(queue_cap, {MEMORY: int(told[1]), VCORES: int(told[2])})
    factor = queue_number(cluster, path, names.USER_FACTOR)
    # Users are counted when containers are placed, so those whom a refresh admits do not count within it.
    admitted = (waiter for waiter in cluster.waiting_in(path) if waiter.id in cluster.admitted)
    users = len({waiter.user for waiter in admitted if waiter.admitted or cluster.changes.end} | {app.user})
    part = max(queue_number(cluster, path, names.USER_PERCENT) / 100, 1 / users)
    times = 1 if factor == -1 else factor * min(part * user_weight(cluster, path, app.user), 1)
    cap = resources.scale(shares.guarantee(cluster, path, partition), _am_percent(cluster, path, partition) * times)
    return calc.pick(min, cluster, partition, calc.rounded(cap, math.ceil), queue_cap)


def _am_percent(cluster: YarnCluster, path: str, partition: str) -> float:
    own = queue_settings.value(cluster, path, names.AM_PERCENT, partition)
    return number(own) if own else queue_number(cluster, path, names.AM_PERCENT)


def _recalculated(cluster: YarnCluster) -> bool:
    return bool(cluster.changes.settings) or cluster.totals != cluster.seen_totals
