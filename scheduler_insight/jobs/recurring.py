"""For a job that has failed: the last time that it succeeded, and what was different then."""

from collections.abc import Iterator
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


def last_success(state: ClusterState, job: JobView) -> LastSuccess | None:
    if job.state != State.FAILED or not (name := DIGITS.sub("#", job.name)):
        return None
    before = ended_jobs(state, named(state.cluster, "user", job.user)).filter(Q(since__lt=job.stored.since))
    failures = 0
    for key, other, cause in before.order_by("-since").values_list("pk", "name", "cause")[:MAX_EXAMINED]:
        if other[:1] == job.name[:1] and DIGITS.sub("#", other) == name:
            if cause == Cause.SUCCEEDED:
                found = views_of_stored(state, store.with_keys(state.cluster, [key]))
                return LastSuccess(found[0], failures, list(_differences(found[0], job))) if found else None
            failures += 1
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
