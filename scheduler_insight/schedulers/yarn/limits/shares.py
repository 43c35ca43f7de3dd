"""A Capacity Scheduler queue's guarantee and maximum: as reported, unless a simulation changes what they rest on."""

import math
from collections.abc import Mapping

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import NOTHING, Resources
from scheduler_insight.domain.snapshot import Share
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import number

from .cluster import YarnCluster
from .queue_settings import changed, is_barred, value

# YARN multiplies in 32-bit floats, so 70% of 10 GB comes out one megabyte short.
FLOAT_SLACK = 1 - 2e-7


def seen(cluster: YarnCluster, path: str, partition: str) -> Share:
    return cluster.snapshot.queues[path].shares.get(partition) or Share()


def guarantee(cluster: YarnCluster, path: str, partition: str) -> Resources:
    return _shares(cluster, path, partition)[0]


def maximum(cluster: YarnCluster, path: str, partition: str) -> Resources:
    return _shares(cluster, path, partition)[1]


def _shares(cluster: YarnCluster, path: str, partition: str) -> tuple[Resources, Resources]:
    if (key := ("shares", path, partition)) not in cluster.memo:
        cluster.memo[key] = _worked_out(cluster, path, partition)
    found: tuple[Resources, Resources] = cluster.memo[key]
    return found


def _worked_out(cluster: YarnCluster, path: str, partition: str) -> tuple[Resources, Resources]:
    reported, capacity = seen(cluster, path, partition), value(cluster, path, names.SHARE, partition) or ""
    new_capacity = changed(cluster, path, names.SHARE, partition)
    if not (parent := cluster.snapshot.queues[path].parent):
        total = cluster.total(partition)
        if total == cluster.seen_totals.get(partition, NOTHING) and not new_capacity:
            return reported.guaranteed, reported.maximum
        return (total, total) if capacity or not partition else (NOTHING, NOTHING)
    if cluster.changes.settings and is_barred(cluster, path, partition):
        return NOTHING, NOTHING

    parent_guarantee, parent_maximum = _shares(cluster, parent, partition)
    parent_seen = seen(cluster, parent, partition)
    guaranteed, most = reported.guaranteed, reported.maximum
    # A weight or an amount is worth more or less as those of its siblings change.
    relative = capacity.endswith(("w", "]")) and any(key.endswith(".capacity") for key in cluster.changes.settings)
    if parent_guarantee != parent_seen.guaranteed or new_capacity or relative:
        if capacity.startswith("["):
            guaranteed = _amounts_within(
                parent_guarantee, names.read_amounts(capacity), _capacities(cluster, parent, partition)
            )
        else:
            percent = str(weight_percent(cluster, path, partition)) if capacity.endswith("w") else capacity
            guaranteed = _part_of(parent_guarantee, percent or "0")
    if parent_maximum != parent_seen.maximum or changed(cluster, path, names.MAXIMUM_SHARE, partition) or new_capacity:
        most = _part_of(
            parent_maximum, value(cluster, path, names.MAXIMUM_SHARE, partition) or ("100" if capacity else "0")
        )
    return guaranteed, most


def weight_percent(cluster: YarnCluster, path: str, partition: str) -> float:
    weights = _capacities(cluster, cluster.snapshot.queues[path].parent, partition)
    total = sum(number(weight.removesuffix("w")) for weight in weights.values())
    return 100 * number(weights[path].removesuffix("w")) / (total or 1)


def _capacities(cluster: YarnCluster, parent: str, partition: str) -> dict[str, str]:
    if (key := ("capacities", parent, partition)) not in cluster.memo:
        children = (queue.path for queue in cluster.snapshot.queues.values() if queue.parent == parent)
        cluster.memo[key] = {path: value(cluster, path, names.SHARE, partition) or "" for path in children}
    found: dict[str, str] = cluster.memo[key]
    return found


def _amounts_within(whole: Resources, own: Resources, siblings: Mapping[str, str]) -> Resources:
    """Where siblings are promised more than their parent has, all shrink alike."""
    promised = resources.total(map(names.read_amounts, siblings.values()))
    return resources.positive(
        {
            name: math.floor(amount * min(whole.get(name, 0) / promised[name], 1))
            for name, amount in own.items()
            if amount
        }
    )


def _part_of(whole: Resources, part: str) -> Resources:
    if part.startswith("["):
        # A type that is not named gets nothing.
        return resources.positive(resources.least(whole, resources.only(names.read_amounts(part), whole)))
    fraction = 1 if part == "-1" else number(part) / 100
    slack = 1 if (fraction * 1024) % 1 == 0 else FLOAT_SLACK
    return resources.positive({name: math.floor(amount * fraction * slack) for name, amount in whole.items()})
