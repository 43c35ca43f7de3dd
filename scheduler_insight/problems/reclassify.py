"""Groups stored failures again when the catalogue changes, one problem at a time and the newest first.

A storm keeps its id, notes and alert wherever it can. Rows and readings are added just after the last poll, so a
rewound page shows what was told at the time.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from datetime import datetime, timedelta
from typing import TypeVar

import msgspec
from django.db import transaction
from django.db.models import Max, Min, Q
from msgspec.structs import replace

from scheduler_insight.catalogue import layers
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.storage.rows import BATCH, batches

from .description import ProblemDescription
from .models import Failure, Kind, NodeOutcomes, Problem, ProblemState, TrackerState
from .queries import failures_of
from .record.endings import Failed
from .record.nodes import suspect_description
from .record.storms import QUIET, in_common, storm_description
from .record.tracker import digest
from .reread import reread
from .suspicion import MAY_BE_THE_NODE, MIN_USERS, NodeHistory, Outcome, RunResult

ABOVE_EVERY_ID = 2**62
INSTANT = timedelta(microseconds=1)
Voted = TypeVar("Voted", Outcome, RunResult)


def clusters_to_regroup() -> list[str]:
    edits = stored_edits()
    watches = TrackerState.objects.values_list("cluster__name", "cluster__kind", "catalogue_version", "regroup_below")
    return [
        name
        for name, kind, version, below in watches
        if below or version != layers.catalogue(kind, edits, name).version
    ]


def regroup_next(name: str) -> bool:
    """One problem. Says whether there is more to do. Any number of callers may work on a cluster."""
    if not (watch := TrackerState.objects.select_related("cluster").filter(cluster__name=name).first()):
        return False
    cluster, progress = watch.cluster, (watch.catalogue_version, watch.regroup_below)
    catalogue = layers.catalogue(cluster.kind, stored_edits(), name)
    if not (below := watch.regroup_below if watch.catalogue_version == catalogue.version else ABOVE_EVERY_ID):
        return False
    problem = cluster.problems.filter(kind=Kind.FAILURE, pk__lt=below).order_by("pk").last()
    # A large storm takes seconds to read, so that is done before the lock is taken.
    failures = list(reread(cluster, list(failures_of(problem)), catalogue)) if problem else []
    with transaction.atomic():
        list(Cluster.objects.select_for_update().filter(pk=cluster.pk).values_list("pk"))
        watch = TrackerState.objects.filter(cluster=cluster).first()
        if not watch or (watch.catalogue_version, watch.regroup_below) != progress:
            return bool(watch)
        if problem and failures and (current := cluster.problems.filter(pk=problem.pk).first()):
            Regrouping(watch, catalogue).apply(current, failures)
        watch.catalogue_version, watch.regroup_below = catalogue.version, problem.pk if problem else 0
        watch.save(update_fields=("catalogue_version", "regroup_below", "at", "peers"))
    return bool(problem)


def regroup_by_logs(cluster: Cluster, ids: Sequence[str], catalogue: Catalogue) -> None:
    """Moves the failures of these jobs to the storms of their root causes. The caller holds the cluster's lock."""
    rows = list(cluster.failures.filter(application__any_of=ids, replaced_at=None).order_by("pk"))
    if not rows or not (watch := TrackerState.objects.filter(cluster=cluster).first()):
        return
    failures = list(reread(cluster, rows, catalogue))
    for problem in cluster.problems.filter(pk__in={row.problem_id for row in rows}).order_by("pk"):
        # The storm keeps its signature, for the failures to come whose logs have not been read yet.
        own = [failed for failed in failures if failed.row.problem_id == problem.pk]
        Regrouping(watch, catalogue).apply(problem, own, may_follow=False)
    watch.save(update_fields=("at", "peers"))


