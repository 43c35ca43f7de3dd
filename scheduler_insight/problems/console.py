"""Problems as they stood at a moment, ranked by time lost."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from scheduler_insight.catalogue.advice import with_advice
from scheduler_insight.catalogue.past import edits_at
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import FOREVER, ClusterState
from scheduler_insight.domain.verdict import Fix, Verdict
from scheduler_insight.storage.rows import batches

from .description import ProblemDescription
from .drain import drain_now
from .models import Acknowledgement, Failure, Kind, Problem, ProblemState, Thresholds
from .queries import failures_of, in_force, open_since, readings_at
from .suspicion import MAY_BE_THE_NODE

# Fewer failures than this are listed with the signatures, and are no problem of the cluster's.
MIN_STORM = 3
TREND_THRESHOLDS = 3
SHORTEST_TREND, LONGEST_TREND = timedelta(minutes=1), timedelta(hours=1)
STEADY_WITHIN = 0.2


class Trend(StrEnum):
    NEW = "new"
    GROWING = "growing"
    STEADY = "steady"
    EASING = "easing"
    QUIET = "quiet"
    OVER = "over"


@dataclass
class ProblemView:
    """One problem at one moment."""

    state: ClusterState
    problem: Problem
    reading: ProblemState
    trend: Trend
    # Those that stand, the oldest first.
    acknowledgements: Sequence[Acknowledgement]
    # The site's own, for its rule. `with_pictures` adds them.
    advice: str = ""
    runbook: str = ""

    @property
    def cluster(self) -> Cluster:
        return self.state.cluster

    @property
    def acknowledgement(self) -> Acknowledgement | None:
        return self.acknowledgements[-1] if self.acknowledgements else None

    @property
    def started_at(self) -> datetime:
        """When it was first seen, however often it has returned."""
        return self.reading.started_at or self.problem.started_at

    @property
    def back_since(self) -> datetime | None:
        return self.reading.back_since

    @property
    def description(self) -> ProblemDescription:
        return self.reading.description

    @property
    def is_open(self) -> bool:
        return self.reading.active

    @property
    def closed_at(self) -> datetime | None:
        """Regrouping adds readings to a problem that is closed."""
        return None if self.is_open else min(self.reading.at, self.problem.closed_at or FOREVER)

    @property
    def counts_failures(self) -> bool:
        return self.problem.kind in (Kind.FAILURE, Kind.NODE)

    @property
    def matters(self) -> bool:
        return self.problem.kind != Kind.FAILURE or self.reading.count >= MIN_STORM

    @property
    def lost_s(self) -> int:
        return round(self.reading.lost_by(self.state.read_at or self.reading.at))

    @cached_property
    def failures(self) -> QuerySet[Failure]:
        return failures_of(self.problem, self.state.at)

    @property
    def common_node(self) -> str | None:
        """The node that a storm's failures share, if they are of a kind that a node can cause."""
        if self.problem.kind != Kind.FAILURE or self.description.cause not in MAY_BE_THE_NODE:
            return None
        return next((shared.value for shared in self.description.shared if shared.aspect == "node"), None)

    @cached_property
    def drain(self) -> Fix | None:
        """For the node in common. That of a suspect node is the fix already."""
        node = self.common_node if self.is_open and not self.description.suspect else None
        return drain_now(self.state, node) if node else None


def sightings(state: ClusterState, *, closed_within: timedelta | None = None) -> list[ProblemView]:
    """Those that are open, and those that closed within that time. Pictures are left unread; see `with_pictures`."""
    since = state.now - closed_within if closed_within else state.upto
    found = _sightings(state, open_since(state.cluster, since).filter(opened_at__lte=state.upto))
    # A storm whose failures have all gone to those of their root causes stays open for the unread ones to come.
    emptied = {each.problem.pk for each in found if each.problem.kind == Kind.FAILURE and not each.reading.count}
    return by_rank(each for each in found if (closed_within or each.is_open) and each.problem.pk not in emptied)


