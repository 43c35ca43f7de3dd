"""What a cluster is made of, and the files that say so to Hadoop."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

Value = str | int | float
Settings = Mapping[str, Value]
Queues = Mapping[str, Settings]

CAPACITY = "yarn.scheduler.capacity."
SERVER = "org.apache.hadoop.yarn.server.resourcemanager"
SCHEDULERS = {
    "capacity": f"{SERVER}.scheduler.capacity.CapacityScheduler",
    "fair": f"{SERVER}.scheduler.fair.FairScheduler",
}
DOMINANT: Settings = {"resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"}
MUTABLE: Settings = {"yarn.scheduler.configuration.store.class": "memory"}
PREEMPTION: Settings = {
    "yarn.resourcemanager.scheduler.monitor.enable": "true",
    "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval": 1000,
    "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill": 2000,
    "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round": 1.0,
    "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor": 1.0,
}

CLIENT_SITE: Settings = {
    "yarn.resourcemanager.hostname": "rm.lab",
    "yarn.resourcemanager.connect.retry-interval.ms": 300,
    "yarn.client.failover-sleep-base-ms": 300,
    "yarn.client.failover-sleep-max-ms": 300,
    "yarn.client.application-client-protocol.poll-interval-ms": 50,
    "yarn.client.nodemanager-connect.max-wait-ms": 2000,
    "yarn.client.nodemanager-connect.retry-interval-ms": 500,
}
TWO_MANAGERS: Settings = {
    "yarn.resourcemanager.ha.enabled": "true",
    "yarn.resourcemanager.ha.automatic-failover.enabled": "false",
    "yarn.resourcemanager.ha.rm-ids": "rm,rm2",
    "yarn.resourcemanager.cluster-id": "lab",
    "yarn.resourcemanager.hostname.rm": "rm.lab",
    "yarn.resourcemanager.hostname.rm2": "rm2.lab",
    "yarn.resourcemanager.webapp.address.rm": "rm.lab:8088",
    "yarn.resourcemanager.webapp.address.rm2": "rm2.lab:8088",
}
MANAGER_SITE: Settings = {
    "yarn.node-labels.enabled": "true",
    "yarn.scheduler.maximum-allocation-mb": 16384,
    "yarn.scheduler.maximum-allocation-vcores": 8,
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 300,
    "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,
    "yarn.resourcemanager.client.thread-count": 4,
    "yarn.resourcemanager.scheduler.client.thread-count": 4,
    "yarn.resourcemanager.resource-tracker.client.thread-count": 4,
}
NODE_SITE: Settings = {
    "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    "yarn.nodemanager.health-checker.interval-ms": 1500,
    "yarn.nodemanager.health-checker.timeout-ms": 20000,
    "yarn.nodemanager.container-manager.thread-count": 4,
    "yarn.nodemanager.log-container-debug-info.enabled": "false",
    "yarn.nodemanager.process-kill-wait.ms": 1000,
    # Left at true, the memory checks are skipped in favour of cgroups, even where there are none.
    "yarn.nodemanager.resource.memory.enforced": "false",
}
LOG4J = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
"""


@dataclass(frozen=True)
class Node:
    """One NodeManager. Its size is declared, and need not exist on the machine."""

    name: str
    rack: str
    mb: int
    vcores: int
    label: str = ""
    site: Settings = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)


NODES = (
    Node("node1.lab", "/rack1", 8192, 8),
    Node("node2.lab", "/rack1", 8192, 8),
    Node("node3.lab", "/rack2", 8192, 8),
    Node("node4.lab", "/rack2", 16384, 16, label="highmem"),
)


@dataclass(frozen=True)
class Setup:
    """`queues` maps a full path to its settings, under the scheduler's own names; the path "" holds the global ones."""

    queues: Queues
    scheduler: str = "capacity"
    site: Settings = field(default_factory=dict)
    nodes: tuple[Node, ...] = NODES
    shared_labels: tuple[str, ...] = ()
    offline: tuple[str, ...] = ()
    standby: bool = False


def queue(capacity: Value, **settings: Value) -> dict[str, Value]:
    """A Capacity Scheduler queue with YARN's defaults. Underscores in names stand for hyphens."""
    return {"capacity": capacity, **{key.replace("_", "-"): value for key, value in settings.items()}}


def roomy(capacity: Value, **settings: Value) -> dict[str, Value]:
    """A leaf whose user limit and AM limit stay out of the way."""
    return queue(capacity, **{"user_limit_factor": 10, "maximum_am_resource_percent": 0.5, **settings})


def on_label(label: str, capacity: Value, maximum: Value = 100) -> dict[str, Value]:
    prefix = f"accessible-node-labels.{label}"
    return {f"{prefix}.capacity": capacity, f"{prefix}.maximum-capacity": maximum}


def site_xml(settings: Settings) -> str:
    rows = (
        f"<property><name>{key}</name><value>{escape(str(value))}</value></property>" for key, value in settings.items()
    )
    return "\n".join(["<configuration>", *rows, "</configuration>\n"])


def children(queues: Queues, parent: str) -> list[str]:
    return [path for path in queues if path.startswith("root.") and path.rpartition(".")[0] == parent]


def flat(queues: Queues, prefix: str = "") -> dict[str, Value]:
    return {
        prefix + (f"{path}.{key}" if path else key): value for path in queues for key, value in queues[path].items()
    }


def capacity_settings(queues: Queues) -> dict[str, Value]:
    settings = flat(queues, CAPACITY)
    for path in ["root", *queues]:
        if below := children(queues, path):
            settings[f"{CAPACITY}{path}.queues"] = ",".join(child.rpartition(".")[2] for child in below)
    return settings


def fair_xml(queues: Queues) -> str:
    def elements(path: str) -> str:
        return "".join(f"<{key}>{value}</{key}>" for key, value in queues.get(path, {}).items())

    def tree(path: str) -> str:
        below = "".join(tree(child) for child in children(queues, path))
        return f'<queue name="{path.rpartition(".")[2]}">{elements(path)}{below}</queue>\n'

    return f"<allocations>\n{tree('root')}{elements('')}</allocations>\n"
