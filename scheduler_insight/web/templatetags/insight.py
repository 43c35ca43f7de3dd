from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django import template
from django.template import Context
from django.utils.html import format_html
from django.utils.timezone import localtime

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import JOBS, MEMORY, VCORES, Resources
from scheduler_insight.domain.verdict import Gauge
from scheduler_insight.jobs.forecasts import forecast_in_words
from scheduler_insight.jobs.others import PERSONAL_QUEUE
from scheduler_insight.jobs.view import JobView
from scheduler_insight.web import tones
from scheduler_insight.web.rewind import address

FIRST_RESOURCES = {"slots": 0, "cpus": 0, MEMORY: 1, VCORES: 2}

register = template.Library()
NO_FIGURE = "\N{EN DASH}"
register.filter("tone", tones.tone)
register.filter("resource_name", wording.resource_name)
register.filter("partition_name", wording.partition_name)


@register.filter
def cause_label(cause: str) -> str:
    return Cause(cause).label


@register.filter
def cause_badge(cause: str) -> str:
    return format_html('<span class="badge {}">{}</span>', tones.tone(cause), Cause(cause).label)


@register.filter
def amounts(resources: Resources | None) -> str:
    """In one order, whichever a database has kept them in."""
    named = sorted((resources or {}).items(), key=lambda item: (FIRST_RESOURCES.get(item[0], 3), item[0]))
    return ", ".join(wording.amount(name, value) for name, value in named if value)


@register.filter
def amount(value: float, resource: str) -> str:
    return wording.amount(resource, value or 0)


@register.filter
def of_cap(gauge: Gauge) -> str:
    if gauge.resource == JOBS:
        return f"{wording.number(gauge.used)} of {wording.number(gauge.cap)}"
    return f"{wording.amount(gauge.resource, gauge.used)} of {wording.amount(gauge.resource, gauge.cap)}"


@register.filter
def lines(items: Iterable[str]) -> str:
    return "\n".join(items)


@register.filter
def get(mapping: Mapping[str, Any], key: str) -> Any:
    return mapping.get(key)


@register.filter
def host(node_id: str) -> str:
    return node_id.rpartition(":")[0] or node_id


@register.filter
def web_address(url: str) -> str:
    """A job chooses its own tracking address, so any other scheme is dropped."""
    return url if url.startswith(("http://", "https://")) else ""


@register.filter
def when(moment: datetime | None, style: str = "") -> str:
    """The browser shortens it, and writes it as the reader's language does."""
    if not moment:
        return ""
    return format_html(
        '<time datetime="{}" class="{}">{}</time>', moment.isoformat(), style, f"{localtime(moment):%d %b %H:%M:%S %Z}"
    )


@register.filter
def until(start: datetime | None, end: datetime | None) -> str:
    return wording.duration((end - start).total_seconds()) if start and end else ""


@register.simple_tag(takes_context=True)
def link(context: Context, page: str, id_: str, label: str = "", incarnation: str = "") -> str:
    """To an application, user, queue or node of the page's cluster."""
    if not id_:
        return ""
    # No address can carry a line break, and a browser would take a step of dots for a way up the path.
    if "\n" in id_ or {".", ".."} & set(id_.split("/")) or PERSONAL_QUEUE in id_:
        return format_html("{}", label or id_)
    return format_html(
        '<a href="{}">{}</a>', _address(context, page, id_, incarnation=incarnation or None), label or id_
    )


@register.simple_tag(takes_context=True)
def job_link(context: Context, app: JobView) -> str:
    """A later job may get the id of one that has ended, so the link says which is meant."""
    return link(context, "application", app.scheduler_id, app.name, "" if app.live else app.incarnation)


@register.simple_tag(takes_context=True)
def application_link(context: Context, id_: str, name: str) -> str:
    """The id is empty where the reader may not see whose it is."""
    return link(context, "application", id_, name) or "Another user's job"


@register.simple_tag(takes_context=True)
def listing_url(context: Context, page: str, **filters: Any) -> str:
    return _address(context, page, **filters)


def _address(context: Context, page: str, *id_: str, **query: Any) -> str:
    return address(context["request"], page, context["cluster"].name, *id_, **query)


@register.simple_tag(takes_context=True)
def user_link(context: Context, user: str) -> str:
    return link(context, "user", user)


@register.simple_tag
def meter(value: float, whole: float, tone: str = "calm", mark: float | None = None) -> str:
    """Drawn with SVG attributes, since the content security policy allows no inline style."""

    def percent(part: float) -> str:
        return f"{min(max(100 * (part or 0) / whole, 0), 100) if whole else 0:.1f}%"

    tick = format_html('<line x1="{0}" x2="{0}" y1="-3" y2="13"/>', percent(mark)) if mark else ""
    return format_html(
        '<svg class="meter" aria-hidden="true"><rect class="track" width="100%" height="10" rx="2"/>'
        '<rect class="{}" width="{}" height="10" rx="2"/>{}</svg>',
        tone,
        percent(value),
        tick,
    )


@register.inclusion_tag("parts/_heading.html", takes_context=True)
def heading(context: Context, key: str, label: str, css: str = "") -> dict[str, Any]:
    current = context["sort"]
    order = {key: "ascending", f"-{key}": "descending"}.get(current)
    return {
        "request": context["request"],
        "key": key,
        "label": label,
        "css": css,
        "order": order,
        "next": f"-{key}" if current == key else key,
    }


@register.simple_tag(takes_context=True)
def word(context: Context, ours: str) -> str:
    """A job, queue or project as the page's scheduler calls it, with the same capital and plural."""
    cluster, plain = context.get("cluster"), ours.lower().removesuffix("s")
    own = getattr(cluster.scheduler.terms, plain, plain).lower() if isinstance(cluster, Cluster) else plain
    return (own.capitalize() if ours[:1].isupper() else own) + "s" * ours.endswith("s")


@register.filter
def percent(part: float | None) -> str:
    return NO_FIGURE if part is None else f"{part:.1%}" if 0 < part < 0.0995 else f"{part:.0%}"


@register.filter
def wait(seconds: float | None) -> str:
    return NO_FIGURE if seconds is None else wording.duration(seconds)


@register.filter
def risk_label(risk: str) -> str:
    return {"loses-work": "Loses work", "may-fail": "May fail"}.get(risk, "Others pay")


@register.filter
def by_label(by: str) -> str:
    return "an operator" if by == "operator" else "its owner"


register.filter("in_words", forecast_in_words)
