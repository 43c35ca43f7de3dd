"""Applications with their verdicts, holders, runs and exit states."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import explain_run
from scheduler_insight.history.models import Application, Blocker, Cluster, ExitState, Run, Usage, VerdictSpan
from scheduler_insight.history.verdicts import ending_of, stored_form

from .rows import batches, upsert


class Stored(NamedTuple):
    digest: str
    state: str
    cause: str
    blocker__key: str | None
    since: datetime
    held: dict[str, float]
    asking: dict[str, float]


def record_applications(
    cluster: Cluster, snapshot: seen.Snapshot, verdicts: Mapping[str, Verdict], catalogue: Catalogue
) -> int:
    stored, blockers = _stored(cluster, snapshot), _record_blockers(cluster, verdicts)
    explained = [(app, verdicts[app.id]) for app in snapshot.applications.values()]
    count = write_applications(cluster, explained, snapshot.at, catalogue, stored, blockers)
    cluster.blockers.filter(waiters=None).delete()
    return count


def write_applications(
    cluster: Cluster,
    explained: Iterable[tuple[seen.Application, Verdict]],
    at: datetime,
    catalogue: Catalogue,
    stored: Mapping[tuple[str, str], Stored],
    blockers: Mapping[str, Blocker],
) -> int:
    rows, apps, moved, resized, revived = [], [], [], [], []
    for app, verdict in explained:
        old = stored.get((app.id, app.incarnation))
        values = _values(app, verdict)
        digest = hashlib.blake2b(msgspec.json.encode([values, verdict.blocker, app.runs]), digest_size=8).hexdigest()
        if old and old.digest == digest:
            continue
        same = old and (old.state, old.cause, old.blocker__key or "") == (app.state, verdict.cause, verdict.blocker)
        row = Application(
            cluster=cluster,
            blocker=blockers.get(verdict.blocker),
            since=old.since if old and same else _since(app, old, at),
            resource_seconds=app.resource_seconds,
            changed_at=at,
            digest=digest,
            **values,
        )
        rows.append(row)
        apps.append(app)
        moved += [] if same else [(row, verdict)]
        revived += [row] if old and old.state not in LIVE_STATES and app.live else []
        resized += [row] if (row.held, row.asking) != ((old.held, old.asking) if old else ({}, {})) else []

    upsert(Application, rows, ("cluster", "scheduler_id", "incarnation"))
    _record_spans(moved, catalogue)
    _record_runs(rows, apps, catalogue)
    for batch in batches(revived):
        ExitState.objects.filter(run__application__in=batch, run__state=State.RUNNING).delete()
    Usage.objects.bulk_create(
        Usage(
            application=row,
            at=at if row.live else row.since,
            amounts={"used": row.held, "pending": row.asking},
        )
        for row in resized
    )
    return len(rows)


def stored_where(cluster: Cluster, **conditions: Any) -> dict[tuple[str, str], Stored]:
    columns = cluster.applications.values_list("scheduler_id", "incarnation", *Stored._fields)
    return {(row[0], row[1]): Stored(*row[2:]) for row in columns.filter(**conditions)}


def _stored(cluster: Cluster, snapshot: seen.Snapshot) -> dict[tuple[str, str], Stored]:
    found = stored_where(cluster, state__in=LIVE_STATES)
    for batch in batches(app.id for app in snapshot.applications.values() if (app.id, app.incarnation) not in found):
        found |= stored_where(cluster, scheduler_id__in=batch)
    return found


def _values(app: seen.Application, verdict: Verdict) -> dict[str, Any]:
    return {
        "scheduler_id": app.id,
        "incarnation": app.incarnation,
        "name": app.name,
        "user": app.user,
        "queue": app.queue,
        "kind": app.kind,
        "priority": app.priority,
        "state": app.state.value,
        "scheduler_state": app.scheduler_state,
        "final_state": app.final_state,
        "submitted_at": app.submitted,
        "started_at": app.started,
        "ended_at": app.ended,
        "tracking_url": app.tracking_url,
        "logs_url": app.logs_url,
        "diagnostics": app.diagnostics,
        "redacted": app.redacted,
        "project": app.project,
        "array": app.array,
        "tasks": app.tasks,
        "task_count": app.requests[0].count if app.tasks and app.requests else 1,
        "held": app.holding,
        "asking": app.asking,
        "memory_mb": app.holding.get(MEMORY, 0),
        "preempted_containers": app.preempted_containers,
        "cause": verdict.cause.value,
        "verdict": stored_form(verdict),
        "ending": None if app.live else ending_of(app),
    }


def _since(app: seen.Application, old: Stored | None, at: datetime) -> datetime:
    """The scheduler dates an ending itself. A cause of waiting is known only from when it was seen."""
    return max(app.ended, old.since) if app.ended and old and old.state in LIVE_STATES else app.ended or at


def _record_blockers(cluster: Cluster, verdicts: Mapping[str, Verdict]) -> dict[str, Blocker]:
    stored = {blocker.key: blocker for blocker in cluster.blockers.all()}
    current = {verdict.blocker: verdict for verdict in verdicts.values() if verdict.blocker}
    rows = [
        Blocker(
            cluster=cluster,
            key=key,
            holders=msgspec.to_builtins(list(verdict.holders)),
            holder_count=verdict.holder_count,
        )
        for key, verdict in current.items()
    ]
    changed = [
        row
        for row in rows
        if not (old := stored.get(row.key)) or (old.holders, old.holder_count) != (row.holders, row.holder_count)
    ]
    upsert(Blocker, changed, ("cluster", "key"))
    return stored | {row.key: row for row in changed}


def _record_spans(moved: list[tuple[Application, Verdict]], catalogue: Catalogue) -> None:
    since = {row.pk: row.since for row, _ in moved}
    for batch in batches(since):
        closing = list(VerdictSpan.objects.filter(application__in=batch, ended_at=None))
        for span in closing:
            span.ended_at = max(since[span.application_id], span.started_at)
        upsert(VerdictSpan, closing, ("id",))
    VerdictSpan.objects.bulk_create(
        VerdictSpan(
            application=row,
            state=row.state,
            cause=row.cause,
            blocker=verdict.blocker,
            basis=verdict.basis.value,
            rule=verdict.rule or "",
            summary=verdict.summary,
            facts=verdict.facts,
            catalogue_version=catalogue.version,
            started_at=row.since,
        )
        for row, verdict in moved
    )


def _record_runs(rows: list[Application], apps: list[seen.Application], catalogue: Catalogue) -> None:
    runs, ended = [], []
    for row, app in zip(rows, apps, strict=True):
        for run in app.runs:
            stored = Run(
                application=row,
                number=run.number,
                scheduler_id=run.id,
                node=run.node,
                state=run.state.value,
                started_at=run.started,
                ended_at=run.ended,
                logs_url=run.logs_url,
            )
            runs.append(stored)
            if run.state != State.RUNNING:
                ended.append((stored, replace(run, diagnostics="") if run.diagnostics == app.diagnostics else run))
    upsert(Run, runs, ("application", "number"))
    exits = [
        ExitState(
            run=stored,
            exit_code=run.statement.exit_code if run.statement else None,
            cause=(verdict := explain_run(run, catalogue)).cause.value,
            rule=verdict.rule or "",
            summary=verdict.summary,
            diagnostics=run.diagnostics,
            statement=msgspec.to_builtins(run.statement),
        )
        for stored, run in ended
    ]
    upsert(ExitState, exits, ("run",))
