"""What a poll has seen of jobs."""

from collections import defaultdict
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.jobs import store
from scheduler_insight.jobs.details import Detail
from scheduler_insight.jobs.live import Listing, store_listing, stored_listing
from scheduler_insight.jobs.store import Identity, StoredJob
from scheduler_insight.jobs.summaries import JobSummary
from scheduler_insight.jobs.verdicts import stored_form

from .accounting import keep_loose, new_records
from .changes import next_detail, spilled
from .daily_use import add_to_daily_use
from .forecasts import Forecasting
from .waste import Run, add_to_waste, of_records, of_samples

# A job that bounces between hosts can have thousands. The rest are kept loose.
MAX_RECORDS = 100
# All that the detail of a live job is made of, but for its running counters, which the live list has.
_substance = attrgetter(
    *("incarnation", "name", "user", "queue", "kind", "priority", "state", "scheduler_state", "final_state"),
    *("submitted", "started", "ended", "tracking_url", "logs_url", "diagnostics", "redacted", "project", "array"),
    *("tasks", "held", "requests", "preempted_containers", "runs", "logged"),
)


class _Blocker(msgspec.Struct, gc=False):
    blocker: str = ""


class Recorded(NamedTuple):
    """What the ledger and problems need to know of a poll's jobs. All three go by the job's id."""

    # Of every live job, and of every other that this poll did not pass over as unchanged.
    keys: dict[str, int]
    # Those that it did not pass over: as they were stored before, if they were, and as they are stored now.
    before: dict[str, StoredJob]
    after: dict[str, Detail]
    changes: int


def record_jobs(
    cluster: Cluster,
    before: Snapshot | None,
    snapshot: Snapshot,
    verdicts: Mapping[str, Verdict],
    catalogue: Catalogue,
    forecasting: Forecasting,
) -> Recorded:
    """Where only a verdict's numbers have moved, as they do for most that wait, only the live list is written."""
    listing, records = stored_listing(cluster.pk), new_records(cluster, snapshot.records)
    listed = {(job.scheduler_id, job.incarnation): job for job in listing.jobs}
    blockers = [msgspec.json.decode(verdict, type=_Blocker).blocker for verdict in listing.verdicts]
    with_records = {record.application for record in records}
    earlier = before.applications if before else {}

    def is_unchanged(app: Application) -> bool:
        if not (old := earlier.get(app.id)) or app.id in with_records:
            return False
        if not app.live:
            return old == app
        job, verdict = listed.get((app.id, app.incarnation)), verdicts[app.id]
        told_alike = job and job.cause == verdict.cause and blockers[job.verdict] == verdict.blocker
        return bool(told_alike) and _substance(old) == _substance(app)

    due = [app for app in snapshot.applications.values() if not is_unchanged(app)]
    stored = {job.identity: job for job in store.with_ids(cluster, (app.id for app in due))}
    olds = {app.id: job for app in due if (job := stored.get((app.id, app.incarnation)))}
    own, loose = _assigned(records, snapshot, olds)
    at, after, sampled = snapshot.at.timestamp(), {}, list[Run]()
    for app in due:
        old = olds[app.id].detail if app.id in olds else None
        verdict = verdicts[app.id]
        if old and old.app.logged and not (app.live or old.app.live):
            verdict = explain_ending(app := replace(app, logged=old.app.logged), catalogue)
        if not app.live and (seen := earlier.get(app.id)) and seen.live and seen.use and not own[app.id]:
            sampled += of_samples(app := replace(app, use=seen.use))
        elif old and old.app.use and not app.live:
            app = replace(app, use=old.app.use)
        after[app.id] = spilled(cluster, next_detail(old, app, verdict, at, catalogue, tuple(own[app.id])))
    changed = [id_ for id_, detail in after.items() if _differs(olds.get(id_), detail)]
    keys = {id_: job.key for id_, job in olds.items()}
    keys |= zip(changed, store.save(cluster, [(olds.get(id_), after[id_]) for id_ in changed]), strict=True)
    keep_loose(cluster, loose)
    add_to_daily_use(cluster, records)
    add_to_waste(cluster, [*sampled, *of_records(cluster, snapshot.settings, records)])

    retold = _record_listing(cluster, listing, listed, snapshot, verdicts, keys, after, forecasting)
    keys |= {id_: job.key for (id_, _), job in listed.items() if id_ not in keys}
    return Recorded(keys, olds, after, len(changed) + retold + len(records))


def _assigned(
    records: list[AccountingRecord], snapshot: Snapshot, olds: Mapping[str, StoredJob]
) -> tuple[defaultdict[str, list[AccountingRecord]], list[AccountingRecord]]:
    """By the id of the job whose detail is to hold them, and those that stay loose."""
    own: defaultdict[str, list[AccountingRecord]] = defaultdict(list)
    loose: list[AccountingRecord] = []
    for record in records:
        id_ = record.application
        has_room = len(own[id_]) + (len(olds[id_].records) if id_ in olds else 0) < MAX_RECORDS
        (own[id_] if id_ in snapshot.applications and has_room and not record.part else loose).append(record)
    return own, loose


def _differs(old: StoredJob | None, detail: Detail) -> bool:
    if not old or old.rebuilder:
        return True
    return msgspec.json.encode(replace(detail, changed=old.detail.changed)) != msgspec.json.encode(old.detail)


def _record_listing(
    cluster: Cluster,
    old: Listing,
    listed: Mapping[Identity, JobSummary],
    snapshot: Snapshot,
    verdicts: Mapping[str, Verdict],
    keys: Mapping[str, int],
    after: Mapping[str, Detail],
    forecasting: Forecasting,
) -> int:
    """Gives how many jobs changed in nothing but the words or numbers of their verdict."""
    jobs, forms, holders, retold = [], list[Raw](), {}, 0
    # By the identity of a verdict, which jobs with the same request share.
    places: dict[int, int] = {}
    for app in (app for app in snapshot.applications.values() if app.live):
        verdict = verdicts[app.id]
        if (place := places.get(id(verdict))) is None:
            place = places[id(verdict)] = len(forms)
            forms.append(Raw(msgspec.json.encode(stored_form(verdict))))
            if verdict.blocker and verdict.blocker not in holders:
                holders[verdict.blocker] = verdict.holder_count, Raw(msgspec.json.encode(verdict.holders))
        if app.id in after:
            job = _summary(keys[app.id], after[app.id])
        else:
            job = listed[app.id, app.incarnation]
            retold += old.verdicts[job.verdict] != forms[place]
        job.verdict, job.resource_seconds = place, app.resource_seconds
        job.outlook, job.use = forecasting.outlooks.get(app.id), app.use
        jobs.append(job)
    store_listing(cluster, Listing(jobs, forms, holders, forecasting.score))
    return retold


def _summary(key: int, detail: Detail) -> JobSummary:
    app, span = detail.app, detail.spans[-1]
    return JobSummary(
        *(key, app.id, app.incarnation, app.name, app.user, app.queue, app.project, app.array),
        *(span.state, span.cause, span.start, app.submitted.timestamp() if app.submitted else None),
        tasks=app.tasks,
        task_count=detail.task_count,
        memory_mb=detail.held.get(MEMORY, 0),
        node=next((run.node for run in reversed(app.runs) if run.state == State.RUNNING), ""),
    )