class Regrouping:
    """The changes that follow from reading one storm's failures again. The caller holds the cluster's lock."""

    def __init__(self, watch: TrackerState, catalogue: Catalogue) -> None:
        self.watch, self.cluster, self.catalogue = watch, watch.cluster, catalogue
        self.at = watch.at + INSTANT
        # By problem: the runs, and their lost time, that it has gained or given up.
        self.runs: Counter[int] = Counter()
        self.lost_s: defaultdict[int, float] = defaultdict(float)
        self.merged_into: dict[int, int] = {}

    def apply(self, source: Problem, failures: Sequence[Failed], *, may_follow: bool = True) -> None:
        """With `may_follow`, a storm whose failures all get another signature takes that one."""
        groups: defaultdict[str, list[Failed]] = defaultdict(list)
        for failed in failures:
            groups[failed.signature].append(failed)
        changed = [f for f in failures if f.signature != source.key or _told(f) != (f.row.cause, f.row.summary)]
        old_key, touched = source.key, {source.pk}
        if may_follow and old_key not in groups and failures_of(source).count() == len(failures):
            source.key = max(groups, key=lambda signature: len(groups[signature]))
            source.save(update_fields=["key"])
        # The storm's own group comes last, as it may join an older storm.
        for signature, alike in sorted(groups.items(), key=lambda group: group[0] == source.key):
            target = source if signature == old_key else self._storm_for(signature, alike, source)
            self._move([(failed.row, *_told(failed)) for failed in alike], target)
            touched.add(target.pk)
        for problem in self.cluster.problems.filter(pk__in=touched | self.merged_into.keys()):
            self._redraw_storm(problem)
        # A job's own words must neither blame a node nor clear one.
        if changed := [failed for failed in changed if not failed.verdict.root_cause]:
            self._redraw_suspects(changed)
            self._correct_votes(changed)

    def _storm_for(self, signature: str, alike: Sequence[Failed], source: Problem) -> Problem:
        """Storms with this signature at about that time become one, and the oldest takes in the others."""
        first, last = min(failed.row.at for failed in alike), max(failed.row.at for failed in alike)
        near = self.cluster.problems.filter(
            Q(started_at__lte=last + QUIET, last_failure_at__gte=first - QUIET)
            | (Q(pk=source.pk) if source.closed_at else Q(closed_at=None)),
            kind=Kind.FAILURE,
            key=signature,
        )
        target, *others = list(near.order_by("pk")) or [self._split_from(source, signature, first)]
        if any(problem.closed_at is None for problem in (source, *others)):
            self.cluster.problems.filter(pk=target.pk).update(closed_at=None)
        for other in others:
            self.merged_into[other.pk] = target.pk
            # The source's rows that were read again are moved by the caller.
            if other != source:
                self._move([(row, row.cause, row.summary) for row in failures_of(other)], target)
        return target

    def _split_from(self, source: Problem, signature: str, started_at: datetime) -> Problem:
        """Whoever took on these failures still has them."""
        problem = self.cluster.problems.create(
            kind=Kind.FAILURE, key=signature, started_at=started_at, opened_at=self.at, closed_at=source.closed_at
        )
        for note in source.acknowledgements.filter(withdrawn_at=None).order_by("pk"):
            problem.acknowledgements.create(by=note.by, note=note.note, at=note.at)
        return problem

    def _move(self, rows: Sequence[tuple[Failure, str, str]], target: Problem) -> None:
        """Each row comes with the cause and the summary that it is to have."""
        retired, added = [], []
        for row, cause, summary in rows:
            if (row.problem_id, row.cause, row.summary) == (target.pk, cause, summary):
                continue
            for problem, sign in ((row.problem_id, -1), (target.pk, 1)):
                self.runs[problem] += sign
                self.lost_s[problem] += sign * row.lost_s
            retired.append(row.pk)
            added.append(new := copy(row))
            new.pk, new.problem, new.cause, new.summary, new.reread_at = None, target, cause, summary, self.at
        for batch in batches(retired):
            Failure.objects.filter(pk__in=batch).update(replaced_at=self.at)
        Failure.objects.bulk_create(added, BATCH)
        if added:
            self.watch.at = self.at

    def _redraw_storm(self, problem: Problem) -> None:
        old, failures = _latest_reading(problem), failures_of(problem)
        count = (old.count if old else 0) + self.runs[problem.pk]
        lost_s = max((old.lost_s if old else 0) + self.lost_s[problem.pk], 0)
        latest = next(reread(self.cluster, list(failures.order_by("-at", "-pk")[:1]), self.catalogue), None)
        if latest:
            description = _still_blaming_the_node(storm_description(problem, latest), old)
        elif old:
            description = replace(old.description, **in_common(failures), merged_into=self.merged_into.get(problem.pk))
        else:
            return
        if problem.pk in self.merged_into:
            # Without its key, no later failure or storm is added to it.
            problem.key, problem.closed_at, count, lost_s = "", problem.closed_at or self.at, 0, 0
        elif self.runs[problem.pk]:
            span = failures.aggregate(first=Min("at"), last=Max("at"))
            problem.last_failure_at = span["last"] or problem.last_failure_at
            if span["first"] and span["first"] != problem.started_at:
                problem.readings.filter(started_at=None).update(started_at=problem.started_at)
                problem.started_at = span["first"]
        problem.save()
        self._add_reading(problem, old, description, count, lost_s)

    def _redraw_suspects(self, changed: Sequence[Failed]) -> None:
        """A node is cleared if the failures that it was flagged for turn out to be the jobs' own."""
        nodes, times = {failed.row.node for failed in changed}, [failed.row.at for failed in changed]
        suspects = self.cluster.problems.filter(kind=Kind.NODE, started_at__lte=max(times))
        for problem in suspects.exclude(closed_at__lt=min(times)):
            old = _latest_reading(problem) if problem.key in nodes else None
            if not old or not (compared := old.description.comparison):
                continue
            host, succeeded = old.description.subjects[-1], compared.runs - compared.failed
            description = suspect_description(problem, host, succeeded, compared, old.description.fix)
            if description and description.comparison and description.comparison.users >= MIN_USERS:
                lost_s = sum(failures_of(problem).values_list("lost_s", flat=True))
                self._add_reading(problem, old, description, description.comparison.failed, lost_s)
            elif not problem.closed_at:
                problem.closed_at = self.at
                problem.save(update_fields=["closed_at"])
                NodeOutcomes.objects.filter(cluster=self.cluster, node=problem.key).delete()
                self._add_reading(problem, old, old.description, old.count, old.lost_s)

    def _correct_votes(self, changed: Sequence[Failed]) -> None:
        """Otherwise a common failure would look rare under its new signature, and count against a sound node."""
        signatures = {
            (row.node, row.user, row.at.timestamp()): signature if verdict.cause in MAY_BE_THE_NODE else None
            for row, signature, verdict, _ in changed
        }

        def corrected(each: Voted, node: str) -> list[Voted]:
            signature = signatures.get((node, each.user, each.at), each.signature) if each.signature else ""
            return [] if signature is None else [replace(each, signature=signature)]

        memory = msgspec.convert(self.watch.peers, NodeHistory)
        outcomes = [new for outcome in memory.outcomes for new in corrected(outcome, outcome.node)]
        self.watch.peers = msgspec.to_builtins(replace(memory, outcomes=outcomes))
        for batch in batches({failed.row.node for failed in changed}):
            for trail in NodeOutcomes.objects.filter(cluster=self.cluster, node__in=batch):
                votes = msgspec.convert(trail.votes, list[RunResult])
                trail.votes = msgspec.to_builtins([new for vote in votes for new in corrected(vote, trail.node)])
                trail.save(update_fields=["votes"])

    def _add_reading(
        self, problem: Problem, old: ProblemState | None, description: ProblemDescription, count: int, lost_s: float
    ) -> None:
        active = problem.closed_at is None
        if old and (old.description, old.count, old.active) == (description, count, active):
            return
        # The next poll's readings must not be dated before this one.
        self.watch.at = self.at
        problem.readings.create(
            at=self.at,
            active=active,
            count=count,
            lost_s=lost_s,
            rate=0,
            cause=description.cause.value,
            details=msgspec.to_builtins(description),
            digest=digest(description, count),
        )


def _told(failed: Failed) -> tuple[str, str]:
    return failed.verdict.cause.value, failed.verdict.summary


def _latest_reading(problem: Problem) -> ProblemState | None:
    return problem.readings.order_by("at", "pk").last()


def _still_blaming_the_node(description: ProblemDescription, old: ProblemState | None) -> ProblemDescription:
    """A storm on a suspect node keeps the node's fix in place of its rule's."""
    if not old or not old.description.suspect or description.cause not in MAY_BE_THE_NODE:
        return description
    return replace(
        description, **{name: getattr(old.description, name) for name in ("fix", "fault", "basis", "suspect")}
    )
