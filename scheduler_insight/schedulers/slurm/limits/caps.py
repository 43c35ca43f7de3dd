"""The limits of partitions, QOS and associations that apply to a job, in the order in which Slurm tests them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import JOBS, MEMORY, RUNTIME

from ..reading.limits import amount_of
from ..reading.values import NODES, number, seconds, whole
from .cluster import MINUTES, Pool, SlurmCluster, Tenant
from .request import JobRequest
from .site import SettingName, Site

BEFORE_NODES = ("GrpJobs", "GrpWall", "MaxJobsPerAccount", "MaxJobsPerUser", "MaxJobs", "MaxWall")
AFTER_NODES = (
    *("GrpTRESMins", "GrpTRES", "GrpTRESRunMins", "MaxTRESMins", "MaxTRES", "MaxTRESPerNode", "MinTRES"),
    *("MaxTRESPerAccount", "MaxTRESPerUser", "MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPerUser"),
)
ORDER = {rule: place for place, rule in enumerate((*BEFORE_NODES, *AFTER_NODES))}
FOR_ONE_JOB = ("MaxWall", "MaxTRESMins", "MaxTRES", "MaxTRESPerNode", "MinTRES")
# The QOS flags that lift a partition's bounds.
LIFTED_BY = {"MaxTime": "PartitionTimeLimit", "MaxNodes": "PartitionMaxNodes", "MinNodes": "PartitionMinNodes"}


class Cap(NamedTuple):
    setting: SettingName
    # By our name. It ends in `MINUTES` for a limit on an amount times a duration.
    resource: str
    most: float
    asked: float
    used: float = 0
    # None for a limit on each job by itself.
    pool: Pool | None = None
    # Where to change it so that nobody else is affected, if that is not where it is set.
    own: SettingName | None = None

    @property
    def is_a_minimum(self) -> bool:
        return self.setting.attribute.startswith("Min")

    @property
    def never_met(self) -> bool:
        return self.asked < self.most if self.is_a_minimum else self.asked > self.most

    @property
    def blocks(self) -> bool:
        return self.never_met or (not self.is_a_minimum and self.used + self.asked > self.most and self.asked > 0)

    @property
    def cause(self) -> Cause:
        if self.never_met and not (self.pool and self.resource == JOBS):
            return Cause.NEVER_FITS
        if self.resource == JOBS:
            return Cause.APP_COUNT_LIMIT
        is_own = self.setting.kind == "user" or self.setting.attribute.endswith("PerUser")
        return Cause.USER_LIMIT if is_own else Cause.QUEUE_LIMIT


class _Set(NamedTuple):
    setting: SettingName
    most: float
    own: SettingName | None


def of_partition(site: Site, partition: str, request: JobRequest, runtime_s: float) -> Iterator[Cap]:
    owner, layout, flags = f"partition.{partition}", request.layout, site.get(f"qos.{request.term('QOS')}", "Flags")
    memory = layout.memory_per_cpu * layout.cpus_per_node or layout.memory_per_node
    asked = {
        "MaxTime": (RUNTIME, runtime_s),
        "MaxNodes": (NODES, layout.min_nodes),
        "MinNodes": (NODES, layout.max_nodes),
    }
    asked |= {"MaxMemPerNode": (MEMORY, memory if math.isfinite(memory) else 0)}
    for attribute, (resource, amount) in asked.items():
        if (text := site.get(owner, attribute)) not in ("", "0", "UNLIMITED") and LIFTED_BY.get(
            attribute, "\0"
        ) not in flags:
            most = (seconds(text) or math.inf) if resource == RUNTIME else number(text, "M" * (resource == MEMORY))
            yield Cap(SettingName(owner, attribute), resource, most, amount)


def of_accounting(cluster: SlurmCluster, tenant: Tenant, request: JobRequest, runtime_s: float) -> Iterator[Cap]:
    user, account, _, _ = tenant
    if (key := ("limits", tenant)) not in cluster.memo:
        cluster.memo[key] = _in_force(cluster.site, tenant)
    minutes = runtime_s / 60 if math.isfinite(runtime_s) else 0
    for setting, most, own in cluster.memo[key]:
        rule, resource = setting.attribute, setting.resource
        asked = request.tres.get(resource, 0)
        if "Jobs" in rule:
            resource, asked = JOBS, 1
        elif rule.endswith("Wall"):
            resource, asked = RUNTIME, runtime_s if math.isfinite(runtime_s) else min(most, runtime_s)
        elif "Mins" in rule:
            resource, asked = resource + MINUTES, asked * minutes
        elif rule == "MaxTRESPerNode":
            asked /= request.layout.min_nodes
        if rule in FOR_ONE_JOB:
            yield Cap(setting, resource, most, whole(asked), own=own)
            continue
        whose = rule.partition("Per")[2].lower()
        counted = (own or setting).owner
        pool = (f"{counted} {whose}", user if whose == "user" else account) if whose else (counted, "")
        if rule in ("GrpWall", "GrpTRESMins"):
            past = cluster.snapshot.consumed.get(str(setting), {}).get("used", 0) * (60 if rule == "GrpWall" else 1)
            # Without `safe`, a job may start for as long as anything is left.
            used, asked = (past + cluster.use(pool, resource), asked) if cluster.site.is_safe else (past, min(asked, 1))
        else:
            used = cluster.use(pool, resource, str(own or setting))
        yield Cap(setting, resource, most, whole(asked), whole(used), pool, own)


def _in_force(site: Site, tenant: Tenant) -> list[_Set]:
    """A limit comes from the first place that sets it. Unless a QOS does, Grp limits bind at every level above."""
    user, account, partition, qos = tenant
    found: list[_Set] = []
    taken: set[tuple[str, str]] = set()
    chain = site.associations(user, account, partition)
    for owner in (*site.qos_of(partition, qos), *chain) if site.enforces_limits else ():
        for setting, text in site.set_on(owner):
            rule, is_qos = setting.attribute, setting.kind == "qos"
            if rule not in ORDER or (rule, setting.tres) in taken:
                continue
            if (most := amount_of(rule, setting.resource, text)) is None:
                continue
            if is_qos or not rule.startswith("Grp"):
                taken |= {(rule, setting.tres), *([("MaxJobs", "")] if rule.startswith("MaxJobsPer") else [])}
            if is_qos or rule.startswith("Grp"):
                found.append(_Set(setting, most, None))
            else:
                found.append(_Set(_origin(site, chain, setting, text), most, setting._replace(owner=chain[0])))

    def order(one: _Set) -> tuple[bool, bool, int]:
        return one.setting.attribute in AFTER_NODES, one.setting.kind != "qos", ORDER[one.setting.attribute]

    return sorted(found, key=order)


def _origin(site: Site, chain: list[str], setting: SettingName, text: str) -> SettingName:
    """slurmctld shows an inherited limit on every association below the one that has it."""
    for owner in chain[chain.index(setting.owner) + 1 :]:
        if site.get(owner, setting.attribute, setting.tres) != text:
            break
        setting = setting._replace(owner=owner)
    return setting
