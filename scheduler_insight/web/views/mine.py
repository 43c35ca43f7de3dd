"""My jobs: what waits and until when, what failed and why, and what to ask for next time."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.state import ClusterState, all_states
from scheduler_insight.domain.causes import State
from scheduler_insight.jobs import summaries
from scheduler_insight.jobs.lists import latest_ended, named
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.masking import Own
from scheduler_insight.jobs.people import knows_user
from scheduler_insight.jobs.recurring import without_numbers
from scheduler_insight.jobs.sizing import next_requests
from scheduler_insight.jobs.summaries import JobSummary
from scheduler_insight.jobs.view import JobView, views_of
from scheduler_insight.queries.verdicts import for_reader
from scheduler_insight.web.pages import own_in, page_of_all
from scheduler_insight.web.rewind import moment_of, rewinds

from .users import LATEST_ENDED, activity

MAX_ROWS = 6
MAX_SIZED = 4


@rewinds
def mine(request: HttpRequest) -> HttpResponse:
    permissions, (states, unobserved) = permissions_of(request.user), all_states(moment_of(request))
    pairs = [(state, name) for state in states for name in sorted(permissions.users(state.cluster.name))]
    context = {
        "parts": [_part(state, name, own_in(request, state)) for state, name in pairs if knows_user(state, None, name)],
        "names": sorted({name for _, name in pairs}),
        "unobserved": unobserved,
    }
    return page_of_all(request, "mine.html", states, context)


def _part(state: ClusterState, name: str, own: Own) -> dict[str, Any]:
    def shown(jobs: list[JobSummary], order: str) -> list[JobView]:
        first = summaries.sorted_by(summaries.one_row_per_array(jobs), order)[:MAX_ROWS]
        return for_reader(state, views_of(state, first), own)

    waiting = [job for job in live_jobs(state).held_back if job.user == name]
    ended = latest_ended(state, Q(), named(state.cluster, "user", name), LATEST_ENDED).jobs
    newest = summaries.sorted_by(ended, "-since")
    # Of each job that recurs, its last run.
    last_runs: dict[str, JobSummary] = {}
    for job in newest:
        last_runs.setdefault(without_numbers(job.name), job)
    sized = views_of(state, list(last_runs.values())[:MAX_SIZED])
    return {
        "cluster": state.cluster,
        "state": state,
        "user": name,
        "headline": activity(state, name),
        "waiting": shown(waiting, "since"),
        "more_wait": len(waiting) > MAX_ROWS,
        "failed": shown([job for job in ended if job.state == State.FAILED], "-since"),
        "next_time": [(job, fix) for job in sized for fix in next_requests(state, job)],
    }
