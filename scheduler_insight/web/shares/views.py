from typing import Any

from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.models import Role
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import wording
from scheduler_insight.shares import drilldown
from scheduler_insight.shares.balances import QUEUE, groupings_of
from scheduler_insight.shares.denials import denials, together
from scheduler_insight.shares.export import as_csv, loans_as_csv
from scheduler_insight.shares.fair_shares import fair_shares
from scheduler_insight.shares.filters import (
    DiscrepancyFilter,
    discrepancies_of,
    masked_preemptions,
    preemptions_in,
    standing_discrepancies,
)
from scheduler_insight.shares.periods import MEASURES, Period, PeriodForm, book_of
from scheduler_insight.shares.statements import Line, line_of, resources_of, statement, waited_hours
from scheduler_insight.shares.tenants import tenant_of
from scheduler_insight.shares.wording import OTHER_USERS, resource_hours, tenant_name
from scheduler_insight.web.guards import forbidden, needs
from scheduler_insight.web.listing import listing, paged
from scheduler_insight.web.pages import download, own_in, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.window import LENGTHS

from . import charts
from .panels import length_of

SMALL_CHARTS = 4
LATEST_ROWS = 20


def _asked(request: HttpRequest, state: ClusterState) -> dict[str, Any]:
    """What the ledger's pages have in common. There is no `period` if it cannot be read, or the ledger is empty."""
    length = length_of(request)
    question = PeriodForm(request.GET, state, LENGTHS[length], own_in(request, state))
    context = {
        "filter_errors": question.errors,
        "knows_demand": state.cluster.scheduler.what_if,
        "lengths": list(LENGTHS),
        "kept": [
            (key, request.GET[key]) for key in ("by", "tenant", "partition", "resource", "at") if key in request.GET
        ],
    }
    asked = question.cleaned_data
    if question.errors or not (period := asked["period"]):
        return context
    partitions = sorted(period.book.resources)
    partition = asked["partition"] if asked["partition"] in partitions else next(iter(partitions), "")
    names = resources_of(period.book, partition)
    return {
        **context,
        **asked,
        "length": "" if asked["from"] or asked["to"] else length,
        "partitions": partitions,
        "partition": partition,
        "resources": names,
        "resource": asked["resource"] if asked["resource"] in names else next(iter(names), ""),
        "counted": wording.listing([wording.resource_name(name) for name in names if name in period.book.counted]),
        "uncounted": wording.listing(
            [wording.resource_name(name) for name in names if name not in period.book.counted]
        ),
        "unseen": wording.duration(sum((b - a).total_seconds() for a, b in period.gaps)) if period.gaps else "",
        "begins_late": asked["from"] and asked["from"] < period.start,
    }


@refreshes
@in_cluster(gaps_too=True)
def shares(request: HttpRequest, state: ClusterState) -> HttpResponse:
    context = _asked(request, state)
    if period := context.get("period"):
        by, partition, resource = context["by"], context["partition"], context["resource"]
        lines = statement(period, by, partition)
        lines.sort(key=lambda line: -line.used_hours.get(resource, 0))
        uneven = sorted(
            lines, key=lambda line: -line.borrowed_hours.get(resource, 0) - line.denied_hours.get(resource, 0)
        )
        preemptions = preemptions_in(period)
        context |= {
            "groupings": groupings_of(state.cluster.scheduler),
            "fair_shares": fair_shares(state, period.own),
            "compared": [line for line in lines if line.standing and line.standing.published_share is not None],
            "headline": _headline(period, lines, resource),
            "page": paged(request, lines),
            "chart": charts.holdings_chart(period, by, partition, resource, [line.tenant for line in lines]),
            "small_charts": [
                (line, charts.balance_chart(period, tenant_of(state.cluster, by, line.tenant, partition), resource))
                for line in uneven[:SMALL_CHARTS]
            ],
            "preemptions": masked_preemptions(period.own, preemptions[:LATEST_ROWS]),
            "preemption_count": len(preemptions),
            "open_discrepancies": standing_discrepancies(state).count() if period.own is None else 0,
        }
    return page(request, "shares/shares.html", state, context)


