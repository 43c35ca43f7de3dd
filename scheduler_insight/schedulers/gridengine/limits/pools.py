"""Everything that a job consumes from when it runs in a queue instance."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import JOBS, SLOTS
from scheduler_insight.domain.snapshot import Fact, Node

from ..reading.amounts import whole
from .cell import QUEUE_LIMITS, Cell, Complex
from .instances import Consumption, Pool, Scope
from .quotas import Consumer, QuotaRule, Quotas, evaluated
from .wants import ARRAY, GROUP, PROJECT, TASK_CAP, JobRequest

PER: dict[str, Literal["unit", "node", "request"]] = {"YES": "unit", "JOB": "request", "HOST": "node"}
USER_CAP, ARRAY_CAP = "scheduler.maxujobs", "cluster.max_aj_instances"
# Exclusive use is a pool so large that jobs which share never fill it, and one that does not share takes it all.
EXCLUSIVE = 10**6
WHOSE = {"users": "for {}", "projects": "for project {}", "pes": "in {}", "queues": "in {}", "hosts": "on {}"}
FACT_NAMES = {"users": "user", "projects": "project", "pes": "parallel_environment", "queues": "queue", "hosts": "host"}


class Pools:
    def __init__(self, cell: Cell, nodes: Mapping[str, Node], quotas: Quotas | None = None) -> None:
        self.cell = cell
        self.quotas = quotas or Quotas(cell)
        self._nodes = nodes
        self._made: dict[tuple[str, str], list[Pool]] = {}
        self._shared: dict[str, Pool] = {}

    def capacities(self, instance: str, name: str) -> list[Pool]:
        """Those of the instance, its host and the cluster, where they are set."""
        if (instance, name) not in self._made:
            host, resource = instance.partition("@")[2], self.cell.complex(name)
            own = self.cell.queue_setting(instance, name if name == SLOTS else f"complex_values.{name}")
            levels = (
                (Scope.INSTANCE, instance, own),
                (Scope.NODE, host, f"host.{host}.complex_values.{name}"),
                (Scope.CLUSTER, "The cluster", f"host.global.complex_values.{name}"),
            )
            self._made[instance, name] = [
                self._once(_capacity(resource, scope, title, setting, self.cell.settings[setting]))
                for scope, title, setting in levels
                if setting in self.cell.settings
            ]
        return self._made[instance, name]

    def room(self, want: JobRequest, instance: str, consumed: Mapping[str, float]) -> Iterator[Consumption]:
        for resource in self.cell.consumables:
            name, per = resource.name, PER.get(resource.consumable, "unit")
            if resource.relation == "EXCL":
                amount = EXCLUSIVE if name in consumed else 1
                yield from (Consumption(pool, amount, "node") for pool in self.capacities(instance, name))
            elif name in consumed:
                yield from (Consumption(pool, consumed[name], per) for pool in self.capacities(instance, name))
            if name in consumed and name in want.requests and self._lacks(instance, name):
                none = Pool(f"{instance} no {name}", name, resource.unit, 0, Scope.INSTANCE, instance)
                yield Consumption(self._once(none), consumed[name], per)

    def quota_consumptions(self, consumer: Consumer, consumed: Mapping[str, float]) -> Iterator[Consumption]:
        for rule in self.quotas.applying(consumer):
            for name in (name for name in rule.limits if name in consumed):
                per = PER.get(self.cell.complex(name).consumable, "unit")
                yield Consumption(self._quota(rule, name, consumer), consumed[name], per)

    def consumer(self, want: JobRequest, environment: str, queue: str, host: str) -> Consumer:
        """The host is left out where no rule looks at it, so that a queue's instances are one consumer."""
        return Consumer(want.user, want[GROUP], want[PROJECT], environment, queue, host * self.quotas.go_by_host)

    def caps(self, want: JobRequest, environment: str) -> list[Consumption]:
        settings = self.cell.settings
        counts = [(f"jobs of {want.user}", "maxujobs", USER_CAP, settings.get(USER_CAP), f"of {want.user} at a time")]
        if array := want[ARRAY]:
            counts += [
                (f"tasks of {array}", "-tc", TASK_CAP, want[TASK_CAP], "of this array at a time"),
                (
                    f"instances of {array}",
                    "max_aj_instances",
                    ARRAY_CAP,
                    settings.get(ARRAY_CAP),
                    "of one array at a time",
                ),
            ]
        consumptions = [Consumption(_count(*count), 1, "request") for count in counts]
        if (setting := f"pe.{environment}.slots") in settings:
            title, facts = f"Parallel environment {environment}", {"parallel_environment": environment}
            cap = whole(settings[setting])
            pool = Pool(title, SLOTS, SLOTS, cap, Scope.CLUSTER, title, setting, Cause.PLACEMENT, "in all", facts)
            consumptions.append(Consumption(self._once(pool), 1))
        return consumptions

    def _lacks(self, instance: str, name: str) -> bool:
        node = self._nodes.get(instance.partition("@")[2])
        return not (name in QUEUE_LIMITS or self.capacities(instance, name) or (node and name in node.offers))

    def _quota(self, rule: QuotaRule, name: str, consumer: Consumer) -> Pool:
        whose = rule.counts(consumer)
        if (key := " ".join(("quota", rule.name, name, *whose.values()))) not in self._shared:
            resource, queues = self.cell.complex(name), rule.filters.get("queues")
            facts: dict[str, Fact] = {"rule": rule.name, **{FACT_NAMES[kind]: one for kind, one in whose.items()}}
            among = {"queues": " and ".join(queues.names)} if queues and queues.names != ("*",) else {}
            node = self._nodes.get(consumer.hosts) or Node(id="", host="", up=False)
            self._shared[key] = Pool(
                key=key,
                resource=name,
                unit=resource.unit,
                cap=resource.amount(evaluated(rule.limits[name], node)),
                scope=Scope.NODE if "hosts" in whose else Scope.CLUSTER,
                title=f"Quota rule {rule.name}",
                setting=f"quota.{rule.name}.limit.{name}",
                cause=Cause.USER_LIMIT if "users" in whose else Cause.QUEUE_LIMIT,
                purpose=" ".join(WHOSE[kind].format(one) for kind in WHOSE if (one := (among | whose).get(kind))),
                facts=facts,
            )
        return self._shared[key]

    def _once(self, pool: Pool) -> Pool:
        return self._shared.setdefault(pool.key, pool)


def host_slots(host: str) -> str:
    """The key that the pool of a host's slots has, once they are capped."""
    return f"{host} {SLOTS}"


def _capacity(resource: Complex, scope: Scope, title: str, setting: str, value: str) -> Pool:
    key, name = f"{title} {resource.name}", resource.name
    if resource.relation == "EXCL":
        words = f"Every host that it may use has a job on it, and {name} lets no two share one"
        return Pool(key, name, name, EXCLUSIVE, scope, title, when_short=words)
    return Pool(key, name, resource.unit, resource.amount(value), scope, title, setting)


def _count(key: str, rule: str, setting: str, value: str | None, purpose: str) -> Pool:
    cap = whole(value) or math.inf
    title = "Its own -tc" if setting == TASK_CAP else f"The setting {rule}"
    return Pool(key, JOBS, JOBS, cap, Scope.CLUSTER, title, setting, Cause.APP_COUNT_LIMIT, purpose, {"rule": rule})
