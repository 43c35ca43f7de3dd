from datetime import datetime, timedelta
from typing import Any

from django import template
from django.conf import settings
from django.template import Context
from django.utils import timezone

from scheduler_insight.clusters import times
from scheduler_insight.clusters.state import ClusterState, site_now
from scheduler_insight.web.rewind import address

register = template.Library()
register.filter("stamp", times.stamp)
BACK = "\N{MINUS SIGN}"
STEPS = {"1 h": timedelta(hours=1), "10 min": timedelta(minutes=10), "1 min": timedelta(minutes=1)}


@register.simple_tag(takes_context=True)
def href(context: Context, page: str, *args: Any, **query: Any) -> str:
    """As the url tag, keeping the moment. Keywords become the query."""
    return address(context["request"], page, *args, **query)


@register.simple_tag(takes_context=True)
def permalink(context: Context) -> str:
    request = context["request"]
    return str(request.build_absolute_uri(f"?{request.GET.urlencode(safe=':')}"))


@register.filter
def present(state: ClusterState | str) -> str:
    """The moment that a page of the present shows."""
    if isinstance(state, ClusterState) and state.read_at:
        return times.stamp(state.read_at)
    return times.stamp(site_now() if settings.DEMO else timezone.now().replace(microsecond=0))


@register.filter
def steps_around(at: datetime) -> list[tuple[str, str, str]]:
    """A label, its meaning and the moment, for each step back and forth."""
    steps = [(f"{BACK}{label}", f"{label} earlier", at - length) for label, length in STEPS.items()]
    steps += [(f"+{label}", f"{label} later", at + length) for label, length in reversed(STEPS.items())]
    return [(label, words, times.stamp(moment)) for label, words, moment in steps]
