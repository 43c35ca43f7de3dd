from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.models import Role
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.jobs.masking import sees
from scheduler_insight.shares.export import csv_text
from scheduler_insight.trends import findings, sums
from scheduler_insight.trends.forms import PERIODS, TrendForm
from scheduler_insight.trends.queries import Step, step_length, steps_of, together, unused_by_day
from scheduler_insight.web.guards import forbidden
from scheduler_insight.web.listing import paged
from scheduler_insight.web.pages import download, own_in, page
from scheduler_insight.web.rewind import address, in_cluster
from scheduler_insight.web.trend_charts import TrendCharts

STEP_NAMES = {sums.FIVE_MINUTES: "five minutes", sums.HOUR: "an hour", sums.DAY: "a day in UTC"}
COUNTS = ("started", "median_wait_s", "p90_wait_s", "ended", "failed")


def _refusal(request: HttpRequest, state: ClusterState, form: TrendForm) -> HttpResponse | None:
    if not form.is_valid():
        return page(request, "trends.html", state, {"filter_errors": form.errors, "periods": list(PERIODS)})
    is_hidden = form.question.by == "user" and not sees(own_in(request, state), form.question.name)
    return forbidden(request, Role.VIEWER) if is_hidden else None


@in_cluster(gaps_too=True)
def trends(request: HttpRequest, state: ClusterState) -> HttpResponse:
    if refused := _refusal(request, state, form := TrendForm(request.GET, state)):
        return refused
    asked = form.question
    steps = steps_of(state, asked, length := step_length(state, asked))
    whole, leading = together(steps), state.cluster.scheduler.terms.leading_resource
    resources = sorted({leading, *whole.used}, key=lambda name: (name != leading, name))
    resource = chosen if (chosen := request.GET.get("resource", "")) in resources else leading
    changed = findings.changes_in(state, asked, steps) if own_in(request, state) is None else []
    charts = TrendCharts(asked, steps, changed, address(request, "overview", state.cluster.name, at=None))
    wasted = MEMORY if resource == MEMORY else "cpus"
    context: dict[str, Any] = {
        "periods": list(PERIODS),
        "period": "" if form.cleaned_data["from"] else form.cleaned_data["period"] or "24h",
        "causes": form.fields["cause"].choices,  # type: ignore[attr-defined]
        "step_name": STEP_NAMES[length],
        "whole": whole,
        "resource": resource,
        "wasted": wasted,
        "waits_chart": {"data": charts.waits()},
        "lost_chart": {"data": charts.lost()},
        "use_chart": {"data": charts.use(resource), "resources": resources, "resource": resource},
        "failures_chart": {"data": charts.failures()},
        "waste_chart": {"data": charts.waste(unused_by_day(state, asked), wasted)},
        "changed": changed[: findings.MAX_COMPARED],
        "to_buy": "" if asked.by or asked.cause else findings.what_to_buy(whole),
        "shortages": findings.shortages(whole),
        "page": paged(request, steps[::-1]),
        "still_counting": state.cluster.uncounted_jobs.exists(),
    }
    return page(request, "trends.html", state, context)


@in_cluster(gaps_too=True)
def export(request: HttpRequest, state: ClusterState) -> HttpResponse:
    if refused := _refusal(request, state, form := TrendForm(request.GET, state)):
        return refused
    steps = steps_of(state, form.question, length := step_length(state, form.question))
    unused = unused_by_day(state, form.question) if length == sums.DAY else {}
    parts = [_parts(step) | {f"unused_{name}_s": n for name, n in unused.get(step.start, {}).items()} for step in steps]
    names = sorted({name for part in parts for name in part})
    rows: Iterable[list[Any]] = (
        [step.at.isoformat(), length, *_counts(step), *(round(part.get(name, 0), 3) for name in names)]
        for step, part in zip(steps, parts, strict=True)
    )
    return download(csv_text(("start", "length_s", *COUNTS, *names), rows), f"{state.cluster.name}-trends.csv")


def _counts(step: Step) -> list[int | str]:
    return ["" if (value := getattr(step, name)) is None else value for name in COUNTS]


def _parts(step: Step) -> dict[str, float]:
    measures = {
        "lost_s": step.of(sums.LOST),
        "waited_for_s": step.of(sums.SHORT),
        "failed": step.of(sums.FAILED),
        "used": step.used,
        "capacity": step.capacity,
    }
    return {f"{measure} {key}": amount for measure, amounts in measures.items() for key, amount in amounts.items()}
