"""Forecasts for waiting jobs, as they are stored and shown."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Forecast, Verdict
from scheduler_insight.explain.advice import wait
from scheduler_insight.forecast import WaitForecaster, time_left

from .summaries import Outlook

V = TypeVar("V", bound=Verdict)

NONE_BECAUSE = {
    Cause.HELD: "It is held, so there is no forecast.",
    Cause.NODE_UNAVAILABLE: "There is no forecast, since nobody can tell when the nodes come back.",
    Cause.NOT_ASKING: "It asks for nothing, so there is no forecast.",
    **dict.fromkeys(
        (
            Cause.NEVER_FITS,
            Cause.ACCESS_DENIED,
            Cause.INVALID_REQUEST,
            Cause.REJECTED,
            Cause.LAUNCH_FAILURE,
            Cause.APPLICATION_ERROR,
        ),
        "It cannot start as it is, so there is no forecast.",
    ),
}
TOO_LITTLE = "There is no forecast yet, since too few jobs have been seen to start on this cluster."
# To wait is the best advice if nine in ten start within this.
SHORT_S = 1800


class Sized(NamedTuple):
    """A job as the forecaster sees it."""

    id: str
    user: str
    queue: str
    processors: int
    requested_s: float | None
    submitted_at: float


def sized(app: Application, leading: str, since: float, size: Resources | None = None) -> Sized:
    """Where memory is what fills a cluster, a gigabyte counts as a processor."""
    amount = (size or app.holding or (app.requests[0].size if app.requests else {})).get(leading, 1)
    limit = app.facts.get("requested_runtime_s") or (app.statement and app.statement.facts.get("requested_runtime_s"))
    count = max(round(amount / 1024 if leading == MEMORY else amount), 1)
    return Sized(
        f"{app.id} {app.incarnation}",
        app.user,
        app.queue,
        count,
        limit if isinstance(limit, int | float) else None,
        since,
    )


def resumed(
    saved: bytes | None, apps: Iterable[Application], outlooks: Mapping[str, Outlook], leading: str
) -> tuple[WaitForecaster, dict[str, tuple[Sized, float | None]]]:
    """Told what waits and runs. Also gives those jobs by id, each with its start if it runs."""
    forecaster, known = (
        WaitForecaster.restored(saved) if saved else WaitForecaster(),
        dict[str, tuple[Sized, float | None]](),
    )
    for app in apps:
        if app.held and app.live and (began := app.started or app.submitted):
            known[app.id] = (job := sized(app, leading, began.timestamp())), job.submitted_at
            forecaster.queue.runs(job, job.submitted_at)
        elif app.live and app.id in outlooks:
            known[app.id] = (job := sized(app, leading, outlooks[app.id].since)), None
            forecaster.queue.submitted(job)
    forecaster.follow_only({job.id for job, began in known.values() if began is None})
    return forecaster, known


def forecast_of(outlook: Outlook, now: float, score: tuple[float | None, int]) -> Forecast:
    """What is known for sure outranks what was learned."""
    earliest = max(outlook.earliest - now, 0)
    latest = max(outlook.latest - now, earliest) if outlook.latest > now else float("inf")
    median, bound = (
        min(left + earliest, latest) for left in time_left(outlook.quantiles, now + earliest - outlook.since)
    )
    return Forecast(round(median), round(bound), *score)


def with_forecast(verdict: V, outlook: Outlook | None, now: datetime, score: tuple[float | None, int]) -> V:
    """Of a job that waits."""
    if not outlook or not outlook.quantiles:
        return replace(verdict, no_forecast=NONE_BECAUSE.get(verdict.cause, TOO_LITTLE))
    forecast, fixes = forecast_of(outlook, now.timestamp(), score), verdict.fixes
    if forecast.bound_s <= SHORT_S and verdict.blocker:
        patience = wait(f"Do nothing: it will probably start within {wording.duration(max(forecast.bound_s, 60))}.")
        fixes = (patience, *(fix for fix in fixes if fix.changes or fix.by != "nobody"))
    return replace(verdict, forecast=forecast, fixes=fixes)


def forecast_in_words(forecast: Forecast) -> str:
    median, bound = (wording.duration(s) if s >= 120 else "2 min" for s in (forecast.median_s, forecast.bound_s))
    likely = f"Likely in {median}" if forecast.median_s >= 120 else "Likely within 2 min"
    return f"{likely}; nine in ten such jobs start within {bound}."
