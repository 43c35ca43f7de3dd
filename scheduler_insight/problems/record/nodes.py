"""Suspect nodes: flagged by `suspicion`, and cleared once they have stopped failing."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import msgspec
from django.db.models import Count, Max, Sum
from msgspec.structs import replace

from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Basis, Cause, Fault
from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.jobs.queries import successes_on
from scheduler_insight.problems.description import Comparison, Job, ProblemDescription
from scheduler_insight.problems.drain import drain
from scheduler_insight.problems.models import Kind, NodeOutcomes, Problem
from scheduler_insight.problems.queries import failures_of
from scheduler_insight.problems.suspicion import NodeHistory, Outcome, Peers, RunResult, observe
from scheduler_insight.storage.rows import BATCH, batches

from .storms import QUIET, SAMPLE, in_common
from .tracker import ProblemTracker

# Without a run that succeeds, a node that is up has shown nothing.
IDLE = timedelta(hours=6)


def record_suspects(tracker: ProblemTracker, snapshot: Snapshot, outcomes: Sequence[Outcome]) -> None:
    suspects = tracker.open_problems(Kind.NODE)
    if not outcomes and not suspects:
        return
    touched, stored = {outcome.node for outcome in outcomes}, NodeOutcomes.objects.filter(cluster=tracker.cluster)
    old = {
        node: msgspec.convert(votes, list[RunResult])
        for batch in batches(touched | suspects.keys())
        for node, votes in stored.filter(node__in=batch).values_list("node", "votes")
    }
    trails, peers = dict(old), Peers(msgspec.convert(tracker.watch.peers, NodeHistory))
    for id_, since in observe(peers, trails, outcomes, suspects).items():
        suspects[id_] = tracker.new(Kind.NODE, id_, datetime.fromtimestamp(since, UTC))
        suspects[id_].save()
    if outcomes:
        tracker.watch.peers = msgspec.to_builtins(peers.memory)

    for id_, problem in suspects.items():
        node = snapshot.nodes.get(id_) or Node(id=id_, host=id_.partition(":")[0], up=False)
        reading = tracker.reading(problem)
        compared = reading.description.comparison if reading else None
        if id_ in touched or not reading or not compared:
            _read(tracker, problem, snapshot, node, peers)
        elif compared.up != node.up:
            description = replace(
                reading.description, comparison=replace(compared, up=node.up), fix=_fix(snapshot, node)
            )
            tracker.read(problem, description, reading.count)
        works = not any(vote.signature for vote in trails.get(id_, [])[-1:])
        if tracker.at - (problem.last_failure_at or tracker.at) > (QUIET if works or not node.up else IDLE):
            tracker.close(problem)
            trails[id_] = []
        else:
            _lay_storms_to(tracker, problem, trails.get(id_, []), _fix(snapshot, node))

    changed = {node: votes for node, votes in trails.items() if votes != old.get(node, [])}
    rows = [
        NodeOutcomes(cluster=tracker.cluster, node=node, votes=msgspec.to_builtins(votes), at=tracker.at)
        for node, votes in changed.items()
        if votes
    ]
    NodeOutcomes.objects.bulk_create(
        rows, BATCH, update_conflicts=True, update_fields=("votes", "at"), unique_fields=("cluster", "node")
    )
    for batch in batches(node for node, votes in changed.items() if not votes):
        stored.filter(node__in=batch).delete()


def _lay_storms_to(tracker: ProblemTracker, suspect: Problem, votes: Sequence[RunResult], fix: Fix) -> None:
    """A rule's advice would send each user to look for a fault in their own job."""
    storms = tracker.open_problems(Kind.FAILURE)
    for signature in {vote.signature for vote in votes} & storms.keys():
        reading = tracker.reading(storms[signature])
        if reading and any((each.aspect, each.value) == ("node", suspect.key) for each in reading.description.shared):
            laid = replace(reading.description, fix=fix, fault=Fault.CLUSTER, basis=Basis.INFERRED, suspect=suspect.pk)
            tracker.redescribe(storms[signature], laid)


def _fix(snapshot: Snapshot, node: Node) -> Fix:
    return drain(snapshot, node) if node.up else Fix(f"{node.host} is out of service. Mend it before it comes back.")


def _read(tracker: ProblemTracker, problem: Problem, snapshot: Snapshot, node: Node, peers: Peers) -> None:
    peers_failed, peers_runs = peers.beside(node.id)
    peers_only = Comparison(
        node=node.id, failed=0, runs=0, users=0, peers_failed=peers_failed, peers_runs=peers_runs, up=node.up
    )
    succeeded = successes_on(state_at(tracker.cluster), problem.key, problem.started_at.timestamp())
    if description := suspect_description(problem, node.host, succeeded, peers_only, _fix(snapshot, node)):
        sums = failures_of(problem).aggregate(count=Count("pk"), lost=Sum("lost_s"), last=Max("at"))
        tracker.amend(problem, last_failure_at=sums["last"])
        tracker.read(
            problem, description, sums["count"], more_lost_s=max(round(sums["lost"] - tracker.lost(problem), 3), 0)
        )


def suspect_description(
    problem: Problem, host: str, succeeded: int, peers: Comparison, fix: Fix | None
) -> ProblemDescription | None:
    """Counts the node's own failures into `peers`. None if it has none."""
    failures = failures_of(problem)
    if not (latest := list(failures.order_by("-at", "-pk")[:SAMPLE])):
        return None
    usual = Counter(row.problem_id for row in latest).most_common(1)[0][0]
    example = next(row for row in latest if row.problem_id == usual)
    sums = failures.aggregate(count=Count("pk"), users=Count("user", distinct=True))
    compared = replace(peers, failed=sums["count"], runs=sums["count"] + succeeded, users=sums["users"])
    return ProblemDescription(
        cause=Cause(example.cause),
        title=f"{host} failed {compared.failed:,} of its last {wording.counted(compared.runs, 'run')}, "
        f"for {wording.counted(compared.users, 'user')}",
        summary=example.summary,
        example=Job(id=example.application, name=example.name, user=example.user, queue=example.queue),
        fault=Fault.CLUSTER,
        fix=fix,
        comparison=compared,
        subjects=(problem.key, host),
        **in_common(failures),
    )
