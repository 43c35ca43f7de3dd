"""An application's verdict as text for a terminal: the same parts, in the same order, as on its page."""

from collections.abc import Iterator

from scheduler_insight.catalogue.advice import with_advice
from scheduler_insight.catalogue.figures import RETRY, figures
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.times import spoken
from scheduler_insight.domain import wording
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.pasted import MAX_JOBS, Explanation
from scheduler_insight.jobs.forecasts import forecast_in_words
from scheduler_insight.jobs.verdicts import DatedVerdict
from scheduler_insight.jobs.view import JobView, runs_of, spans_of
from scheduler_insight.schedulers import SCHEDULERS

MAX_HOLDERS = 10

MAX_SPANS = 200


def application_lines(state: ClusterState, app: JobView, verdict: DatedVerdict) -> Iterator[str]:
    yield verdict.summary
    yield ""
    yield f"{app.scheduler_id}  {app.name}  {app.user}  {app.queue}  {app.state}" + f" ({app.scheduler_state})" * bool(
        app.scheduler_state
    )
    yield f"Since {spoken(verdict.since)}, as of {spoken(verdict.as_of)}"
    yield from verdict_lines(with_advice(verdict, app.cluster.name, stored_edits()))
    if not app.live:
        yield from _section("Figures", (f"{name}: {value}" for name, value in figures(verdict, app.cluster.kind)))
    history = (f"{spoken(s.started_at)}  {s.state}  {s.cause}" for s in spans_of(state, app, None, MAX_SPANS)[::-1])
    yield from _section("History", history)
    runs = (f"{run.number}  {run.node}  {run.exit.summary if run.exit else run.state}" for run in runs_of(state, app))
    yield from _section("Runs", runs)


def paste_lines(found: Explanation) -> Iterator[str]:
    if not found.recognised:
        yield f"{found.verdict.summary} {found.verdict.next_step}"
    for number, job in enumerate(found.applications):
        yield from ["", "-" * 40, ""] if number else []
        yield job.verdict.summary
        yield ""
        state = f"{job.state} ({job.scheduler_state})" if job.scheduler_state else job.state
        yield "  ".join(
            filter(
                None, (job.scheduler and SCHEDULERS[job.scheduler].title, job.id, job.name, job.user, job.queue, state)
            )
        )
        yield from verdict_lines(job.verdict)
        yield from _section("Facts", (f"{name}: {value}" for name, value in job.verdict.facts.items()))
    if found.truncated:
        yield f"\nThe text names more jobs than the {MAX_JOBS} that are read."


def verdict_lines(verdict: Verdict) -> Iterator[str]:
    yield f"Cause: {verdict.cause} ({verdict.basis}; fault: {verdict.fault})"
    if verdict.forecast or verdict.no_forecast:
        yield f"When: {forecast_in_words(verdict.forecast) if verdict.forecast else verdict.no_forecast}"
    if root := verdict.root_cause:
        yield from _section(f"Root cause, from {root.source}", iter((root.excerpt or root.text).split("\n")))
    limits = (
        f"{gauge.title} ({gauge.queue or 'cluster'}): {wording.amount(gauge.resource, gauge.used)} of "
        f"{wording.amount(gauge.resource, gauge.cap)}{'  <- blocks' if gauge.blocks else ''}"
        for gauge in verdict.limits
    )
    yield from _section("Limits", limits)
    holders = [
        f"{holder.id}  {holder.name}  {holder.user}  {wording.amounts(holder.resources) if holder.resources else ''}"
        + (f"  since {spoken(holder.since)}" if holder.since else "")
        for holder in verdict.holders[:MAX_HOLDERS]
    ]
    more = [f"and {verdict.holder_count - len(holders)} more"] * (verdict.holder_count > len(holders))
    yield from _section("Held by", iter([*holders, *more]))
    if verdict.funnel:
        yield from _section("Nodes", iter([" > ".join(f"{step.nodes} {step.step}" for step in verdict.funnel)]))
    fixes = (
        line
        for fix in verdict.fixes
        for line in (f"- {fix.summary}", *(f"    {part}" for part in fix.to_copy.splitlines()))
    )
    yield from _section("Fixes, least harmful first", fixes)
    yield from _section("Next step", filter(None, [verdict.next_step]))
    yield from _section("Retry", filter(None, [RETRY.get(verdict.retry_helps)]))
    yield from _section("At this site", filter(None, [verdict.advice, verdict.runbook]))
    yield from _section("Also in the way", (further.summary for further in verdict.further))
    yield from _section("Assumed", iter(verdict.assumptions))
    evidence = (
        f"{item.source}{' (stale)' if item.stale else ''}: {' '.join(item.text.split())}"
        for item in verdict.evidence
        if item.source != "numbers"
    )
    yield from _section("Evidence", evidence)


def _section(title: str, lines: Iterator[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return ["", title, *body] if body else []
