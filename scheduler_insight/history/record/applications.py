"""Applications with their verdicts and holders."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import LIVE_STATES
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.history.intervals import OPEN, scale_of
from scheduler_insight.history.models import Application, Blocker, Cluster, Usage, VerdictSpan
from scheduler_insight.history.verdicts import ending_of, slim_form

from .rows import Row, among, batches, digest_of, insert, save, update
from .runs import record_runs

Key = tuple[str, str]
# PostgreSQL cannot index a longer one.
LONGEST_NAME = 600
# All that a row and its runs are made of, but for running counters, which are written by themselves.
_substance = attrgetter(
    *("name", "user", "queue", "kind", "priority", "state", "scheduler_state", "final_state", "submitted", "started"),
    *("ended", "tracking_url", "logs_url", "diagnostics", "redacted", "project", "array", "tasks", "held", "requests"),
    *("preempted_containers", "runs"),
)


class Stored(NamedTuple):
    pk: int
    state: str
    scheduler_state: str
    cause: str
    blocker__key: str | None
    since: datetime
    held: dict[str, float]
    asking: dict[str, float]


class Change(NamedTuple):
    app: seen.Application
    verdict: Verdict
    old: Stored | None
    # An import leaves them out.
    digest: str = ""
    verdict_digest: str = ""


def record_applications(
    cluster: Cluster, snapshot: seen.Snapshot, verdicts: Mapping[str, Verdict], catalogue: Catalogue
) -> int:
    """Where only a verdict's numbers have moved, as they do for most that wait, nothing else is written."""
    known, blockers = _digests(cluster, snapshot), _record_blockers(cluster, verdicts)
    # By the identity of a verdict, which applications of one shape share.
    told: dict[int, tuple[msgspec.Raw, str]] = {}
    changed, retold, counters = [], [], []
    for app in snapshot.applications.values():
        verdict, live = verdicts[app.id], app.live
        pk, old_digest, old_verdict_digest = known.get((app.id, app.incarnation), (0, "", ""))
        form = verdict_digest = None
        if live:
            if id(verdict) not in told:
                encoded = msgspec.Raw(msgspec.json.encode(slim_form(verdict)))
                told[id(verdict)] = encoded, digest_of(encoded)
            form, verdict_digest = told[id(verdict)]
        outcome = (verdict.cause, verdict.blocker) if live else (verdict, ending_of(app))
        if (digest := digest_of((_substance(app), outcome))) != old_digest:
            changed.append((app, verdict, digest, verdict_digest or ""))
        elif live:
            if verdict_digest != old_verdict_digest:
                retold.append({"id": pk, "verdict": form, "verdict_digest": verdict_digest})
            if app.held and app.resource_seconds:
                counters.append({"id": pk, "resource_seconds": app.resource_seconds})
    update(Application, retold)
    update(Application, counters)
    stored = stored_under(cluster, {app.id for app, *_ in changed if (app.id, app.incarnation) in known})
    changes = [Change(app, verdict, stored.get((app.id, app.incarnation)), *rest) for app, verdict, *rest in changed]
    write_applications(cluster, changes, snapshot.at, catalogue, blockers)
    cluster.blockers.filter(waiters=None).delete()
    return len(changes) + len(retold)


def write_applications(
    cluster: Cluster, changes: Sequence[Change], at: datetime, catalogue: Catalogue, blockers: Mapping[str, int]
) -> list[int]:
    """Gives their keys."""
    cluster_id = cluster.pk
    rows = [application_row(cluster_id, change, at, blockers) for change in changes]
    keys = save(Application, rows, [change.old.pk if change.old else None for change in changes])
    written = list(zip(keys, changes, rows, strict=True))
    _record_spans([(pk, change, row) for pk, change, row in written if not _same_span(change)], catalogue)
    earlier = [change.old.pk for change in changes if change.old]
    record_runs([(pk, change.app, change.verdict) for pk, change, _ in written], earlier, catalogue)
    resized = [
        {
            "application_id": pk,
            "at": at if change.app.live else row["since"],
            "amounts": {"used": row["held"], "pending": row["asking"]},
        }
        for pk, change, row in written
        if (row["held"], row["asking"]) != ((change.old.held, change.old.asking) if change.old else ({}, {}))
    ]
    insert(Usage, resized)
    return keys


def stored_under(cluster: Cluster, ids: Iterable[str]) -> dict[Key, Stored]:
    rows = among(Application, cluster, "scheduler_id", ids).values_list("scheduler_id", "incarnation", *Stored._fields)
    return {(row[0], row[1]): Stored(*row[2:]) for row in rows}


