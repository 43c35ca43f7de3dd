from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product
from typing import Any

from django import template
from django.template import Context
from django.template.loader import render_to_string
from django.utils import timezone

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.times import spoken
from scheduler_insight.domain import regex, wording
from scheduler_insight.problems.console import ProblemView
from scheduler_insight.problems.drain import drain_now
from scheduler_insight.problems.models import Kind
from scheduler_insight.web.oncall.rows import problems_for, rows_of

register = template.Library()
register.filter("duration", wording.duration)

ON_THE_OVERVIEW = 5
SPOKEN_TIME = regex.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) ([A-Za-z]+|[-+]\d+)")
ARROWS = {"growing": "↑ ", "easing": "↓ "}


@register.filter
def trend(found: ProblemView) -> str:
    return ARROWS.get(found.trend, "") + found.trend.capitalize()


@register.filter
def short_node(node_id: str) -> str:
    return node_id.partition(":")[0]


@register.filter
def in_this_zone(text: str) -> str:
    """An alert's text was written for its destinations, with times in the site's zone or in UTC."""

    def moved(found: regex.Match) -> str:
        with suppress(ValueError, OverflowError):
            for zone, fold in product((UTC, timezone.get_default_timezone()), (0, 1)):
                if (at := datetime.fromisoformat(found[1]).replace(tzinfo=zone, fold=fold)).tzname() == found[2]:
                    return spoken(at)
        return found[0]

    return SPOKEN_TIME.sub(moved, text)


@register.simple_tag(takes_context=True)
def suspect_nodes(context: Context, state: ClusterState) -> set[str]:
    return {each.problem.key for each in problems_for(context["request"], state) if each.problem.kind == Kind.NODE}


def _card(context: Context, found: Sequence[ProblemView], **more: Any) -> str:
    given = {"request": context["request"], "rows": rows_of(found[:ON_THE_OVERVIEW]), "count": len(found), **more}
    return render_to_string("oncall/_card.html", given) if found else ""


@register.simple_tag(takes_context=True)
def suspicion_card(context: Context, state: ClusterState, node_id: str) -> str:
    found = [
        each
        for each in problems_for(context["request"], state)
        if (each.problem.kind, each.problem.key) == (Kind.NODE, node_id)
    ]
    return _card(context, found, cluster=state.cluster, heading="This node is suspect")


@register.inclusion_tag("oncall/_drain.html", takes_context=True)
def drain_command(context: Context, state: ClusterState, node_id: str) -> dict[str, Any]:
    """For those who see the whole cluster: it can name the scheduler's own files."""
    return {"drain": drain_now(state, node_id) if permissions_of(context["request"].user).sees_all else None}
