"""Allocation attempts. A repeated one adds to a count."""

from collections import defaultdict
from typing import Any

from django.db.models import Q

from scheduler_insight.domain.snapshot import Attempt, Snapshot
from scheduler_insight.history.models import AllocationAttempt, Cluster

from .rows import batches, upsert

ALIKE = ("application_id", "queue_id", "node_id", "level", "outcome", "reason")


def record_attempts(cluster: Cluster, snapshot: Snapshot) -> int:
    if not snapshot.attempts:
        return 0
    apps: dict[str, int] = {}
    for batch in batches({attempt.application for attempt in snapshot.attempts}):
        apps |= dict(
            cluster.applications.filter(scheduler_id__in=batch).order_by("pk").values_list("scheduler_id", "pk")
        )
    queues = dict(cluster.queues.values_list("path", "pk"))
    nodes = dict(cluster.nodes.values_list("scheduler_id", "pk"))
    groups: defaultdict[tuple[Any, ...], list[Attempt]] = defaultdict(list)
    for a in snapshot.attempts:
        if not a.application or a.application in apps:
            groups[
                apps.get(a.application), queues.get(a.queue), nodes.get(a.node), a.level, a.outcome, a.reason
            ].append(a)

    scopes = [Q(application__in=batch) for batch in batches(apps.values())]
    scopes += [Q(application=None, node=node) for node in {key[2] for key in groups if key[0] is None}]
    stored = {
        tuple(getattr(row, name) for name in ALIKE): row
        for scope in scopes
        for row in cluster.allocation_attempts.filter(scope)
    }
    new: list[AllocationAttempt] = []
    grown: list[AllocationAttempt] = []
    for key, attempts in groups.items():
        row = stored.get(key)
        # A reply that is delivered again adds nothing.
        if fresh := sorted((a for a in attempts if not row or a.at > row.last_at), key=lambda a: a.at):
            if row is None:
                row = AllocationAttempt(
                    cluster=cluster, count=0, first_at=fresh[0].at, **dict(zip(ALIKE, key, strict=True))
                )
            row.count, row.last_at, row.text = row.count + sum(a.count for a in fresh), fresh[-1].at, fresh[-1].text
            (grown if row.pk else new).append(row)
    AllocationAttempt.objects.bulk_create(new)
    upsert(AllocationAttempt, grown, ("id",))
    return len(new) + len(grown)
