from collections.abc import Sequence
from typing import Any

from django import template
from django.template import Context
from django.template.loader import render_to_string

from scheduler_insight.accounts.sight import sight_of
from scheduler_insight.domain import wording
from scheduler_insight.history.models import Cluster
from scheduler_insight.problems.console import Sighting, sightings
from scheduler_insight.problems.models import Kind
from scheduler_insight.web.oncall.rows import rows_of

register = template.Library()
register.filter("duration", wording.duration)

ON_THE_OVERVIEW = 5
ARROWS = {"growing": "↑ ", "easing": "↓ "}


@register.filter
def trend(found: Sighting) -> str:
    return ARROWS.get(found.trend, "") + found.trend.capitalize()


@register.filter
def short_node(node_id: str) -> str:
    return node_id.partition(":")[0]


def _seen(context: Context, cluster: Cluster) -> list[Sighting]:
    may_see = sight_of(context["request"].user).sees_all
    return [found for found in sightings(cluster) if found.matters] if may_see else []


def _card(context: Context, found: Sequence[Sighting], **more: Any) -> str:
    given = {"request": context["request"], "rows": rows_of(found[:ON_THE_OVERVIEW]), "count": len(found), **more}
    return render_to_string("oncall/_card.html", given) if found else ""


@register.simple_tag(takes_context=True)
def problems_card(context: Context, cluster: Cluster) -> str:
    """A cluster's worst problems, with suspect nodes first."""
    found = sorted(_seen(context, cluster), key=lambda each: each.problem.kind != Kind.NODE)
    return _card(context, found, cluster=cluster, heading="Problems, by time lost")


@register.simple_tag(takes_context=True)
def suspicion_card(context: Context, cluster: Cluster, node_id: str) -> str:
    found = [each for each in _seen(context, cluster) if (each.problem.kind, each.problem.key) == (Kind.NODE, node_id)]
    return _card(context, found, cluster=cluster, heading="This node is suspect")
