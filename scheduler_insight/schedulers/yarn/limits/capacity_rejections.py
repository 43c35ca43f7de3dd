"""Why the Capacity Scheduler turns a request away, whatever its size."""

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.explain.model import Rejection
from scheduler_insight.schedulers.yarn import names

from . import queue_settings
from .cluster import YarnCluster


def rejection(cluster: YarnCluster, application: Application) -> Rejection | None:
    path, request = application.queue, application.requests[0]
    inside = [app for app in cluster.applications.values() if app.queue == path]
    own = sum(app.user == application.user for app in inside)
    # Only an application that is in the queue already can ask for more without being submitted.
    if (request.master or not own) and (closed := _closed(cluster, path, len(inside), own)):
        return closed
    if queue_settings.is_barred(cluster, path, request.partition):
        setting = queue_settings.key(cluster, path, names.LABELS)
        next_step = f"Ask for another partition, or add this one to {setting} and give the queue a capacity on it."
        return Rejection(Cause.INVALID_REQUEST, f"{path} may not use partition {request.partition}", next_step)
    return None


def _closed(cluster: YarnCluster, path: str, inside: int, own: int) -> Rejection | None:
    for queue in cluster.snapshot.lineage(path):
        if queue.state in ("STOPPED", "DRAINING"):
            next_step = f"Use another queue, or set {queue_settings.key(cluster, queue.path, 'state')} to RUNNING."
            return Rejection(Cause.REJECTED, f"{queue.path} is {queue.state.lower()}", next_step)
    # These caps follow from capacities and user limits, in ways that depend on settings which are hidden.
    if any(name.endswith((".capacity", names.USER_FACTOR, names.USER_PERCENT)) for name in cluster.changes.settings):
        return None
    queue = cluster.snapshot.queues[path]
    for most, count, whose in (
        (queue.most_applications, inside, ""),
        (queue.most_of_one_user, own, " of one user"),
    ):
        if most is not None and count >= most:
            reason = f"{path} takes at most {wording.counted(most, 'application')}{whose}, and has {count:,}"
            setting = queue_settings.key(cluster, path, "maximum-applications")
            return Rejection(Cause.REJECTED, reason, f"Submit it later, or raise {setting}.")
    return None
