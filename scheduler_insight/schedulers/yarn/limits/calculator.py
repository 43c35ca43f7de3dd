"""How the Capacity Scheduler compares and rounds amounts, and reads a queue's settings."""

import math
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import number

from . import queue_settings, shares
from .cluster import HELD, YarnCluster

DEFAULTS = {names.AM_PERCENT: 0.1, names.USER_FACTOR: 1, names.USER_PERCENT: 100}
# Keeps a product such as 0.07 x 102400 from being rounded up past the step that it equals.
ROUNDING = 1e-6


class Calculator:
    def __init__(self, steps: Resources) -> None:
        """`steps` has the smallest container's amount of each resource that counts."""
        self.steps = steps
        self.counted = tuple(steps)

    def size(self, cluster: YarnCluster, partition: str | None, amounts: Resources) -> list[float]:
        """Amounts compare by their largest share of the partition, or of the whole cluster, then by the next."""
        if len(self.counted) == 1:
            whole = 1 if partition is None else cluster.total(partition).get(MEMORY) or 1
            return [amounts.get(MEMORY, 0) / whole]
        total = resources.total(cluster.totals.values()) if partition is None else cluster.total(partition)
        return sorted((amounts.get(name, 0) / (total.get(name) or 1) for name in self.counted), reverse=True)

    def pick(self, choose: Any, cluster: YarnCluster, partition: str, *options: Resources) -> Resources:
        picked: Resources = choose(options, key=lambda amounts: self.size(cluster, partition, amounts))
        return picked

    def rounded(self, amounts: Resources, direction: Any) -> Resources:
        nudge = ROUNDING if direction is math.floor else -ROUNDING
        return {name: direction(amounts.get(name, 0) / step + nudge) * step for name, step in self.steps.items()}

    def headroom(self, cluster: YarnCluster, path: str, partition: str) -> Resources:
        """What a queue may still take before it, an ancestor or the partition is full."""
        room: Resources | None = cluster.until_next_grant.get(key := ("headroom", path, partition))
        if room is None:
            room = dict.fromkeys(self.counted, math.inf)
            if lineage := cluster.lineage(path):
                cap = self.rounded(shares.maximum(cluster, path, partition), math.floor)
                own = resources.subtract(cap, cluster.used(Account(HELD, path, "", partition)))
                room = resources.least(self.headroom(cluster, lineage[1], partition) if lineage[1:] else room, own)
            cluster.until_next_grant[key] = room
        return room

    def exact_headroom(self, cluster: YarnCluster, path: str, partition: str) -> Resources:
        """With the part of a step that no container can use. A blocked queue withholds that from its siblings too."""
        room: Resources | None = cluster.until_next_grant.get(key := ("exact headroom", path, partition))
        if room is None:
            used, most = cluster.used(Account(HELD, path, "", partition)), shares.maximum(cluster, path, partition)
            cap: Resources = {name: most.get(name, 0) for name in self.counted}
            for parent in cluster.lineage(path)[1:2]:
                reach = resources.add(self.exact_headroom(cluster, parent, partition), used)
                cap = resources.least(cap, self.rounded(reach, math.floor))
            room = cluster.until_next_grant[key] = {name: cap[name] - used.get(name, 0) for name in self.counted}
        return room


def queue_number(cluster: YarnCluster, path: str, name: str) -> float:
    return number(queue_settings.value(cluster, path, name), DEFAULTS[name])


def user_weight(cluster: YarnCluster, path: str, user: str) -> float:
    return number(queue_settings.value(cluster, path, f"user-settings.{user}.weight"), 1)
