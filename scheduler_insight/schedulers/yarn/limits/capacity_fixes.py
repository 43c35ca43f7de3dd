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
from .capacity_checks import highest_user_weight
from .cluster import YarnCluster
from .common import above, ladder, more_applications, needed_more_of, raising, widening
from .limit import Limit
from .queue_settings import key, value

MOST_USER_FACTOR = 100


def adjustments(board: YarnCluster, limit: Limit, app: Application, steps: Mapping[str, float]) -> list[Adjustment]:
    path, partition = limit.account.queue, limit.account.partition
    if limit.cause == Cause.QUEUE_LIMIT:
        return [_maximum(board, limit, app, steps)]
    if limit.cause == Cause.USER_LIMIT:
        factor, percent = _of_users(board, path)
        if number(value(board, path, names.USER_FACTOR), 1) == -1:
            return [percent]
        return [factor, percent] if limit.setting.endswith(names.USER_FACTOR) else [percent, factor]
    if limit.cause == Cause.AM_LIMIT:
        current = number(value(board, path, names.AM_PERCENT, partition) or value(board, path, names.AM_PERCENT), 0.1)
        share = _adjustment(board, path, "AM share", names.AM_PERCENT, above(current, 1, 0.01), partition)
        return [*_of_users(board, path), share] if limit.account.user else [share]
    if (
        limit.cause == Cause.APP_COUNT_LIMIT
        and path
        and queue_settings.template_of(board.snapshot.queues[path], names.PARALLEL_APPS)
    ):
        return [
            _adjustment(
                board, path, "cap on running applications", names.PARALLEL_APPS, more_applications(board, limit)
            )
        ]
    return []


def _adjustment(
    board: YarnCluster, path: str, what: str, name: str, values: Iterable[float | str], partition: str = ""
) -> Adjustment:
    queue, title = board.snapshot.queues[path], f"{path}'s {what}"
    if template := queue_settings.template_of(queue, name, partition):
        title = f"the {what} of {path} and its siblings, in {queue.parent}'s {template},"
    setting, current = key(board, path, name, partition), value(board, path, name, partition)
    return ladder(queue.parent if template else path, title, setting, current, values)


def _of_users(board: YarnCluster, path: str) -> list[Adjustment]:
    factor, percent = (
        number(value(board, path, names.USER_FACTOR), 1),
        number(value(board, path, names.USER_PERCENT), 100),
    )
    # -1 lifts a user's limit, yet holds their masters to the queue's guarantee, which a factor above 1 does not.
    factors = above(1 if factor == -1 else factor, MOST_USER_FACTOR, 0.1)
    percents = above(percent, 100 // highest_user_weight(board, path), 1)
    return [
        _adjustment(board, path, names.USER_FACTOR, names.USER_FACTOR, factors),
        _adjustment(board, path, names.USER_PERCENT, names.USER_PERCENT, percents),
    ]


def _maximum(board: YarnCluster, limit: Limit, app: Application, steps: Mapping[str, float]) -> Adjustment:
    path, partition = limit.account.queue, limit.account.partition
    if not shares.maximum(board, board.lineage(path)[-1], partition):
        return _open_partition(board, path, partition)
    current = value(board, path, names.MAXIMUM_SHARE, partition) or ""
    first = _access(board, path, partition)
    values: Iterable[float | str] = above(number(current), 100, 1)
    if current.startswith("[") or (not current and _capacity(board, path).startswith("[")):
        amounts, ceiling = names.read_amounts(current), shares.maximum(board, board.lineage(path)[1], partition)
        wider = widening(amounts, ceiling, needed_more_of(board, limit, app), {VCORES: 1, **steps})
        values = map(names.absolute_text, wider)
        if not current:
            # It is the form of the capacity that makes YARN read the maximum as amounts.
            first[key(board, path, names.SHARE, partition)] = names.absolute_text({MEMORY: 0, VCORES: 0})
    adjustment = _adjustment(
        board, path, "maximum capacity" + f" on {partition}" * bool(partition), names.MAXIMUM_SHARE, values, partition
    )
    return replace(adjustment, steps=[{**first, **step} for step in adjustment.steps])


def _open_partition(board: YarnCluster, leaf: str, partition: str) -> Adjustment:
    """No queue has a capacity on the partition. Siblings' capacities must add up to 100, so one branch gets all."""
    settings = _access(board, leaf, partition)
    for path in reversed(board.lineage(leaf)):
        usual = _capacity(board, path) if "." in path else ""
        everything = names.absolute_text({MEMORY: 0, **board.total(partition)}) if usual.startswith("[") else "100"
        settings[key(board, path, names.SHARE, partition)] = "1w" if usual.endswith("w") else everything
    adjustment = _adjustment(board, leaf, f"capacity on {partition}", names.SHARE, (), partition)
    return raising("", adjustment.title, "0", [settings] if partition else [])


def _capacity(board: YarnCluster, path: str) -> str:
    return value(board, path, names.SHARE) or ""


def _access(board: YarnCluster, path: str, partition: str) -> dict[str, str]:
    """A queue may use only partitions that its parent may."""
    found = {}
    for level in reversed(board.lineage(path)[:-1]) if partition else ():
        labels = list(filter(None, (value(board, level, names.LABELS) or "").split(",")))
        if not {queue_settings.EVERY_PARTITION, partition} & set(labels):
            found[key(board, level, names.LABELS)] = ",".join([*labels, partition])
    return found
