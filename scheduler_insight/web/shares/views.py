from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from scheduler_insight.domain import wording
from scheduler_insight.history.models import Cluster
from scheduler_insight.ledger import drilldown
from scheduler_insight.ledger.balances import QUEUE, groupings_of
from scheduler_insight.ledger.denials import denials, together
from scheduler_insight.ledger.export import as_csv
from scheduler_insight.ledger.filters import DiscrepancyFilter, preemptions_in
from scheduler_insight.ledger.periods import MEASURES, Period, Question, book_of
from scheduler_insight.ledger.statements import Line, line_of, resources_of, statement
from scheduler_insight.ledger.tenants import tenant_of
from scheduler_insight.ledger.wording import resource_hours, tenant_name
from scheduler_insight.web.listing import PAGE_SIZE, listing
from scheduler_insight.web.views.common import cluster_named, page
from scheduler_insight.web.window import LENGTHS

from . import charts
from .panels import length_of

SMALL_CHARTS = 4
LATEST_ROWS = 20


def _asked(request: HttpRequest, cluster: Cluster) -> dict[str, Any]:
    """What the ledger's pages have in common. There is no `period` if it cannot be read, or the ledger is empty."""
    length = length_of(request)
    question = Question(request.GET, cluster, LENGTHS[length])
    context = {
        "filter_errors": question.errors,
        "lengths": list(LENGTHS),
        "kept": [(key, request.GET[key]) for key in ("by", "tenant", "partition", "resource") if key in request.GET],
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
        "length": "" if asked["from"] or asked["to"] or asked["at"] else length,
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


def shares(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    context = _asked(request, cluster)
    if period := context.get("period"):
        by, partition, resource = context["by"], context["partition"], context["resource"]
        lines = statement(period, by, partition)
        lines.sort(key=lambda line: -line.used_hours.get(resource, 0))
        uneven = sorted(
            lines, key=lambda line: -line.borrowed_hours.get(resource, 0) - line.denied_hours.get(resource, 0)
        )
        preemptions = preemptions_in(period)
        context |= {
            "groupings": groupings_of(cluster.scheduler),
            "compared": [line for line in lines if line.standing and line.standing.published_share is not None],
            "headline": _headline(period, lines, resource),
            "page": Paginator(lines, PAGE_SIZE).get_page(request.GET.get("page")),
            "chart": charts.holdings_chart(period, by, partition, resource, [line.tenant for line in lines]),
            "small_charts": [
                (line, charts.balance_chart(period, tenant_of(cluster, by, line.tenant, partition), resource))
                for line in uneven[:SMALL_CHARTS]
            ],
            "preemptions": preemptions.order_by("-pk")[:LATEST_ROWS],
            "preemption_count": preemptions.count(),
            "open_discrepancies": cluster.discrepancies.filter(ended_at=None).count(),
        }
    return page(request, "shares/shares.html", cluster, context)


def _headline(period: Period, lines: list[Line], resource: str) -> str:
    worst = max(lines, key=lambda line: line.denied_hours.get(resource, 0), default=None)
    if not worst or not worst.denied_hours.get(resource):
        return f"Nobody was denied {wording.resource_name(resource)} in this period" if lines else "Shares"
    denied = together(
        period, denials(period, tenant_of(period.cluster, worst.by, worst.tenant, worst.partition), resource)
    )
    sentence = f"{tenant_name(worst.by, worst.tenant)} was denied the most: {resource_hours(resource, denied.hours)}"
    if denied.unclaimed_hours > denied.hours / 2:
        return f"{sentence}, mostly by limits or while room lay idle"
    holder, held = denied.holders[0]
    return f"{sentence}, {held / denied.hours:.0%} of it held by {tenant_name(worst.by, holder)}"


def tenant(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    context = _asked(request, cluster)
    if period := context.get("period"):
        subject, resource = (
            tenant_of(cluster, context["by"], context["tenant"], context["partition"]),
            context["resource"],
        )
        line, found = line_of(period, subject), denials(period, subject, resource)
        rows = drilldown.hours_by_application(period, subject, context["measure"], resource)
        listed = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
        preemptions = preemptions_in(period).filter(**{f"victim__{subject.by}__in": subject.members})
        context |= {
            "line": line,
            "is_queue": subject.by == QUEUE and cluster.queues.filter(path=subject.name).exists(),
            "figures": [(measure, getattr(line, f"{measure}_hours")) for measure in MEASURES],
            "denied": together(period, found),
            "denials": found[::-1][:LATEST_ROWS],
            "denial_count": len(found),
            "page": listed,
            "parts": drilldown.with_applications(list(listed)),
            "largest": rows[0][1] if rows else 0,
            "chart": charts.balance_chart(period, subject, resource),
            "dominant_chart": charts.dominant_chart(period, subject),
            "preemptions": preemptions.order_by("-pk")[:LATEST_ROWS],
            "preemption_count": preemptions.count(),
        }
    return page(request, "shares/tenant.html", cluster, context)


def export(request: HttpRequest, name: str) -> HttpResponse:
    """Every partition and resource."""
    cluster = cluster_named(name)
    context = _asked(request, cluster)
    if not (period := context.get("period")):
        return page(request, "shares/shares.html", cluster, context)
    lines = (line for partition in context["partitions"] for line in statement(period, context["by"], partition))
    disposition = content_disposition_header(True, f"{cluster.name}-shares-by-{context['by']}.csv")
    return HttpResponse(as_csv(period, lines), "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})


def discrepancies(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    filterset = DiscrepancyFilter(request.GET, cluster.discrepancies.all())
    context = listing(request, filterset, {"since": "started_at"}, "-since") | {
        "book": book_of(cluster),
        "open_discrepancies": cluster.discrepancies.filter(ended_at=None).count(),
    }
    return page(request, "shares/discrepancies.html", cluster, context)
