"""A job's detail after a poll or an import has seen it."""

from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.series import ENTRIES_IN_A_BLOCK
from scheduler_insight.clusters.usage import Usage
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import AccountingRecord, Application
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.jobs.details import OLDER_SPANS, OLDER_USAGE, Detail, exits_of, kept_of, span_of
from scheduler_insight.jobs.verdicts import stored_form


def next_detail(
    old: Detail | None,
    app: Application,
    verdict: Verdict,
    at: float,
    catalogue: Catalogue,
    records: tuple[AccountingRecord, ...] = (),
) -> Detail:
    """`records` are added to those that it has."""
    spans, usage, live = old.spans if old else (), old.usage if old else (), app.live
    if not old or _told(old) != (app.state, verdict.cause, verdict.blocker):
        # The scheduler dates an ending itself. A cause of waiting is known only from when it was seen.
        since = app.ended.timestamp() if app.ended else at
        since = max(since, old.since) if old and old.app.live and app.ended else since
        closed = (replace(spans[-1], end=max(since, spans[-1].start)),) if spans else ()
        spans = (*spans[:-1], *closed, span_of(app, verdict, catalogue.version, since))
    held, asking = app.holding, app.asking
    if (held, asking) != ((old.held, old.asking) if old else ({}, {})):
        usage = (*usage, Usage(at if live else spans[-1].start, {"used": held, "pending": asking}))
    # A scheduler forgets old runs.
    runs = {run.number: run for run in (old.app.runs if old else ()) if run.state != State.RUNNING}
    runs |= {run.number: run for run in app.runs}
    kept = kept_of(app if len(runs) == len(app.runs) else replace(app, runs=tuple(runs[n] for n in sorted(runs))))
    return Detail(
        app=kept,
        key=old.key if old else 0,
        held=held,
        asking=asking,
        task_count=app.requests[0].count if app.tasks and app.requests else 1,
        changed=at,
        verdict=None if live else stored_form(verdict, kept),
        exits=exits_of(kept, verdict, catalogue),
        spans=spans,
        usage=usage,
        spilled_since=old.spilled_since if old else None,
        readings=old.readings if old else (),
        records=(*(old.records if old else ()), *records),
    )


def _told(detail: Detail) -> tuple[str, str, str]:
    span = detail.spans[-1]
    return span.state, detail.verdict["cause"] if detail.verdict else span.cause, span.blocker


def spilled(cluster: Cluster, detail: Detail) -> Detail:
    """Moves the older spans and usage of a job that keeps changing to their series, so that its detail stays small."""
    if max(len(detail.spans), len(detail.usage)) <= ENTRIES_IN_A_BLOCK:
        return detail
    subject, since = str(detail.key), detail.spilled_since or detail.spans[0].start
    for series, entries in ((OLDER_SPANS, detail.spans[:-2]), (OLDER_USAGE, detail.usage[:-2])):
        series.append(cluster, {subject: entries} if entries else {})  # type: ignore[dict-item]
    return replace(detail, spans=detail.spans[-2:], usage=detail.usage[-2:], spilled_since=since)
