"""Allocation attempts. A repeated one adds to a count."""

from collections import defaultdict
from typing import Any

from django.db.models import Q

from scheduler_insight.domain.snapshot import Attempt, Snapshot
from scheduler_insight.history.models import AllocationAttempt, Application, Cluster

from .rows import among, batches, save

ALIKE = ("application_id", "queue_id", "node_id", "level", "outcome", "reason")
TALLY = ("pk", "count", "first_at", "last_at")


def record_attempts(cluster: Cluster, snapshot: Snapshot) -> int:
    if not snapshot.attempts:
        return 0
    named = among(Application, cluster, "scheduler_id", {attempt.application for attempt in snapshot.attempts})
    apps = dict(sorted(named.values_list("scheduler_id", "pk")))
    queues = dict(cluster.queues.values_list("path", "pk"))
    nodes = dict(cluster.nodes.values_list("scheduler_id", "pk"))
    groups: defaultdict[tuple[Any, ...], list[Attempt]] = defaultdict(list)
    for a in snapshot.attempts:
        if not a.application or a.application in apps:
            groups[
                apps.get(a.application), queues.get(a.queue), nodes.get(a.node), a.level, a.outcome, a.reason
            ].append(a)

    scopes = [Q(application__in=batch) for batch in batches(apps.values())]
    # These are few, as they are counted for good by place and reason.
    scopes += [Q(application=None)] * any(key[0] is None for key in groups)
    stored = {
        tuple(row[: len(ALIKE)]): row[len(ALIKE) :]
        for scope in scopes
        for owner, *row in AllocationAttempt.objects.filter(scope).values_list("cluster", *ALIKE, *TALLY)
        if owner == cluster.pk
    }
    rows, keys = [], []
    for key, attempts in groups.items():
        pk, count, first_at, last_at = stored.get(key, (None, 0, None, None))
        # A reply that is delivered again adds nothing.
        if fresh := sorted((a for a in attempts if not last_at or a.at > last_at), key=lambda a: a.at):
            tally = {"count": count + sum(a.count for a in fresh), "first_at": first_at or fresh[0].at}
            newest = {"last_at": fresh[-1].at, "text": fresh[-1].text}
            rows.append({"cluster_id": cluster.pk, **dict(zip(ALIKE, key, strict=True)), **tally, **newest})
            keys.append(pk)
    return len(save(AllocationAttempt, rows, keys))
