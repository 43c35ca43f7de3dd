from typing import Any

from django import template
from django.template import Context

from scheduler_insight.history import times
from scheduler_insight.web.rewind import address

register = template.Library()
register.filter("stamp", times.stamp)


@register.simple_tag(takes_context=True)
def href(context: Context, page: str, *args: Any, **query: Any) -> str:
    """As the url tag, keeping the moment. Keywords become the query."""
    return address(context["request"], page, *args, **query)
