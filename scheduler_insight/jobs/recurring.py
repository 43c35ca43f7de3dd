"""A job's earlier runs; and for one that has failed, what was different when it last succeeded."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Q

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex, wording
from scheduler_insight.domain.causes import Cause, State

from . import store
from .lists import ended_jobs, named
from .view import JobView, views_of_stored

# Of the same user, before it.
MAX_EXAMINED = 1000
# Most recurring jobs have their date or number in their name.
DIGITS = regex.compile(r"\d+")


class LastSuccess(NamedTuple):
    job: JobView
    failures_since: int
    differences: list[str]


@lru_cache(maxsize=8192)
def without_numbers(name: str) -> str:
    return DIGITS.sub("#", name)


def earlier_runs(state: ClusterState, job: JobView) -> Iterator[tuple[int, str]]:
    """The key and the cause of each ended job of its user and name, the newest first."""
    before = ended_jobs(state, named(state.cluster, "user", job.user))
    before = before if job.live else before.filter(Q(since__lt=job.stored.since))
    for key, other, cause in (
        before.order_by("-since").values_list("pk", "name", "cause")[:MAX_EXAMINED] if job.name else ()
    ):
        if other[:1] == job.name[:1] and without_numbers(other) == without_numbers(job.name):
            yield key, cause


def last_success(state: ClusterState, job: JobView) -> LastSuccess | None:
    for failures, (key, cause) in enumerate(earlier_runs(state, job) if job.state == State.FAILED else ()):
        if cause == Cause.SUCCEEDED:
            found = views_of_stored(state, store.with_keys(state.cluster, [key]))
            return LastSuccess(found[0], failures, list(_differences(found[0], job))) if found else None
    return None


def _differences(then: JobView, now: JobView) -> Iterator[str]:
    for title, old, new in zip(("queue", "node", "request", "run time"), _traits(then), _traits(now), strict=True):
        if old and new and old != new:
            yield f"{title}: {old} then, {new} now"


def _traits(job: JobView) -> tuple[str, str, str, str]:
    detail, runs = job.stored, job.stored.app.runs
    most = max((use.amounts["used"] for use in detail.usage), key=lambda used: sum(used.values()), default={})
    request = detail.records[-1].request if detail.records else wording.amounts(most) if most else ""
    ran = wording.duration((job.ended_at - job.started_at).total_seconds()) if job.started_at and job.ended_at else ""
    return job.queue, runs[-1].node.partition(":")[0] if runs else "", request, ran
