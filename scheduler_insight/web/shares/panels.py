"""The ledger's part of other pages."""

from datetime import timedelta
from typing import Any

from django.http import HttpRequest

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.shares.balances import QUEUE
from scheduler_insight.shares.periods import book_of, period_of
from scheduler_insight.shares.spans import standings_at_end
from scheduler_insight.shares.statements import Line, line_of, resources_of
from scheduler_insight.shares.tenants import tenant_of
from scheduler_insight.web.window import DEFAULT_LENGTH, LENGTHS

LARGEST_SHARES = 8


def length_of(request: HttpRequest) -> str:
    return chosen if (chosen := request.GET.get("window", "")) in LENGTHS else DEFAULT_LENGTH


def share_panel(request: HttpRequest, state: ClusterState, by: str, name: str) -> dict[str, Any] | None:
    """A line, with its main resource, for each partition in which the tenant has been active."""
    if not (book := book_of(state.cluster)):
        return None
    period = period_of(state, book, LENGTHS[length_of(request)])
    lines = (line_of(period, tenant_of(state.cluster, by, name, partition)) for partition in sorted(book.resources))
    rows = [(line, next(iter(resources_of(book, line.partition)), "")) for line in lines if line.active]
    return {"rows": rows, "length": length_of(request), "by": by, "tenant": name}


def largest_shares(state: ClusterState) -> list[Line]:
    """The queues that hold the most or are entitled to the most, now."""
    if not (book := book_of(state.cluster)):
        return []
    rows = standings_at_end(period_of(state, book, timedelta(0)), lambda of: of.by == QUEUE and not of.subtree)
    ranked = sorted(rows, key=lambda row: (row.partition, -max(row.dominant_share, row.entitled_share), row.tenant))
    return [Line(QUEUE, row.tenant, row.partition, standing=row) for row in ranked[:LARGEST_SHARES]]
