"""`/nodes`, `/get-node-labels` and `/metrics`."""

from collections.abc import Mapping

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import GPUS, MEMORY, VCORES, Resources
from scheduler_insight.domain.snapshot import Node

from .payload import Payload, flag, items, listed, number, resource, text, unwrapped, whole

USED = {MEMORY: "usedMemoryMB", VCORES: "usedVirtualCores", GPUS: "usedGPUs"}
AVAILABLE = {MEMORY: "availMemoryMB", VCORES: "availableVirtualCores", GPUS: "availableGPUs"}
METRICS = {
    "total_memory_mb": "totalMB",
    "allocated_memory_mb": "allocatedMB",
    "reserved_memory_mb": "reservedMB",
    "total_vcores": "totalVirtualCores",
    "allocated_vcores": "allocatedVirtualCores",
    "active_nodes": "activeNodes",
    "lost_nodes": "lostNodes",
    "unhealthy_nodes": "unhealthyNodes",
    "decommissioned_nodes": "decommissionedNodes",
    "running_applications": "appsRunning",
    "pending_applications": "appsPending",
}


def read_nodes(payload: Payload, before: Mapping[str, Node], *, labelled: bool = True) -> dict[str, Node]:
    """Without `labelled`, labels are ignored, as every scheduler but the Capacity Scheduler does."""
    nodes = [_node(report, before, labelled) for report in items(payload, "node") if text(report.get("id"))]
    serving = {node.host for node in nodes if node.up}
    # A NodeManager that came back on another port leaves its old entry behind.
    return {node.id: node for node in nodes if node.up or node.host not in serving or node.containers}


def read_shared_partitions(payload: Payload | None) -> tuple[str, ...]:
    labels = items(unwrapped(payload, "nodeLabelsInfo"), "nodeLabelInfo")
    return tuple(sorted(text(label.get("name")) for label in labels if not flag(label.get("exclusivity", True))))


def read_metrics(payload: Payload | None) -> dict[str, float]:
    metrics = unwrapped(payload, "clusterMetrics")
    return {name: number(metrics[key]) for name, key in METRICS.items() if key in metrics}


def _node(report: Payload, before: Mapping[str, Node], labelled: bool) -> Node:
    id_, state = text(report["id"]), text(report.get("state"))
    used = _amounts(report, "usedResource", USED)
    total = resource(report.get("totalResource")) or resources.positive(
        resources.add(used, _amounts(report, "availableResource", AVAILABLE))
    )
    labels = listed(report.get("nodeLabels")) if labelled else []
    tags = items(report.get("allocationTags"), "allocationTagInfo")
    return Node(
        id=id_,
        host=text(report.get("nodeHostName")) or id_.rpartition(":")[0],
        up=state == "RUNNING",
        retired=state == "DECOMMISSIONED",
        taken_out=state in ("SHUTDOWN", "DECOMMISSIONING"),
        scheduler_state=state,
        rack=text(report.get("rack")),
        partition=text(labels[0]) if labels else "",
        # Before 3.3, a node that is down has no size.
        total=total or (before[id_].total if id_ in before else {}),
        used=used,
        containers=whole(report.get("numContainers")),
        health=text(report.get("healthReport")),
        url=text(report.get("nodeHTTPAddress")),
        tags={text(tag.get("allocationTag")): whole(tag.get("allocationsCount")) for tag in tags},
    )


def _amounts(report: Payload, key: str, plain_keys: Mapping[str, str]) -> Resources:
    plain = {name: amount for name, field in plain_keys.items() if (amount := number(report.get(field)))}
    return {**plain, **resource(report.get(key))}