def _headline(period: Period, lines: list[Line], resource: str) -> str:
    if not period.cluster.scheduler.what_if:
        return _largest_use(period, lines, resource)
    worst = max(lines, key=lambda line: line.denied_hours.get(resource, 0), default=None)
    if not worst or not worst.denied_hours.get(resource):
        whole = lines and period.shows(lines[0].by, OTHER_USERS)
        return _none_denied(period, lines[0], resource) if whole else "Shares"
    denied = together(
        period, denials(period, tenant_of(period.cluster, worst.by, worst.tenant, worst.partition), resource)
    )
    most = " the most:" if period.shows(worst.by, OTHER_USERS) else ""
    sentence = f"{tenant_name(worst.by, worst.tenant)} was denied{most} {resource_hours(resource, denied.hours)}"
    if denied.unclaimed_hours > denied.hours / 2:
        return f"{sentence}, mostly by limits or while room lay idle"
    holder, held = denied.holders[0]
    return f"{sentence}, {held / denied.hours:.0%} of it held by {tenant_name(worst.by, holder)}"


def _none_denied(period: Period, line: Line, resource: str) -> str:
    """Jobs can wait although no tenant is below its entitlement, as when one queue holds all of a licence."""
    if waited := waited_hours(period, line.partition, resource):
        return f"Jobs waited for {resource_hours(resource, waited)}, but no {line.by} had less than its share"
    return f"Nobody was denied {wording.resource_name(resource)} in this period"


def _largest_use(period: Period, lines: list[Line], resource: str) -> str:
    """For a scheduler that does not know what is wanted, and so not what is denied."""
    if not (lines and (hours := lines[0].used_hours.get(resource)) and period.shows(lines[0].by, OTHER_USERS)):
        return "Shares"
    return f"{tenant_name(lines[0].by, lines[0].tenant)} used the most: {resource_hours(resource, hours)}"


@refreshes
@in_cluster(gaps_too=True)
def tenant(request: HttpRequest, state: ClusterState) -> HttpResponse:
    context = _asked(request, state)
    if period := context.get("period"):
        if not period.shows(context["by"], context["tenant"]):
            return forbidden(request, Role.VIEWER)
        subject, resource = (
            tenant_of(state.cluster, context["by"], context["tenant"], context["partition"]),
            context["resource"],
        )
        line, found = line_of(period, subject), denials(period, subject, resource)
        rows = drilldown.hours_by_application(period, subject, context["measure"], resource)
        listed = paged(request, rows)
        preemptions = preemptions_in(period, subject)
        context |= {
            "line": line,
            "is_queue": subject.by == QUEUE and state.cluster.queues.filter(path=subject.name).exists(),
            "figures": [
                (measure, getattr(line, f"{measure}_hours")) for measure in MEASURES if context["knows_demand"]
            ],
            "denied": together(period, found),
            "denials": found[::-1][:LATEST_ROWS],
            "denial_count": len(found),
            "page": listed,
            "parts": drilldown.with_applications(state.cluster, list(listed)),
            "largest": rows[0][1] if rows else 0,
            "chart": charts.balance_chart(period, subject, resource),
            "dominant_chart": charts.dominant_chart(period, subject),
            "preemptions": masked_preemptions(period.own, preemptions[:LATEST_ROWS]),
            "preemption_count": len(preemptions),
        }
    return page(request, "shares/tenant.html", state, context)


@in_cluster(gaps_too=True)
def export(request: HttpRequest, state: ClusterState) -> HttpResponse:
    """Every partition and resource."""
    context = _asked(request, state)
    if not (period := context.get("period")):
        return page(request, "shares/shares.html", state, context)
    lines = (line for partition in context["partitions"] for line in statement(period, context["by"], partition))
    return download(as_csv(period, lines), f"{state.cluster.name}-shares-by-{context['by']}.csv")


@in_cluster(gaps_too=True)
def export_loans(request: HttpRequest, state: ClusterState) -> HttpResponse:
    """Of the partition and the resource that the page shows."""
    context = _asked(request, state)
    if not (period := context.get("period")):
        return page(request, "shares/shares.html", state, context)
    text = loans_as_csv(period, context["by"], context["partition"], context["resource"])
    return download(text, f"{state.cluster.name}-loans-by-{context['by']}.csv")


@needs(Role.VIEWER)
@in_cluster(gaps_too=True)
def discrepancies(request: HttpRequest, state: ClusterState) -> HttpResponse:
    filterset = DiscrepancyFilter(request.GET, discrepancies_of(state))
    context: dict[str, Any] = listing(request, filterset, {"since": "started_at"}, "-since") | {
        "book": book_of(state.cluster),
        "open_discrepancies": standing_discrepancies(state).count(),
    }
    context["page"].object_list = state.still_open(context["page"].object_list)
    return page(request, "shares/discrepancies.html", state, context)
