from typing import Any

from django import template

from scheduler_insight.accounts import permissions
from scheduler_insight.catalogue.advice import with_advice
from scheduler_insight.catalogue.figures import RETRY, figures, plain_label
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.rules import spoken
from scheduler_insight.domain.snapshot import Fact
from scheduler_insight.domain.verdict import RootCause, Verdict
from scheduler_insight.jobs.view import JobView
from scheduler_insight.schedulers import SCHEDULERS

register = template.Library()
register.filter("may_try_edits", permissions.may_try_edits)


@register.inclusion_tag("catalogue/_advice.html")
def advice(verdict: Verdict, cluster: Cluster) -> dict[str, Any]:
    return {"advised": with_advice(verdict, cluster.name, stored_edits())}


@register.inclusion_tag("catalogue/_ending.html")
def ending(verdict: Verdict, app: JobView | str) -> dict[str, Any]:
    """`app` is empty for a paste, whose page lists all of its facts."""
    shown = figures(verdict, app.cluster.kind) if isinstance(app, JobView) and not app.live else []
    return {"figures": shown, "retry": RETRY.get(verdict.retry_helps)}


@register.filter
def scheduler_title(kind: str) -> str:
    return SCHEDULERS[kind].title if kind else "A job's own output"


@register.filter
def fact(value: Fact, name: str) -> str:
    return spoken(name, value)


@register.filter
def fact_label(name: str, kind: str = "") -> str:
    term = SCHEDULERS[kind].texts.terms.get(name) if kind else None
    return term or plain_label(name).capitalize().replace("Am ", "AM ")


@register.filter
def field_value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    items = [f"{name} = {item}" for name, item in value.items()] if isinstance(value, dict) else value
    return "\n".join(map(str, items)) if isinstance(items, list) else str(items or "")


@register.filter
def excerpt_lines(root: RootCause) -> list[tuple[str, bool]]:
    """Each with whether it is the error, or the place in the job's code."""
    file, _, line = root.where.partition(", line ")
    signs = [
        root.text.partition(": ")[2][:40] or root.text,
        *((f'{file}", line {line}', f"({file}:{line})") if file else ()),
    ]
    return [(text, any(sign in text for sign in signs)) for text in root.excerpt.split("\n")]
