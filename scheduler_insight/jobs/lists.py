"""Lists of jobs that cost the same however long the history is.

A list is the live jobs, and one page of the ended ones, which is read newest first along one index.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import BooleanField, Case, Q, QuerySet, When

from scheduler_insight.clusters.models import Cluster, Name
from scheduler_insight.clusters.models.names import known_names
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex
from scheduler_insight.storage.intervals import moment
from scheduler_insight.storage.rows import of_cluster

from .live import live_jobs
from .masking import Own
from .models import ENDED, Job
from .store import NAMED
from .summaries import JobSummary, summaries_of

MAX_ENDED = 500
MAX_EXAMINED = 20_000
TOKEN = regex.compile(r"(-?[0-9]{1,17})-([0-9]{1,18})")
MICROSECONDS = 1_000_000


class Cursor(NamedTuple):
    """The last row of a page; the next page starts after it."""

    since: float
    key: int

    @property
    def token(self) -> str:
        return f"{round(self.since * MICROSECONDS)}-{self.key}"

    @property
    def at(self) -> datetime:
        return moment(self.since)


def read_cursor(text: str) -> Cursor | None:
    found = TOKEN.fullmatch(text)
    return Cursor(int(found[1]) / MICROSECONDS, int(found[2])) if found and int(found[1]) > -(10**16) else None


@dataclass(frozen=True)
class Selection:
    # For live jobs.
    test: Callable[[JobSummary], bool]
    # The same for ended ones, and the part of it that one index serves. That is None where no ended job can match.
    condition: Q
    indexed: Q | None


class Page(NamedTuple):
    jobs: list[JobSummary]
    # None if it reaches back to the start of the history.
    older: Cursor | None


def named(cluster: Cluster, column: str, *texts: str) -> Q:
    """Jobs whose user, queue, project or node is one of these."""
    # The keys are spelt out, so that the database knows how many rows they have.
    return Q(**{f"{column}__in": list(known_names(cluster, NAMED[column], texts).values()) or [0]})


def named_like(cluster: Cluster, column: str, text: Q) -> Q:
    return Q(**{f"{column}__in": Name.objects.filter(text, cluster=cluster, of=NAMED[column]).values("pk")})


def of_users(cluster: Cluster, own: Own) -> Q:
    return Q() if own is None else named(cluster, "user", *own)


def ended_jobs(state: ClusterState, indexed: Q | None = None) -> QuerySet[Job]:
    """Those that had ended by the moment. The query is shaped so that it goes by the index of `indexed`."""
    columns = {column.partition("__")[0] for column in (indexed or Q()).referenced_base_fields}
    # A name is its cluster's own.
    rows = Job.objects.all() if columns & NAMED.keys() else state.cluster.jobs.all()
    if columns & {"scheduler_id", "name", "array"}:
        rows = of_cluster(Job, state.cluster)
    return rows.filter(ENDED, indexed or Q(), Q(since__lte=state.at.timestamp()) if state.at else Q())


def latest_ended(state: ClusterState, condition: Q, indexed: Q | None, most: int, after: Cursor | None = None) -> Page:
    """The latest matches. The page may be short and still have older ones behind it."""
    if indexed is None:
        return Page([], None)
    rows = ended_jobs(state, indexed).order_by("-since", "-pk")
    if after:
        rows = rows.filter(Q(since__lt=after.since) | Q(pk__lt=after.key), since__lte=after.since)
    gave_up_at = None
    if condition:
        edge = rows.order_by("-since").values_list("since", flat=True)[MAX_EXAMINED - 1 : MAX_EXAMINED + 1]
        if len(edge) > 1:
            rows, gave_up_at = rows.filter(since__gte=edge[0]), Cursor(edge[0], 0)
        # Within a CASE, the condition cannot lead the database to another index.
        rows = rows.filter(Case(When(condition, True), default=False, output_field=BooleanField()))
    found = [Cursor(*row) for row in rows.values_list("since", "pk")[: most + 1]]
    # In the past, one whose end was corrected later is listed as it was told then.
    told_otherwise = live_jobs(state).by_key if state.at and found else {}
    jobs = summaries_of(Job.objects.filter(pk__any_of=[key for _, key in found[:most] if key not in told_otherwise]))
    jobs.sort(key=lambda job: (job.since, job.key), reverse=True)
    return Page(jobs, found[most - 1] if len(found) > most else gave_up_at)


def page_of(state: ClusterState, selection: Selection, after: Cursor | None = None) -> Page:
    """The first one has the live jobs too."""
    ended = latest_ended(state, selection.condition, selection.indexed, MAX_ENDED, after)
    return ended if after else Page([*filter(selection.test, live_jobs(state).jobs), *ended.jobs], ended.older)
