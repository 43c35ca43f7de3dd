"""Which jobs' logs are to be read, and what was found in them. Writers hold the cluster's lock."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application, LoggedError, Snapshot
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.jobs import store
from scheduler_insight.jobs.details import exits_of, with_ending
from scheduler_insight.jobs.models import LogRequest
from scheduler_insight.jobs.store import StoredJob
from scheduler_insight.storage import rows

from .polls import Recorded


def request_logs(cluster: Cluster, jobs: Recorded, at: datetime) -> None:
    """Of the jobs whose state a poll has just changed."""
    if not (reader := cluster.log_reader):
        return
    moved = {
        jobs.keys[id_]: detail.app
        for id_, detail in jobs.after.items()
        if id_ not in jobs.before or _stage(jobs.before[id_].detail.app) != _stage(detail.app)
    }
    LogRequest.objects.filter(pk__any_of=moved).delete()
    wanted = [(key, app) for key, app in moved.items() if reader.worth_reading(app) and not app.logged]
    columns = ("id", "cluster_id", "scheduler_id", "state", "asked", "urgent", "likeness")
    values = [(key, cluster.pk, app.id, app.state.value, at.timestamp(), False, "") for key, app in wanted]
    rows.append(LogRequest, columns, values)


def _stage(app: Application) -> tuple[str, int]:
    return app.state, len(app.runs)


def with_running_errors(cluster: Cluster, snapshot: Snapshot) -> Snapshot:
    """Gives its running jobs what their logs last showed."""
    found = cluster.log_requests.filter(state="running", found__isnull=False).values_list("scheduler_id", "found")
    read = ((snapshot.applications.get(id_), msgspec.convert(error, LoggedError)) for id_, error in found)
    told = {
        app.id: replace(app, logged=one if one.text else None, use=one.use) for app, one in read if app and app.live
    }
    return replace(snapshot, applications={**snapshot.applications, **told}) if told else snapshot


def with_stored_excerpt(cluster: Cluster, error: LoggedError) -> LoggedError:
    """Its excerpt becomes the digest under which the text is kept."""
    if not error.excerpt:
        return error
    digest = rows.digest_of(error.excerpt)
    cluster.excerpts.update_or_create(digest=digest, defaults={"text": error.excerpt, "used_at": cluster.now})
    return replace(error, excerpt=digest)


def record_errors(cluster: Cluster, found: Sequence[tuple[StoredJob, LoggedError]], catalogue: Catalogue) -> None:
    ended = []
    for job, error in found:
        if job.detail.app.live or job.rebuilder:
            continue
        detail = replace(job.detail, app=(app := replace(job.detail.app, logged=error)))
        verdict = explain_ending(app, catalogue)
        detail = with_ending(detail, verdict, cluster.now, catalogue.version)
        ended.append((job, replace(detail, exits=exits_of(app, verdict, catalogue))))
    store.save(cluster, ended)
