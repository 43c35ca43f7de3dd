"""The Capacity Scheduler's limits, with the arithmetic of Hadoop 3.4."""

import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from scheduler_insight.domain import regex, resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.settings import BadSetting, Setting
from scheduler_insight.domain.snapshot import Application, Queue, Request, Snapshot
from scheduler_insight.explain.model import Rejection
from scheduler_insight.explain.plans import Adjustment
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import number

from . import capacity_fixes, capacity_forms, capacity_rejections, capacity_validation, queue_settings
from .calculator import Calculator
from .cluster import YarnCluster
from .common import YarnPolicy
from .forms import WHOLE_NUMBER, check_resources, quoted
from .limit import KeptRoom, Limit, Move
from .lines import fullness_from_root, kept_by_blocked_line, kept_by_reservations, place_in_line
from .masters import master_shares
from .maxima import maxima
from .users import user_limit

# `rmadmin` reads spaces, commas and equals signs in its argument as more nodes and labels.
PLAIN_NAME = regex.compile(r"\w[\w.-]*")
LABEL_PROVIDERS = {
    "distributed": "by changing what its yarn.nodemanager.node-labels.provider reports",
    "delegated-centralized": "by changing what the ResourceManager's yarn.resourcemanager.node-labels.provider reports",
}


class CapacityPolicy(YarnPolicy):
    charges_reservations = True

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        if "Dominant" in snapshot.settings.get(names.CALCULATOR, ""):
            self.counted = self.every_resource
        self._calc = Calculator({name: self.step(name) for name in self.counted})

    def limits(self, cluster: YarnCluster, application: Application, request: Request) -> list[Limit]:
        if application.queue not in self.snapshot.queues:
            return []
        found = list(self.running_caps(cluster, application))
        if request.master and application.id not in cluster.activated:
            found += master_shares(self._calc, cluster, application, request)
        of_queues = list(maxima(self._calc, cluster, application, request))
        # A queue at its maximum is refused before its users are looked at; one that is nearly there, after.
        reached = [
            limit
            for limit in of_queues
            if limit.short and not resources.fits(self._calc.steps, resources.subtract(limit.cap, limit.used))
        ]
        nearly = [limit for limit in of_queues if limit not in reached]
        return [*found, *reached, user_limit(self._calc, cluster, application, request), *nearly]

    def kept(self, cluster: YarnCluster, application: Application, request: Request) -> KeptRoom | None:
        if application.queue not in self.snapshot.queues or application.id in cluster.reserved:
            return None
        return kept_by_reservations(self._calc, cluster, application, request) or kept_by_blocked_line(
            self._calc, cluster, application, request
        )

    def adjustments(self, cluster: YarnCluster, limit: Limit, application: Application) -> list[Adjustment]:
        return capacity_fixes.adjustments(cluster, limit, application, self._calc.steps) or super().adjustments(
            cluster, limit, application
        )

    def rank(self, cluster: YarnCluster, application: Application) -> tuple[Any, ...]:
        """The queue that has used least of its guarantee goes first, at each level."""
        partition = cluster.pending[application.id][0].partition
        branch = fullness_from_root(self._calc, cluster, application.queue, partition)
        return application.id not in cluster.reserved, branch, place_in_line(cluster, application)

    def move(self, host: str, partition: str) -> Move | None:
        if how := LABEL_PROVIDERS.get(self.snapshot.settings.get(names.LABEL_SOURCE, "").strip()):
            return Move(how=how)
        if not all(PLAIN_NAME.fullmatch(name) for name in (host, partition or host)):
            return Move()
        return Move(shlex.join(["yarn", "rmadmin", "-replaceLabelsOnNode", f"{host}={partition}"]))

    def rejection(self, cluster: YarnCluster, application: Application) -> Rejection | None:
        return capacity_rejections.rejection(cluster, application)

    def running_cap_key(self, cluster: YarnCluster, path: str) -> str:
        return queue_settings.key(cluster, path, names.PARALLEL_APPS)

    def cluster_request_caps(self, cluster: YarnCluster) -> Resources:
        tried = {
            name: number(value) for name, key in names.MAXIMUM.items() if (value := cluster.changes.settings.get(key))
        }
        return {**self._seen_request_caps, **tried}

    @cached_property
    def _seen_request_caps(self) -> Resources:
        """`/conf` misses a raise until a restart. The queues show it, since none may allow more than the cluster."""
        settings, found = self.snapshot.settings, {}
        for name, key in names.MAXIMUM.items():
            of_queues = (names.capacity_key(path, names.QUEUE_MAXIMUM[name]) for path in self.snapshot.queues)
            if most := max(number(settings.get(shown_in)) for shown_in in (key, *of_queues)):
                found[name] = most
        return found

    def queue_request_caps(self, cluster: YarnCluster, path: str) -> list[tuple[Resources, str]]:
        others = names.read_amounts(queue_settings.seen(cluster, path, names.QUEUE_MAXIMA) or "")
        caps = [(others, queue_settings.key(cluster, path, names.QUEUE_MAXIMA))]
        for resource, name in names.QUEUE_MAXIMUM.items():
            value = queue_settings.value(cluster, path, name)
            # A queue without a value of its own reports the cluster's.
            inherited = number(value) == self._seen_request_caps.get(resource)
            if value and (not inherited or queue_settings.changed(cluster, path, name)):
                caps.append(({resource: number(value)}, queue_settings.key(cluster, path, name)))
        return caps

    def own_settings(self, cluster: YarnCluster) -> Iterable[Setting]:
        of_users = (names.user_cap_key("capacity", user) for user in self.users)
        return [
            *capacity_forms.listing(cluster, self._partitions),
            *(Setting(name, cluster.setting(name) or "", WHOLE_NUMBER.words) for name in of_users),
        ]

    def check_alone(self, changed: YarnCluster, name: str, value: str) -> None:
        if capacity_forms.USER_CAP.fullmatch(name):
            return WHOLE_NUMBER.check(name, value)
        if not (target := capacity_forms.read_key(changed, self._children, name)):
            return super().check_alone(changed, name, value)
        path, partition = target.queues[0].path, target.partition
        if value == (present := queue_settings.seen(changed, path, target.name, partition)):
            return None
        target.form.check(name, value)
        check_resources(name, value, dict.fromkeys([*self.every_resource, *names.read_amounts(present or "")]))
        named = (
            set(value.split(",")) - {"*", *(present or "").split(",")} if target.name == names.LABELS else {partition}
        )
        if unknown := sorted(named - set(self._partitions)):
            raise BadSetting(f"{quoted(name)} names {quoted(unknown[0])}, and there is no such partition.")
        if not present and value != "0" and queue_settings.is_barred(changed, path, partition):
            labels = queue_settings.key(changed, path, names.LABELS)
            raise BadSetting(f"{name} would change nothing while {path} may not use {partition}; add it to {labels}.")
        return None

    def refusals_together(self, seen: YarnCluster, changed: YarnCluster) -> list[str]:
        keys = (capacity_forms.read_key(changed, self._children, name) for name in changed.changes.settings)
        targets = [target for target in keys if target]
        return [
            *capacity_validation.refusals(seen, changed, self._calc, self._children, self._partitions, targets),
            *self._wrong_request_caps(changed, targets),
        ]

    def _wrong_request_caps(self, changed: YarnCluster, targets: list[capacity_forms.Target]) -> Iterator[str]:
        lowered = "YARN refuses to lower {} from {} when queues are refreshed; that takes a restart."
        cluster = self.cluster_request_caps(changed)
        for resource, name in names.QUEUE_MAXIMUM.items():
            if cluster.get(resource, 0) < self._seen_request_caps.get(resource, 0):
                yield lowered.format(names.MAXIMUM[resource], names.plain(self._seen_request_caps[resource]))
            for path in (target.queues[0].path for target in targets if target.name == name):
                key, value = queue_settings.key(changed, path, name), number(queue_settings.value(changed, path, name))
                if value < (present := number(queue_settings.seen(changed, path, name))):
                    yield lowered.format(key, names.plain(present))
                elif value > (most := cluster.get(resource, value)):
                    yield f"{key} may not be above {names.MAXIMUM[resource]}, which is {names.plain(most)}; raise both."

    @cached_property
    def _children(self) -> dict[str, list[Queue]]:
        found: dict[str, list[Queue]] = {}
        for queue in filter(lambda queue: queue.parent, self.snapshot.queues.values()):
            found.setdefault(queue.parent, []).append(queue)
        return found

    @cached_property
    def _partitions(self) -> list[str]:
        of_queues = {partition for queue in self.snapshot.queues.values() for partition in queue.shares}
        asked = {request.partition for app in self.snapshot.applications.values() for request in app.requests}
        return sorted({"", *of_queues, *asked, *(node.partition for node in self.snapshot.nodes.values())})