def sighting(state: ClusterState, pk: int) -> ProblemView | None:
    return next(iter(with_pictures(_sightings(state, Problem.objects.filter(cluster=state.cluster, pk=pk)))), None)


def by_rank(found: Iterable[ProblemView]) -> list[ProblemView]:
    """One that somebody has taken on stands behind those that nobody has."""
    return sorted(
        found,
        key=lambda s: (
            not s.is_open,
            bool(s.acknowledgement),
            s.problem.kind != Kind.DISK,
            -s.lost_s,
            -s.reading.count,
            s.problem.pk,
        ),
    )


def with_pictures(found: Sequence[ProblemView]) -> Sequence[ProblemView]:
    """Reads the pictures of the few that are shown in one query, and adds the site's advice."""
    readings = {each.reading.pk: each.reading for each in found}
    for batch in batches(readings):
        for pk, details in ProblemState.objects.filter(pk__in=batch).values_list("pk", "details"):
            readings[pk].details = details
    ruled = [each for each in found if each.description.rule]
    edits = {at: edits_at(at) for at in {each.state.at for each in ruled}}
    for each in ruled:
        verdict = Verdict(cause=each.description.cause, summary=each.description.summary, rule=each.description.rule)
        advised = with_advice(verdict, each.cluster.name, edits[each.state.at])
        each.advice, each.runbook = advised.advice, advised.runbook
    return found


def trend_span(state: ClusterState) -> timedelta:
    return min(max(TREND_THRESHOLDS * Thresholds.of(state.cluster, state.at).wait, SHORTEST_TREND), LONGEST_TREND)


def _sightings(state: ClusterState, problems: QuerySet[Problem]) -> list[ProblemView]:
    if not state.read_at:
        return []
    span = trend_span(state)
    readings = readings_at(problems, state.upto).select_related("problem").defer("details")
    counted = readings.annotate(
        rate_then=in_force(state.read_at - span, "rate", "problem"),
        count_then=in_force(state.read_at - span, "count", "problem"),
        count_before=in_force(state.read_at - 2 * span, "count", "problem"),
    )
    standing = Q(withdrawn_at=None) | Q(withdrawn_at__gt=state.upto)
    notes = Acknowledgement.objects.filter(standing, problem__in=problems, at__lte=state.upto).order_by("pk")
    by_problem = defaultdict(list)
    for note in notes:
        by_problem[note.problem_id].append(note)
    found = []
    for reading in counted:
        reading.problem.cluster = state.cluster
        found.append(ProblemView(state, reading.problem, reading, _trend(reading), by_problem[reading.problem_id]))
    return found


def _trend(reading: Any) -> Trend:
    """Waiters are compared with those of one span ago, and the failures of the last span with the one before."""
    if not reading.active:
        return Trend.OVER
    if reading.count_then is None:
        return Trend.NEW
    if reading.rate:
        now, then = reading.rate, reading.rate_then
    else:
        now, then = reading.count - reading.count_then, reading.count_then - (reading.count_before or 0)
    if not now:
        return Trend.QUIET
    if abs(now - then) <= STEADY_WITHIN * then:
        return Trend.STEADY
    return Trend.GROWING if now > then else Trend.EASING


def acknowledge(problem: Problem, by: str, note: str) -> None:
    """Every note stands until it is withdrawn. The same one sent twice is kept once."""
    if not problem.acknowledgements.filter(by=by, note=note, withdrawn_at=None).exists():
        problem.acknowledgements.create(by=by, note=note, at=timezone.now())


def withdraw(problem: Problem, *, up_to: int | None = None) -> None:
    """`up_to` is the id of the newest note that the person has seen. Later ones stay."""
    standing = problem.acknowledgements.filter(withdrawn_at=None)
    (standing if up_to is None else standing.filter(pk__lte=up_to)).update(withdrawn_at=timezone.now())
