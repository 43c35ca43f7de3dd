"""Questions that are answered from the latest snapshot when they are asked, rather than at each poll."""

from scheduler_insight.explain.verdicts import explain_one
from scheduler_insight.history.models import Application
from scheduler_insight.history.snapshots import latest_snapshot
from scheduler_insight.history.verdicts import DatedVerdict, dated, verdict_of

from .catalogues import catalogue_for


def full_verdict(row: Application) -> DatedVerdict:
    """With its fixes, even where the poll had no effort left for them."""
    verdict, cluster = verdict_of(row), row.cluster
    snapshot = latest_snapshot(cluster) if verdict.fixes_deferred else None
    if not snapshot or not (app := snapshot.applications.get(row.scheduler_id)) or not app.live:
        return verdict
    return dated(explain_one(snapshot, cluster.scheduler.policy(snapshot), catalogue_for(cluster), app.id), row)
