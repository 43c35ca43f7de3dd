"""One problem."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.queries import last_snapshot
from scheduler_insight.clusters.state import ClusterState, state_at
from scheduler_insight.domain import wording
from scheduler_insight.domain.verdict import MAX_HOLDERS, Fix
from scheduler_insight.explain.verdicts import explain_one
from scheduler_insight.explain.whatif import SharedFix
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.problems import console
from scheduler_insight.problems.console import ProblemView
from scheduler_insight.problems.description import MAX_LISTED, ranked
from scheduler_insight.problems.forms import LONGEST_NOTE, NoteForm
from scheduler_insight.problems.leads import JUST_BEFORE, leads
from scheduler_insight.problems.limits import best_fix
from scheduler_insight.problems.models import Problem
from scheduler_insight.queries.verdicts import loaded_snapshot
from scheduler_insight.web import charts
from scheduler_insight.web.guards import needs
from scheduler_insight.web.listing import paged
from scheduler_insight.web.pages import cluster_named, found, page
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.window import Window

from .rows import Row

PAGE_SIZE = 25
MAX_LEADS = 5
LONGEST_CHART = timedelta(days=7)


def _sighting(state: ClusterState, pk: int) -> ProblemView:
    return found(console.sighting(state, pk), f"problem {pk} of {state.cluster.name}")


@needs(Role.VIEWER)
@in_cluster()
def problem(request: HttpRequest, state: ClusterState, pk: int) -> HttpResponse:
    if state.at and (later := Problem.objects.filter(cluster=state.cluster, pk=pk, opened_at__gt=state.at).first()):
        return page(request, "oncall/not_yet.html", state, {"problem": later}, 404)
    return _page(request, _sighting(state, pk))


def _page(request: HttpRequest, seen: ProblemView, **more: Any) -> HttpResponse:
    cluster = seen.cluster
    description, every_lead = seen.description, leads(seen)
    before = cluster.polls.filter(ok=True, at__lt=seen.started_at).order_by("-at").values_list("at", flat=True)
    counts = {"users": description.users, "queues": description.queues, "nodes": description.nodes}
    context: dict[str, Any] = {
        "found": seen,
        "row": Row(seen),
        "description": description,
        "fix": shared.fix if (shared := _fix_for_all(seen)) else _fix(seen),
        "shared_fix": shared,
        "leads": every_lead[:MAX_LEADS],
        "more_leads": len(every_lead[MAX_LEADS:]),
        "just_before_s": _watched_before(seen).total_seconds(),
        "before": before.first(),
        "chart": _chart(seen),
        "most_holders": MAX_HOLDERS,
        "may_operate": permissions_of(request.user).may_operate and not seen.state.at,
        "longest_note": LONGEST_NOTE,
        **{name: list(ranked(values, MAX_LISTED).items()) for name, values in counts.items()},
    }
    if seen.counts_failures:
        context["page"] = paged(request, seen.failures.order_by("-at", "-pk"))
    return page(request, "oncall/problem.html", seen.state, context | more)


def _fix_for_all(seen: ProblemView) -> SharedFix | None:
    """Only where a setting, a repair or an idle holder would start its first job."""
    fix, groups = seen.description.fix, {(group.cause, group.blocker) for group in seen.description.groups}
    if seen.state.at or not seen.is_open or seen.counts_failures or seen.reading.count < 2 or (fix and not fix.changes):
        return None
    waiting = [job for job in live_jobs(seen.state).held_back if (job.cause, job.blocker) in groups]
    ids = tuple(job.scheduler_id for job in sorted(waiting, key=lambda job: (job.submitted or 0, job.key)))
    return loaded.fix_for_all(ids) if ids[1:] and (loaded := loaded_snapshot(seen.state)) else None


def _fix(seen: ProblemView) -> Fix | None:
    """Worked out now, if the poll had no effort left for it."""
    description, cluster = seen.description, seen.cluster
    snapshot = last_snapshot(seen.state) if description.fix_deferred and seen.is_open else None
    app = snapshot.applications.get(description.example.id) if snapshot and description.example else None
    if not snapshot or not app or not app.live:
        return description.fix
    verdict = explain_one(cluster.scheduler.wait_model(snapshot), catalogue_for(cluster), app.id)
    return best_fix(verdict, seen.reading.count) if verdict.cause == description.cause else None


def _watched_before(seen: ProblemView) -> timedelta:
    first = seen.cluster.polls.filter(ok=True).order_by("at").values_list("at", flat=True).first()
    return min(seen.started_at - (first or seen.started_at), JUST_BEFORE)


def _chart(seen: ProblemView) -> dict[str, Any]:
    end = seen.closed_at or seen.state.now
    began = seen.started_at
    run_up = timedelta() if seen.problem.start_unseen else min((end - began) / 8, _watched_before(seen))
    start = max(began - max(run_up, timedelta()), end - LONGEST_CHART)
    readings = seen.problem.readings.filter(at__lte=seen.state.upto).order_by("at", "pk")
    measure = "count" if seen.counts_failures else "rate"
    rows = [
        *readings.filter(at__lt=start).reverse().values_list("at", measure)[:1],
        *readings.filter(at__gte=start).values_list("at", measure),
    ]
    if seen.counts_failures and seen.reading.count <= charts.MAX_POINTS:
        rows = [(at, n) for n, at in enumerate(seen.failures.order_by("at").values_list("at", flat=True), 1)]
    points = [(start, {"n": 0}), *((at, {"n": count}) for at, count in rows)]
    series = ("Failed runs so far", "bad") if seen.counts_failures else ("Waiting past the threshold", "warn")
    window = Window(seen.state, start, end)
    return {"data": charts.step_chart(window, points, {"n": (*series, False)}), "window": window}


@needs(Role.OPERATOR)
def acknowledge(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    seen, form = _sighting(state_at(cluster_named(name)), pk), NoteForm(request.POST)
    # The page that shows a refused note refreshes itself from this address.
    if request.method != "POST":
        return redirect(seen.problem)
    if not form.is_valid():
        refusal = " ".join(str(error) for errors in form.errors.values() for error in errors)
        response = _page(request, seen, typed=request.POST.get("note", ""), refusal=refusal)
        response.status_code = 400
        return response
    newest_seen, by = form.cleaned_data["seen"], request.user.get_username()
    unseen = [note.by for note in seen.acknowledgements if newest_seen is not None and note.pk > newest_seen]
    if "withdraw" in request.POST:
        console.withdraw(seen.problem, up_to=newest_seen)
        others, outcome = unseen, "That note still stands."
    else:
        console.acknowledge(seen.problem, by, form.cleaned_data["note"])
        others, outcome = [name for name in unseen if name != by], "Both notes are kept."
    if others:
        messages.info(request, f"{wording.listing(sorted(set(others)))} acknowledged it meanwhile. {outcome}")
    return redirect(seen.problem)
