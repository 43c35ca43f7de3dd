"""For a request that has not been made: its wait, and which queue or time limit would start it sooner."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Forecast
from scheduler_insight.explain.model import BadRequest, NewRequest, Simulator
from scheduler_insight.explain.whatif import Alternative, Answer
from scheduler_insight.jobs.forecasts import NONE_BECAUSE, forecast_of, resumed, sized, with_forecast
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.models import Forecaster
from scheduler_insight.jobs.summaries import Outlook

MAX_QUEUES = 8
SHORTER_S = (8 * 3600, 4 * 3600, 3600, 900)


def with_forecasts(state: ClusterState, simulator: Simulator[Any], typed: NewRequest, found: Answer) -> Answer:
    assert found.request
    scheduler, cluster, live = state.cluster.scheduler, simulator.cluster, live_jobs(state)
    saved = Forecaster.objects.filter(cluster=state.cluster).values_list("learned", flat=True).first()
    outlooks, leading = {job.scheduler_id: job.outlook for job in live if job.outlook}, scheduler.terms.leading_resource
    forecaster, _ = resumed(bytes(saved or b""), cluster.applications.values(), outlooks, leading)
    now, verdict = cluster.snapshot.at, found.request.verdict
    limit = verdict.facts.get("requested_runtime_s")
    limit = limit if isinstance(limit, int | float) else None

    def outlook_of(app: Application, limit_s: float | None) -> Outlook:
        quantiles = forecaster.quantiles(sized(app, leading, now.timestamp())._replace(requested_s=limit_s)) or ()
        return Outlook(now.timestamp(), tuple(map(round, quantiles)), 0, 0)

    def tried(request: NewRequest, option: str, limit_s: float | None) -> Alternative | None:
        """None if it would be refused or never start, or if nothing can be said."""
        with suppress(BadRequest):
            if isinstance(app := simulator.submit(cluster, simulator.application_from(request)), Application):
                if not (blockers := simulator.model_of(cluster.joined_by(app)).blockers(app)):
                    return Alternative(app.queue, option, None)
                if blockers[0].cause not in NONE_BECAUSE and (outlook := outlook_of(app, limit_s)).quantiles:
                    return Alternative(app.queue, option, forecast_of(outlook, now.timestamp(), live.score))
        return None

    new = simulator.application_from(typed)
    others = [queue.path for queue in cluster.snapshot.queues.values() if queue.leaf and queue.path != new.queue]
    choices = [tried(replace(typed, queue=path), "", limit) for path in others[:MAX_QUEUES]]
    if options := scheduler.request_options:
        shorter = [(options.time(seconds), seconds) for seconds in SHORTER_S if seconds < (limit or 0)]
        choices += [
            tried(replace(typed, options=f"{typed.options} {option}"), option, seconds) for option, seconds in shorter
        ]
    own = None if verdict.cause in NONE_BECAUSE else outlook_of(new, limit)
    distinct = (one for one in choices if one and (one.option or one.queue != new.queue))
    return replace(
        found,
        request=replace(found.request, verdict=with_forecast(verdict, own, now, live.score)),
        alternatives=tuple(sorted(distinct, key=lambda one: (one.forecast or Forecast(-1, 0, None, 0)).median_s)),
    )
