"""A verdict on its way into an application's row, and out again."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.verdict import Verdict

from .models import Application

KEPT_WITH_THE_BLOCKER = ("blocker", "holders", "holder_count")


class DatedVerdict(Verdict, frozen=True, kw_only=True):
    """`since` is when this cause was first seen, and `as_of` when it last was."""

    since: datetime
    as_of: datetime


def stored_form(verdict: Verdict) -> dict[str, Any]:
    fields = asdict(verdict).items()
    form: dict[str, Any] = msgspec.to_builtins({k: v for k, v in fields if v and k not in KEPT_WITH_THE_BLOCKER})
    return form


def ending_of(app: seen.Application) -> dict[str, Any]:
    """Just what `explain.endings` reads: it converts back to a `domain.snapshot.Application`."""
    last_run = tuple(seen.Run(number=run.number, node=run.node) for run in app.runs[-1:])
    kept = ("id", "state", "queue", "scheduler_state", "final_state", "ended", "statement", "refusal", "vanished")
    form: dict[str, Any] = msgspec.to_builtins(seen.Application(runs=last_run, **{k: getattr(app, k) for k in kept}))
    return form


def verdict_of(row: Application) -> DatedVerdict:
    form = row.verdict
    if blocker := row.blocker:
        form = {**form, "blocker": blocker.key, "holders": blocker.holders, "holder_count": blocker.holder_count}
    return dated(msgspec.convert(form, Verdict), row)


def dated(verdict: Verdict, row: Application) -> DatedVerdict:
    as_of = (row.live and row.cluster.read_at) or row.changed_at
    evidence = tuple(item if item.at else replace(item, at=as_of) for item in verdict.evidence)
    return DatedVerdict(**asdict(replace(verdict, evidence=evidence)), since=row.since, as_of=as_of)
