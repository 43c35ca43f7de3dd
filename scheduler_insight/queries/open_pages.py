"""The verdict for a page that stays open. A search for fixes can take seconds, so it is not made at every poll."""

from datetime import datetime, timedelta

from django.core.cache import cache
from msgspec.structs import replace

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.jobs.verdicts import DatedVerdict
from scheduler_insight.jobs.view import JobView
from scheduler_insight.queries.verdicts import full_verdict
from scheduler_insight.storage.rows import digest_of

FIXES_KEPT = timedelta(minutes=2)
SEARCHED = ("fixes", "fixes_deferred", "next_step")


def page_verdict(state: ClusterState, job: JobView, *, refresh: bool) -> tuple[DatedVerdict, datetime | None]:
    """Also gives the time of the poll that its fixes were tried on, if that is not the last one."""
    verdict, cluster = job.verdict, state.cluster
    if state.at or not verdict.fixes_deferred:
        return full_verdict(state, job), None
    # Another request, obstacle or setting needs other fixes.
    settings = cluster.settings_versions.order_by("pk").values_list("pk", flat=True).last()
    situation = job.key, job.stored.changed, verdict.blocker, settings, catalogue_for(cluster).version
    earlier: DatedVerdict | None = cache.get(key := f"fixes:{digest_of(situation)}")
    if refresh and earlier and earlier.as_of <= verdict.as_of <= earlier.as_of + FIXES_KEPT:
        tried_at = earlier.as_of if earlier.as_of < verdict.as_of else None
        return replace(verdict, **{name: getattr(earlier, name) for name in SEARCHED}), tried_at
    cache.set(key, verdict := full_verdict(state, job))
    return verdict, None
