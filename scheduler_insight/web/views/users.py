"""One cluster user's jobs, limits and share."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.sight import sight_of
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import State
from scheduler_insight.history.listed import Listed
from scheduler_insight.history.masking import sees
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.people import activity_of, holdings_of, knows_user
from scheduler_insight.history.stretches import Selection, among, ended
from scheduler_insight.history.told import HELD_BACK, live
from scheduler_insight.ledger.balances import USER
from scheduler_insight.polling.questions import scene_of, with_verdicts
from scheduler_insight.web import folding
from scheduler_insight.web.guards import forbidden
from scheduler_insight.web.rewind import address, all_clusters, in_cluster, rewinds
from scheduler_insight.web.shares.panels import share_panel

from .common import found, own_in, page, page_of_all

MOST_ROWS = 12
# Enough for some rows to be left when arrays are folded.
LATEST_ENDED = 500


def _activity(cluster: Cluster, user: str) -> str:
    held, running = activity_of(cluster, user)
    waits = f"{wording.counted(held, 'application')} {'waits' if held == 1 else 'wait'}" if held else "Nothing waits"
    return f"{waits}, and {f'{running:,}' if running else 'nothing else' if held else 'nothing'} " + (
        "run" if running > 1 else "runs"
    )


@in_cluster()
def user(request: HttpRequest, cluster: Cluster, id_: str) -> HttpResponse:
    if not sees(own := own_in(request, cluster), id_):
        return forbidden(request, Role.VIEWER)
    if id_ not in sight_of(request.user).users(cluster.name):
        found(knows_user(cluster, own, id_) or None, f"a job of a user called {id_}", cluster)
    theirs = live(cluster).filter(user=id_)
    running = Listed.of(cluster, theirs.filter(Q(told_state=State.RUNNING)))
    past = among(cluster, ended(cluster, Selection(Q(), Q(user=id_)), None, LATEST_ENDED)[0])
    context: dict[str, Any] = {
        "name": id_,
        "headline": _activity(cluster, id_),
        "waits": folding.wait_groups(cluster, theirs.filter(HELD_BACK), own),
        "panel": share_panel(request, cluster, USER, id_),
        "holdings": holdings_of(cluster, id_),
    }
    for key, rows in (("running", running), ("ended", past)):
        shown = with_verdicts(cluster, rows.one_row_per_array().sorted_by("-since")[:MOST_ROWS], own)
        context[key] = {"rows": shown, "arrays": rows.task_counts(shown)}
    if scene := scene_of(cluster):
        context |= {"limits": scene.limits(id_), "limits_at": scene.snapshot.at}
    return page(request, "user.html", cluster, context)


@rewinds
def mine(request: HttpRequest) -> HttpResponse:
    sight, (clusters, unobserved) = sight_of(request.user), all_clusters(request)
    pairs = [(cluster, name) for cluster in clusters for name in sorted(sight.users(cluster.name))]
    known = [(cluster, name) for cluster, name in pairs if knows_user(cluster, None, name)]
    if len(known) == 1 and not unobserved:
        return redirect(address(request, "user", known[0][0].name, known[0][1]))
    context = {
        "rows": [(cluster, name, _activity(cluster, name)) for cluster, name in known],
        "names": sorted({name for _, name in pairs}),
        "unobserved": unobserved,
    }
    return page_of_all(request, "mine.html", clusters, context)
