"""The Capacity Scheduler's settings that raise each limit, and the steps in which they are raised."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import MEMORY, VCORES
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.explain.plans import Adjustment
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import number

from . import queue_settings, shares
from .capacity_validation import highest_user_weight
from .cluster import YarnCluster
from .common import above, ladder, more_applications, needed_more_of, raising, widening
from .limit import Limit
from .queue_settings import key, value

MAX_USER_FACTOR = 100


def adjustments(cluster: YarnCluster, limit: Limit, app: Application, steps: Mapping[str, float]) -> list[Adjustment]:
    path, partition = limit.account.queue, limit.account.partition
    if limit.cause == Cause.QUEUE_LIMIT:
        return [_maximum(cluster, limit, app, steps)]
    if limit.cause == Cause.USER_LIMIT:
        factor, percent = _of_users(cluster, path)
        if number(value(cluster, path, names.USER_FACTOR), 1) == -1:
            return [percent]
        return [factor, percent] if limit.setting.endswith(names.USER_FACTOR) else [percent, factor]
    if limit.cause == Cause.AM_LIMIT:
        current = number(
            value(cluster, path, names.AM_PERCENT, partition) or value(cluster, path, names.AM_PERCENT), 0.1
        )
        share = _adjustment(cluster, path, "AM share", names.AM_PERCENT, above(current, 1, 0.01), partition)
        return [*_of_users(cluster, path), share] if limit.account.user else [share]
    if (
        limit.cause == Cause.APP_COUNT_LIMIT
        and path
        and queue_settings.template_of(cluster.snapshot.queues[path], names.PARALLEL_APPS)
    ):
        return [
            _adjustment(
                cluster, path, "cap on running applications", names.PARALLEL_APPS, more_applications(cluster, limit)
            )
        ]
    return []


def _adjustment(
    cluster: YarnCluster, path: str, what: str, name: str, values: Iterable[float | str], partition: str = ""
) -> Adjustment:
    queue, title = cluster.snapshot.queues[path], f"{path}'s {what}"
    if template := queue_settings.template_of(queue, name, partition):
        title = f"the {what} of {path} and its siblings, in {queue.parent}'s {template},"
    setting, current = key(cluster, path, name, partition), value(cluster, path, name, partition)
    return ladder(queue.parent if template else path, title, setting, current, values)


def _of_users(cluster: YarnCluster, path: str) -> list[Adjustment]:
    factor, percent = (
        number(value(cluster, path, names.USER_FACTOR), 1),
        number(value(cluster, path, names.USER_PERCENT), 100),
    )
    # -1 lifts a user's limit, yet holds their masters to the queue's guarantee, which a factor above 1 does not.
    factors = above(1 if factor == -1 else factor, MAX_USER_FACTOR, 0.1)
    percents = above(percent, 100 // highest_user_weight(cluster, path), 1)
    return [
        _adjustment(cluster, path, names.USER_FACTOR, names.USER_FACTOR, factors),
        _adjustment(cluster, path, names.USER_PERCENT, names.USER_PERCENT, percents),
    ]


def _maximum(cluster: YarnCluster, limit: Limit, app: Application, steps: Mapping[str, float]) -> Adjustment:
    path, partition = limit.account.queue, limit.account.partition
    if not shares.maximum(cluster, cluster.lineage(path)[-1], partition):
        return _open_partition(cluster, path, partition)
    current = value(cluster, path, names.MAXIMUM_SHARE, partition) or ""
    first = _access(cluster, path, partition)
    values: Iterable[float | str] = above(number(current), 100, 1)
    if current.startswith("[") or (not current and _capacity(cluster, path).startswith("[")):
        amounts, ceiling = names.read_amounts(current), shares.maximum(cluster, cluster.lineage(path)[1], partition)
        wider = widening(amounts, ceiling, needed_more_of(cluster, limit, app), {VCORES: 1, **steps})
        values = map(names.absolute_text, wider)
        if not current:
            # It is the form of the capacity that makes YARN read the maximum as amounts.
            first[key(cluster, path, names.SHARE, partition)] = names.absolute_text({MEMORY: 0, VCORES: 0})
    adjustment = _adjustment(
        cluster, path, "maximum capacity" + f" on {partition}" * bool(partition), names.MAXIMUM_SHARE, values, partition
    )
    return replace(adjustment, steps=[{**first, **step} for step in adjustment.steps])


def _open_partition(cluster: YarnCluster, leaf: str, partition: str) -> Adjustment:
    """No queue has a capacity on the partition. Siblings' capacities must add up to 100, so one branch gets all."""
    settings = _access(cluster, leaf, partition)
    for path in reversed(cluster.lineage(leaf)):
        usual = _capacity(cluster, path) if "." in path else ""
        everything = names.absolute_text({MEMORY: 0, **cluster.total(partition)}) if usual.startswith("[") else "100"
        settings[key(cluster, path, names.SHARE, partition)] = "1w" if usual.endswith("w") else everything
    adjustment = _adjustment(cluster, leaf, f"capacity on {partition}", names.SHARE, (), partition)
    return raising("", adjustment.title, "0", [settings] if partition else [])


def _capacity(cluster: YarnCluster, path: str) -> str:
    return value(cluster, path, names.SHARE) or ""


def _access(cluster: YarnCluster, path: str, partition: str) -> dict[str, str]:
    """A queue may use only partitions that its parent may."""
    found = {}
    for level in reversed(cluster.lineage(path)[:-1]) if partition else ():
        labels = list(filter(None, (value(cluster, level, names.LABELS) or "").split(",")))
        if not {queue_settings.EVERY_PARTITION, partition} & set(labels):
            found[key(cluster, level, names.LABELS)] = ",".join([*labels, partition])
    return found
