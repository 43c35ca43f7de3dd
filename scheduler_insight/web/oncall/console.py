"""The lists of problems: of all clusters, of one, and of its failures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.alerts.queries import undelivered
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import ClusterState, state_at
from scheduler_insight.conflicts import locked
from scheduler_insight.domain import wording
from scheduler_insight.problems.console import MIN_STORM, ProblemView, Trend, by_rank, sightings
from scheduler_insight.problems.filters import OPEN, ProblemQuestion
from scheduler_insight.problems.forms import ThresholdsForm
from scheduler_insight.problems.models import Kind, Thresholds
from scheduler_insight.shares.filters import standing_discrepancies
from scheduler_insight.web.guards import needs
from scheduler_insight.web.headline import headline
from scheduler_insight.web.listing import paged
from scheduler_insight.web.pages import cluster_named, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import address, in_cluster, moment_of, rewinds

from .rows import rows_of

MAX_PROBLEMS = 10
MAX_OTHERS = 5
LARGE_STORM = 20
PAGE_SIZE = 30
RANKED = (Kind.WAIT, Kind.FAILURE, Kind.DISK)


@dataclass(frozen=True)
class Line:
    """One cluster on the first page."""

    state: ClusterState
    found: Sequence[ProblemView] = ()
    discrepancies: int = 0

    @property
    def headline(self) -> str:
        return headline(self.state)

    @property
    def is_current(self) -> bool:
        return bool(self.state.read_at and self.state.observed and not (self.state.stale or self.state.paused))

    @property
    def nearest(self) -> datetime | None:
        """The good poll that is nearest to a moment that was not observed."""
        polls = (poll for poll in (self.state.read_at, self.state.next_read_at) if poll)
        return min(polls, key=lambda poll: abs(poll - self.state.now), default=None)


def _line(state: ClusterState) -> Line:
    if not state.observed:
        return Line(state)
    return Line(state, [found for found in sightings(state) if found.matters], standing_discrepancies(state).count())


def _rages(found: ProblemView) -> bool:
    return found.counts_failures and found.reading.count >= LARGE_STORM and found.trend != Trend.QUIET


def sections(found: Sequence[ProblemView], most: int) -> dict[str, Any]:
    """Acknowledged problems of every kind have a section of their own, which comes last and lists them all."""
    waiting = [each for each in found if not each.acknowledgement]
    ranked = _unacknowledged_ranked(found)
    # Jobs that fail at once lose no time, however many they are.
    storms = [each for each in ranked[most:] if most and _rages(each)][:MAX_OTHERS]
    never, suspects = ([each for each in waiting if each.problem.kind == kind] for kind in (Kind.NEVER, Kind.NODE))
    return {
        "problems": rows_of(ranked[:most] + storms),
        "suspects": rows_of(suspects[:MAX_OTHERS]),
        "suspect_count": len(suspects),
        "never": rows_of(never[:MAX_OTHERS]),
        "never_count": len(never),
        "acknowledged": rows_of([each for each in found if each.acknowledgement]),
    }


def _unacknowledged_ranked(found: Sequence[ProblemView]) -> list[ProblemView]:
    return [each for each in found if each.problem.kind in RANKED and not each.acknowledgement]


def _summary(found: Sequence[ProblemView]) -> str:
    kinds = Counter(each.problem.kind for each in found)
    counts = ((sum(kinds[kind] for kind in RANKED), "problem"), (kinds[Kind.NODE], "suspect node"))
    said = [wording.counted(count, noun) for count, noun in counts if count]
    if stuck := sum(each.reading.count for each in found if each.problem.kind == Kind.NEVER):
        said.append(f"{wording.counted(stuck, 'job')} that cannot start")
    return wording.listing(said)


@refreshes
@rewinds
def console(request: HttpRequest) -> HttpResponse:
    if not permissions_of(request.user).sees_all:
        return redirect(address(request, "mine"))
    lines = [_line(state_at(cluster, moment_of(request))) for cluster in Cluster.objects.all()]
    found = by_rank(each for line in lines for each in line.found)
    parts = sections(found, MAX_PROBLEMS)
    beyond = Counter(each.cluster.name for each in _unacknowledged_ranked(found))
    beyond -= Counter(row.found.cluster.name for row in parts["problems"])
    context = {
        "lines": lines,
        "summary": _summary(found),
        "current": sum(line.is_current for line in lines),
        "unobserved": bool(lines) and not any(line.state.observed for line in lines),
        "beyond": beyond.most_common(),
        "undelivered": undelivered(moment_of(request), open_only=True).count(),
        "across": True,
    }
    return render(request, "oncall/console.html", context | parts)


def _listed(request: HttpRequest, question: ProblemQuestion, found: Sequence[ProblemView]) -> dict[str, Any]:
    shown = paged(request, found)
    return {"page": shown, "rows": rows_of(list(shown)), "filter_errors": question.errors}


@needs(Role.VIEWER)
@refreshes
@in_cluster()
def problems(request: HttpRequest, state: ClusterState) -> HttpResponse:
    question = ProblemQuestion(request.GET)
    found = [each for each in question.answer([state]) if each.matters] if question.is_valid() else []
    asked = question.cleaned_data
    context = {
        "which": asked.get("state") or OPEN,
        "kinds": asked.get("kind"),
        "days": asked.get("days") or 1,
        "summary": _summary(found),
        "thresholds": Thresholds.of(state.cluster, state.at),
        "least_storm": MIN_STORM,
        "may_operate": permissions_of(request.user).may_open(Role.OPERATOR, writes=False),
    }
    if context["which"] == OPEN and not context["kinds"]:
        context |= sections(found, 0)
        found = _unacknowledged_ranked(found)
    return page(request, "oncall/problems.html", state, context | _listed(request, question, found))


@needs(Role.VIEWER)
@refreshes
@in_cluster()
def failures(request: HttpRequest, state: ClusterState) -> HttpResponse:
    question = ProblemQuestion(request.GET)
    found = question.signatures(state) if question.is_valid() else []
    suspects = [each for each in sightings(state) if each.problem.kind == Kind.NODE]
    context = {
        "days": question.cleaned_data.get("days") or 1,
        "failed": sum(each.reading.count for each in found),
        "signatures": len({each.problem.key for each in found}),
        **sections(suspects, 0),
    }
    return page(request, "oncall/failures.html", state, context | _listed(request, question, found))


@needs(Role.OPERATOR)
def thresholds(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    with locked(request, Cluster.objects.filter(pk=cluster.pk)):
        form = ThresholdsForm(request.POST if request.method == "POST" else None, instance=Thresholds.of(cluster))
        if form.is_valid():
            form.save()
            messages.info(request, "The thresholds are saved. They hold from the next poll.")
            return redirect("problems", cluster.name)
    context = {"cluster": cluster, "form": form, "title": "Thresholds", "back": address(request, "problems", name)}
    return render(request, "oncall/form.html", context, status=form.status)
