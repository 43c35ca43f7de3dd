"""`/scheduler`: the queue tree and the settings that it shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Queue, Share

from . import names
from .names import capacity_key, plain
from .payload import UNLIMITED, Payload, flag, items, listed, mapping, name_of, number, resource, text, whole

FLAVOURS = {"capacityScheduler": "capacity", "fairScheduler": "fair", "fifoScheduler": "fifo"}
LEAF_SETTINGS = {
    names.USER_FACTOR: "userLimitFactor",
    names.USER_PERCENT: "userLimit",
    names.AM_PERCENT: "configuredMaxAMResourceLimit",
    "maximum-application-lifetime": "maxApplicationLifetime",
}


@dataclass
class Tree:
    flavour: str
    queues: dict[str, Queue] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)


def flavour_of(info: Payload) -> str:
    return FLAVOURS.get(text(info.get("type") or info.get("@xsi.type")), "")


def read_tree(info: Payload, totals: Mapping[str, Resources]) -> Tree:
    """`totals` are the partitions' sizes, for versions that give a queue's share only in percent."""
    tree = Tree(flavour_of(info))
    if tree.flavour == "capacity":
        _capacity_queue(tree, info, "", totals)
    elif tree.flavour == "fair":
        _fair_queue(tree, mapping(info.get("rootQueue")), "")
    else:
        whole_cluster = totals.get("", {})
        used = resources.positive({MEMORY: number(info.get("usedNodeCapacity"))})
        share = Share(guaranteed=whole_cluster, maximum=whole_cluster, used=used)
        tree.queues["default"] = Queue(path="default", state=text(info.get("qstate")), shares={"": share})
    return tree


def _capacity_queue(tree: Tree, report: Payload, parent: str, totals: Mapping[str, Resources]) -> Queue:
    name = text(report.get("queueName")) or "root"
    path = name_of(f"{parent}.{name}" if parent else name)
    leaf = "numActiveApplications" in report
    children = [_capacity_queue(tree, child, path, totals) for child in items(report.get("queues"), "queue")]
    capacities = _by_partition(report.get("capacities"), "queueCapacitiesByPartition")
    usages = _usages(report)
    if not parent:
        # The root has no figures of use, and names only the partitions that it was given a capacity on.
        usages = {partition: {} for child in children for partition in child.shares}
    shares = {}
    for partition in dict.fromkeys(["", *capacities, *usages]):
        capacity = capacities.get(partition) or ({} if partition else report)
        guaranteed, maximum = _entitlement(capacity, totals.get(partition, {}), root=not parent)
        below = [child.shares[partition] for child in children if partition in child.shares]
        share = _usage(usages.get(partition, {})) if parent else _summed(below)
        shares[partition] = replace(share, guaranteed=guaranteed, maximum=maximum)
        tree.settings |= _partition_settings(path, partition, capacity, leaf)
    users = {name_of(user.get("username")): user for user in items(report.get("users"), "user")}
    tree.settings |= _capacity_settings(path, report, users)
    in_line = whole(report.get("numActiveApplications")) + whole(report.get("numPendingApplications"))
    tree.queues[path] = queue = Queue(
        path=path,
        parent=parent,
        leaf=leaf,
        state=text(report.get("state")),
        shares=shares,
        users={name: {p: _usage(usage) for p, usage in _usages(user).items()} for name, user in users.items()},
        unadmitted=max(whole(report.get("numApplications")) - in_line, 0) if leaf else None,
        inactive={name: count for name, user in users.items() if (count := whole(user.get("numPendingApplications")))},
        creation=_creation(report),
        most_applications=whole(report["maxApplications"]) if "maxApplications" in report else None,
        most_of_one_user=whole(report["maxApplicationsPerUser"]) if "maxApplicationsPerUser" in report else None,
    )
    return queue


def _creation(report: Payload) -> str:
    """Before 3.4 there is only the legacy way, and a flag for it."""
    method = text(report.get("creationMethod")) or names.LEGACY_QUEUE * flag(report.get("isAutoCreatedLeafQueue"))
    return method if method in (names.LEGACY_QUEUE, names.FLEXIBLE_QUEUE) else ""


def _by_partition(wrapper: object, key: str) -> dict[str, Payload]:
    return {text(entry.get("partitionName")): entry for entry in items(wrapper, key)}


def _usages(report: Payload) -> dict[str, Payload]:
    before_2_8 = {
        "used": report.get("resourcesUsed"),
        "amUsed": report.get("usedAMResource") or report.get("AMResourceUsed"),
        "amLimit": report.get("AMResourceLimit"),
    }
    return _by_partition(report.get("resources"), "resourceUsagesByPartition") or {"": before_2_8}


def _usage(usage: Payload) -> Share:
    return Share(
        used=resource(usage.get("used")),
        reserved=resource(usage.get("reserved")),
        pending=resource(usage.get("pending")),
        masters=resource(usage.get("amUsed")),
        master_cap=resource(usage["amLimit"]) if usage.get("amLimit") else None,
    )


def _summed(shares: list[Share]) -> Share:
    return Share(
        used=resources.total(share.used for share in shares),
        reserved=resources.total(share.reserved for share in shares),
        pending=resources.total(share.pending for share in shares),
    )


def _entitlement(capacity: Payload, total: Resources, *, root: bool) -> tuple[Resources, Resources]:
    if "effectiveMaxResource" in capacity:
        return resource(capacity.get("effectiveMinResource")), resource(capacity["effectiveMaxResource"])
    whole_root = 100 if root and capacity else 0
    guaranteed, maximum = (
        {name: int(amount * number(capacity.get(key), whole_root) / 100) for name, amount in total.items()}
        for key in ("absoluteCapacity", "absoluteMaxCapacity")
    )
    return resources.positive(guaranteed), resources.positive(maximum)


def _partition_settings(path: str, partition: str, capacity: Payload, leaf: bool) -> dict[str, str]:
    if not capacity or (partition and not number(capacity.get("capacity")) and not _reaches(capacity)):
        return {}
    minimum, maximum = (resource(capacity.get(key)) for key in ("configuredMinResource", "configuredMaxResource"))
    weight = number(capacity.get("weight"), -1)
    share = f"{plain(weight)}w" if weight >= 0 else plain(number(capacity.get("capacity")))
    percent = "100" if minimum else plain(number(capacity.get("maxCapacity"), 100))
    found = {
        names.SHARE: names.absolute_text(minimum) if minimum else share,
        names.MAXIMUM_SHARE: names.absolute_text(maximum) if maximum else percent,
    }
    if leaf and number(capacity.get("maxAMLimitPercentage")):
        found[names.AM_PERCENT] = plain(number(capacity["maxAMLimitPercentage"]) / 100)
    return {capacity_key(path, name, partition): value for name, value in found.items()}


def _reaches(capacity: Payload) -> bool:
    """A partition that a queue is not configured for is still listed once something waits for it."""
    return bool(number(capacity.get("absoluteMaxCapacity")) or resource(capacity.get("effectiveMaxResource")))


def _capacity_settings(path: str, report: Payload, users: Mapping[str, Payload]) -> dict[str, str]:
    found = {name: plain(number(report[key])) for name, key in LEAF_SETTINGS.items() if key in report}
    if "maxParallelApps" in report and whole(report["maxParallelApps"]) < UNLIMITED:
        found[names.PARALLEL_APPS] = str(whole(report["maxParallelApps"]))
    if labels := listed(report.get("nodeLabels")):
        found[names.LABELS] = ",".join(sorted(map(text, labels)))
    if "numActiveApplications" in report:
        found["ordering-policy"] = "fair" if "fair" in text(report.get("orderingPolicyInfo")).lower() else "fifo"
        found["disable_preemption"] = str(flag(report.get("preemptionDisabled", True))).lower()
        largest = resource(report.get("maximumAllocation"))
        found |= {key: plain(largest[name]) for name, key in names.QUEUE_MAXIMUM.items() if name in largest}
        if others := {
            name: most for name, most in largest.items() if name not in names.QUEUE_MAXIMUM and most < UNLIMITED
        }:
            found[names.QUEUE_MAXIMA] = names.fair_text(others)
    if state := text(report.get("state")):
        found["state"] = state
    for name, user in users.items():
        if (weight := number(user.get("userWeight"), 1)) != 1:
            found[f"user-settings.{name}.weight"] = plain(weight)
    return {capacity_key(path, name): value for name, value in found.items()}


def _fair_queue(tree: Tree, report: Payload, parent: str) -> None:
    path = name_of(report.get("queueName")) or "root"
    cluster, maximum, used = (resource(report.get(k)) for k in ("clusterResources", "maxResources", "usedResources"))
    # Up to 2.7 the children stand directly under childQueues.
    wrapper = report.get("childQueues")
    children = items(wrapper, "queue") if "queue" in mapping(wrapper) else items(report, "childQueues")
    tree.queues[path] = Queue(
        path=path,
        parent=parent,
        leaf="numActiveApps" in report,
        shares={
            "": Share(
                guaranteed=resource(report.get("steadyFairResources")),
                maximum=maximum,
                fair=resource(report.get("fairResources")),
                used=used,
                pending=resources.positive(resources.subtract(resource(report.get("demandResources")), used)),
                masters=resource(report.get("amUsedResources")),
                master_cap=resource(report["amMaxResources"]) if "amMaxResources" in report else None,
            )
        },
    )
    found = {"schedulingPolicy": text(report.get("schedulingPolicy")).lower()}
    if whole(report.get("maxApps", UNLIMITED)) < UNLIMITED:
        found["maxRunningApps"] = str(whole(report["maxApps"]))
    # The reply clips the maximum to the cluster's size, so one that large counts as unset.
    if not resources.fits(cluster, maximum):
        found["maxResources"] = names.fair_text({**dict.fromkeys(cluster, 0), **maximum})
    if minimum := resource(report.get("minResources")):
        found["minResources"] = names.fair_text(minimum)
    if largest := resource(report.get("maxContainerAllocation")):
        found["maxContainerAllocation"] = names.fair_text(largest)
    tree.settings |= {f"{path}.{name}": value for name, value in found.items()}
    for child in children:
        _fair_queue(tree, child, path)
