"""Which key sets something for a Capacity Scheduler queue, and the value that the queue ends up with."""

from scheduler_insight.domain.snapshot import Queue
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.names import capacity_key

from .cluster import YarnCluster

LEGACY_TEMPLATE = "leaf-queue-template"
FLEXIBLE_TEMPLATE = "auto-queue-creation-v2.leaf-template"
# At each refresh a flexible leaf's own keys for these are reset, and only then is its template applied.
RESET_IN_FLEXIBLE_LEAVES = (names.USER_FACTOR, names.AM_PERCENT)
EVERY_PARTITION = "*"


def template_of(queue: Queue, name: str, partition: str = "") -> str:
    """The template of its parent that has the last word on this setting. Empty if its own key has."""
    if queue.creation == names.LEGACY_QUEUE:
        return LEGACY_TEMPLATE
    reset = queue.creation == names.FLEXIBLE_QUEUE and queue.leaf and name in RESET_IN_FLEXIBLE_LEAVES
    return FLEXIBLE_TEMPLATE if reset and not partition else ""


def key(cluster: YarnCluster, path: str, name: str, partition: str = "") -> str:
    queue = cluster.snapshot.queues.get(path)
    if queue and queue.creation and (template := template_of(queue, name, partition)):
        path = f"{queue.parent}.{template}"
    return capacity_key(path, name, partition)


def seen(cluster: YarnCluster, path: str, name: str, partition: str = "") -> str | None:
    return cluster.snapshot.settings.get(capacity_key(path, name, partition))


def changed(cluster: YarnCluster, path: str, name: str, partition: str = "") -> str | None:
    return cluster.changes.settings.get(key(cluster, path, name, partition)) if cluster.changes.settings else None


def value(cluster: YarnCluster, path: str, name: str, partition: str = "") -> str | None:
    return changed(cluster, path, name, partition) or seen(cluster, path, name, partition)


def labels(cluster: YarnCluster, path: str) -> list[str] | None:
    """The partitions that the queue may use, or None if that is not reported. Its parent's are taken as inherited."""
    if not (parent := cluster.snapshot.queues[path].parent):
        return [EVERY_PARTITION]
    own = changed(cluster, path, names.LABELS)
    if not own and (own := seen(cluster, path, names.LABELS)) and own == seen(cluster, parent, names.LABELS):
        return labels(cluster, parent)
    return own.split(",") if own else None


def is_barred(cluster: YarnCluster, path: str, partition: str) -> bool:
    allowed = labels(cluster, path) if partition else None
    return allowed is not None and not {EVERY_PARTITION, partition} & set(allowed)
