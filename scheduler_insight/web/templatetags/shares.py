from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import format_html

from scheduler_insight.domain.resources import Resources
from scheduler_insight.shares import wording
from scheduler_insight.shares.spans import HOUR
from scheduler_insight.shares.statements import Line

register = template.Library()
TONES = {"borrowing": "info", "owed": "warn"}
# What a link from one of the ledger's pages to another keeps.
KEPT = ("from", "to", "at", "window", "resource", "partition", "by")


@register.filter
def figure(hours: float | None, resource: str) -> str:
    return wording.figure(resource, hours or 0)


@register.filter
def resource_hours(hours: float | None, resource: str) -> str:
    return wording.resource_hours(resource, hours or 0)


@register.filter
def work(seconds: Resources) -> str:
    return ", ".join(wording.resource_hours(name, amount / HOUR) for name, amount in seconds.items())


@register.filter
def unit(resource: str) -> str:
    return wording.unit_of(resource)[0]


@register.filter
def stored_unit(resource: str) -> str:
    return wording.stored_unit(resource)


@register.filter
def percent(share: float) -> str:
    return "< 1%" if 0 < share < 0.005 else f"{share:.0%}"


@register.filter
def tenant_name(tenant: str, by: str) -> str:
    return wording.tenant_name(by, tenant)


@register.filter
def stands_for_others(tenant: str) -> bool:
    return tenant == wording.OTHER_USERS


@register.filter
def status_tone(line: Line) -> str:
    return TONES.get(line.status, "calm")


@register.filter
def status_badge(line: Line) -> str:
    if line.status not in TONES:
        return ""
    return format_html('<span class="badge {}">{}</span>', TONES[line.status], line.status.capitalize())


@register.simple_tag(takes_context=True)
def share_url(
    context: Context, page: str = "share", during: Any = None, line: Line | None = None, **chosen: str
) -> str:
    """`during` narrows the period to anything with a start and an end."""
    query: dict[str, str] = {key: value for key in KEPT if (value := context["request"].GET.get(key))}
    if line:
        query |= {"by": line.by, "tenant": line.tenant, "partition": line.partition}
    if during:
        ends: dict[str, datetime] = {"from": during.start, "to": during.end}
        query |= {key: at.isoformat() for key, at in ends.items()}
    return f"{reverse(page, args=[context['cluster'].name])}?{urlencode(query | chosen)}"
