"""One cluster user's jobs, limits and share."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import State
from scheduler_insight.jobs import summaries
from scheduler_insight.jobs.lists import latest_ended, named
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.masking import sees
from scheduler_insight.jobs.people import activity_of, holdings_of, knows_user
from scheduler_insight.jobs.view import views_of
from scheduler_insight.queries.verdicts import for_reader, loaded_snapshot
from scheduler_insight.shares.balances import USER
from scheduler_insight.web import folding
from scheduler_insight.web.guards import forbidden
from scheduler_insight.web.pages import found, own_in, page
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.shares.panels import share_panel

MAX_ROWS = 12
# Enough for some rows to be left when arrays are folded.
LATEST_ENDED = 500


def activity(state: ClusterState, user: str) -> str:
    held, running = activity_of(state, user)
    waits = f"{wording.counted(held, 'job')} {'waits' if held == 1 else 'wait'}" if held else "Nothing waits"
    return f"{waits}, and {f'{running:,}' if running else 'nothing else' if held else 'nothing'} " + (
        "run" if running > 1 else "runs"
    )


@in_cluster()
def user(request: HttpRequest, state: ClusterState, id_: str) -> HttpResponse:
    if not sees(own := own_in(request, state), id_):
        return forbidden(request, Role.VIEWER)
    if id_ not in permissions_of(request.user).users(state.cluster.name):
        found(knows_user(state, own, id_) or None, f"a job of a user called {id_}", state)
    theirs = [job for job in live_jobs(state) if job.user == id_]
    running = [job for job in theirs if job.state == State.RUNNING]
    past = latest_ended(state, Q(), named(state.cluster, "user", id_), LATEST_ENDED).jobs
    context: dict[str, Any] = {
        "name": id_,
        "headline": activity(state, id_),
        "waits": folding.wait_groups(state, (job for job in theirs if job.held_back), own),
        "panel": share_panel(request, state, USER, id_),
        "holdings": holdings_of(state, id_),
    }
    for key, rows in (("running", running), ("ended", past)):
        latest = summaries.sorted_by(summaries.one_row_per_array(rows), "-since")[:MAX_ROWS]
        shown = for_reader(state, views_of(state, latest), own)
        context[key] = {"rows": shown, "arrays": summaries.task_counts(rows, shown)}
    if loaded := loaded_snapshot(state):
        context |= {"limits": loaded.limits(id_), "limits_at": loaded.snapshot.at}
    return page(request, "user.html", state, context)
