"""A verdict as a few lines of plain text, to be copied into a ticket."""

from django import template
from django.template import Context

from scheduler_insight.clusters.times import spoken
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.jobs.forecasts import forecast_in_words

register = template.Library()


@register.simple_tag(takes_context=True)
def ticket_text(context: Context, verdict: Verdict) -> str:
    """Of the page's job, if it has one. It holds no log lines, since a ticket has other readers."""
    job, state, lines = context.get("app"), context.get("state"), []
    if job and state and not context.get("pasted"):
        lines.append(f"{job.name} ({job.scheduler_id}) of {job.user} on {state.cluster.name}: {job.state}")
    lines.append(f"{Cause(verdict.cause).label}: {verdict.summary}")
    lines += [f"When: {forecast_in_words(verdict.forecast)}"] if verdict.forecast else []
    for label, fix in zip(("Next", "Or"), verdict.fixes, strict=False):
        lines += [f"{label}: {fix.summary}", *(f"    {line}" for line in fix.to_copy.splitlines())]
    lines += [f"Next: {verdict.next_step}"] if verdict.next_step else []
    if job and state and not context.get("pasted"):
        address = context["request"].build_absolute_uri(job.get_absolute_url())
        lines.append(f"As of {spoken(state.read_at or state.now)}: {address}")
    return "\n".join(lines)
