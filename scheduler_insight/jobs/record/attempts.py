"""Allocation attempts. A repeated one adds to a count."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Q

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.snapshot import Attempt, Snapshot
from scheduler_insight.jobs.attempts import packed_text
from scheduler_insight.jobs.models import AllocationAttempt, AttemptReason, Job
from scheduler_insight.storage.rows import among, digest_of, insert, save

ALIKE = ("job_id", "queue_id", "node_id", "reason_id")
TALLY = ("pk", "count", "first", "last")
# Level, outcome and reason.
Why = tuple[str, str, str]


def record_attempts(cluster: Cluster, snapshot: Snapshot, keys: Mapping[str, int]) -> int:
    """`keys` has those of most jobs, by their ids."""
    if not snapshot.attempts:
        return 0
    ids = {attempt.application for attempt in snapshot.attempts} - {""}
    jobs = dict(sorted(among(Job, cluster, "scheduler_id", ids - keys.keys()).values_list("scheduler_id", "pk")))
    jobs |= {id_: keys[id_] for id_ in ids & keys.keys()}
    queues = dict(cluster.queues.values_list("path", "pk"))
    nodes = dict(cluster.nodes.values_list("scheduler_id", "pk"))
    known = [attempt for attempt in snapshot.attempts if not attempt.application or attempt.application in jobs]
    reasons = _reasons(cluster, known)
    groups: defaultdict[tuple[Any, ...], list[Attempt]] = defaultdict(list)
    for a in known:
        groups[jobs.get(a.application), queues.get(a.queue), nodes.get(a.node), reasons[_why(a)][0]].append(a)

    # Those of no job are few, as they are counted for good by place and reason.
    scopes = [Q(job__id__any_of=jobs.values()), *[Q(job=None)] * any(key[0] is None for key in groups)]
    stored = {
        row[: len(ALIKE)]: row[len(ALIKE) :]
        for scope in scopes
        for row in AllocationAttempt.objects.filter(scope).values_list(*ALIKE, *TALLY)
    }
    rows, olds = [], []
    for key, attempts in groups.items():
        pk, count, first, last = stored.get(key, (None, 0, None, None))
        # A reply that is delivered again adds nothing.
        if fresh := sorted((a for a in attempts if not last or a.at.timestamp() > last), key=lambda a: a.at):
            tally = {"count": count + sum(a.count for a in fresh), "first": first or fresh[0].at.timestamp()}
            text = packed_text(fresh[-1].text, reasons[_why(fresh[-1])][1])
            rows.append({**dict(zip(ALIKE, key, strict=True)), **tally, "last": fresh[-1].at.timestamp(), "text": text})
            olds.append(pk)
    return len(save(AllocationAttempt, rows, olds))


def _why(attempt: Attempt) -> Why:
    return attempt.level, attempt.outcome, attempt.reason


def _reasons(cluster: Cluster, attempts: Iterable[Attempt]) -> dict[Why, tuple[int, str]]:
    """The key and the sample of each."""
    samples = {_why(attempt): attempt.text for attempt in attempts}
    digests = {digest_of(why): why for why in samples}
    stored = among(AttemptReason, cluster, "digest", digests).values_list("digest", "pk", "sample")
    found = {digests[digest]: (pk, sample) for digest, pk, sample in stored}
    new = {digest: why for digest, why in digests.items() if why not in found}
    rows = [
        {"cluster_id": cluster.pk, "digest": digest, "sample": samples[why]}
        | dict(zip(("level", "outcome", "reason"), why, strict=True))
        for digest, why in new.items()
    ]
    return found | {why: (pk, samples[why]) for why, pk in zip(new.values(), insert(AttemptReason, rows), strict=True)}