def _digests(cluster: Cluster, snapshot: seen.Snapshot) -> dict[Key, tuple[int, str, str]]:
    columns = ("scheduler_id", "incarnation", "pk", "digest", "verdict_digest")
    found = {row[:2]: row[2:] for row in cluster.applications.filter(state__in=LIVE_STATES).values_list(*columns)}
    others = [app.id for app in snapshot.applications.values() if (app.id, app.incarnation) not in found]
    return found | {
        row[:2]: row[2:] for row in among(Application, cluster, "scheduler_id", others).values_list(*columns)
    }


def _same_span(change: Change) -> bool:
    app, verdict, old = change[:3]
    return bool(old and (old.state, old.cause, old.blocker__key or "") == (app.state, verdict.cause, verdict.blocker))


def application_row(cluster_id: int, change: Change, at: datetime, blockers: Mapping[str, int]) -> dict[str, Any]:
    app, verdict, old, digest, verdict_digest = change
    held, ending = app.holding, None if app.live else ending_of(app)
    return {
        "cluster_id": cluster_id,
        "scheduler_id": app.id,
        "incarnation": app.incarnation,
        "name": app.name if len(app.name) <= LONGEST_NAME else f"{app.name[: LONGEST_NAME - 1]}…",
        "user": app.user,
        "queue": app.queue,
        "kind": app.kind,
        "priority": app.priority,
        "state": str(app.state),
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
        "held": held,
        "asking": app.asking,
        "memory_mb": held.get(MEMORY, 0),
        "resource_seconds": app.resource_seconds,
        "preempted_containers": app.preempted_containers,
        "cause": str(verdict.cause),
        "verdict": slim_form(verdict, ending),
        "blocker_id": blockers.get(verdict.blocker),
        "since": old.since if old and _same_span(change) else _since(app, old, at),
        "ending": ending,
        "changed_at": at,
        "digest": digest,
        "verdict_digest": verdict_digest,
    }


def _since(app: seen.Application, old: Stored | None, at: datetime) -> datetime:
    """The scheduler dates an ending itself. A cause of waiting is known only from when it was seen."""
    return max(app.ended, old.since) if app.ended and old and old.state in LIVE_STATES else app.ended or at


def _record_blockers(cluster: Cluster, verdicts: Mapping[str, Verdict]) -> dict[str, int]:
    stored = {key: (pk, digest) for key, pk, digest in cluster.blockers.values_list("key", "pk", "digest")}
    rows: list[Row] = []
    for key, verdict in {verdict.blocker: verdict for verdict in verdicts.values() if verdict.blocker}.items():
        holders = msgspec.Raw(msgspec.json.encode(verdict.holders))
        if (digest := digest_of((verdict.holder_count, holders))) != stored.get(key, (0, ""))[1]:
            held = {"holders": holders, "holder_count": verdict.holder_count}
            rows.append({"cluster_id": cluster.pk, "key": key, "digest": digest, **held})
    keys = {key: pk for key, (pk, _) in stored.items()}
    written = save(Blocker, rows, [keys.get(row["key"]) for row in rows])
    return keys | {row["key"]: pk for row, pk in zip(rows, written, strict=True)}


def _record_spans(moved: list[tuple[int, Change, Row]], catalogue: Catalogue) -> None:
    since = {pk: row["since"] for pk, change, row in moved if change.old}
    closed = []
    for batch in batches(since):
        spans = VerdictSpan.objects.filter(application__in=batch).filter(ended_at=None)
        for pk, application, started_at in spans.values_list("pk", "application", "started_at"):
            ended_at = max(since[application], started_at)
            scale = scale_of((ended_at - started_at).total_seconds())
            closed.append({"id": pk, "ended_at": ended_at, "scale": scale})
    update(VerdictSpan, closed)
    insert(VerdictSpan, [span_row(pk, change.verdict, row, catalogue.version) for pk, change, row in moved])


def span_row(application: int, verdict: Verdict, row: Row, catalogue_version: str) -> Row:
    return {
        "application_id": application,
        "state": row["state"],
        "cause": row["cause"],
        "blocker": verdict.blocker,
        "basis": str(verdict.basis),
        "fault": "" if row["ending"] else str(verdict.fault),
        "rule": verdict.rule or "",
        "summary": verdict.summary,
        "facts": row["verdict"].get("facts", {}),
        "catalogue_version": catalogue_version,
        "started_at": row["since"],
        "scale": None if row["ending"] else OPEN,
    }
