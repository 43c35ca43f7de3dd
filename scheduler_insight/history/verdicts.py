"""A verdict on its way into an application's row, and out again."""

from collections.abc import Callable, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import plain_evidence, plain_facts

from .models import Application

KEPT_WITH_THE_BLOCKER = ("blocker", "holders", "holder_count")
STORED = tuple(name for name in Verdict.__struct_fields__ if name not in KEPT_WITH_THE_BLOCKER)
FROM_THE_ENDING: dict[str, Callable[[seen.Application], Any]] = {"facts": plain_facts, "evidence": plain_evidence}
_stored_values = attrgetter(*STORED)


class DatedVerdict(Verdict, frozen=True, kw_only=True):
    """`since` is when this cause was first seen, and `as_of` when it last was."""

    since: datetime
    as_of: datetime


def stored_form(verdict: Verdict, ended: seen.Application | None = None) -> dict[str, Any]:
    form: dict[str, Any] = msgspec.to_builtins(slim_form(verdict, ended))
    return form


def slim_form(verdict: Verdict, ended: seen.Application | None = None) -> dict[str, Any]:
    """Without what is empty, what the blocker keeps, and what `restored` can take from the ending."""
    form = {name: value for name, value in zip(STORED, _stored_values(verdict), strict=True) if value}
    form["summary"] = verdict.summary
    if verdict.retry_helps is False:
        form["retry_helps"] = False
    if ended:
        # Lists say how often an application ran, and do not read its ending.
        once = verdict.facts.get("attempts", 1) == 1
        for name, plain in FROM_THE_ENDING.items():
            form[name] = getattr(verdict, name)
            if once and form[name] == plain(ended):
                del form[name]
    return form


def restored(form: Mapping[str, Any], ended: seen.Application | None) -> Verdict:
    verdict = msgspec.convert(form, Verdict)
    return replace(verdict, **{n: plain(ended) for n, plain in FROM_THE_ENDING.items() if ended and n not in form})


def ending_of(app: seen.Application) -> seen.Application:
    """Just what `explain.endings` reads."""
    return seen.Application(
        id=app.id,
        state=app.state,
        queue=app.queue,
        scheduler_state=app.scheduler_state,
        final_state=app.final_state,
        ended=app.ended,
        statement=app.statement,
        refusal=app.refusal,
        vanished=app.vanished,
        runs=(seen.Run(number=app.runs[-1].number, node=app.runs[-1].node),) if app.runs else (),
    )


def verdict_of(row: Application) -> DatedVerdict:
    form = row.verdict
    if blocker := row.blocker:
        form = {**form, "blocker": blocker.key, "holders": blocker.holders, "holder_count": blocker.holder_count}
    ended = None if row.live or not row.ending else msgspec.convert(row.ending, seen.Application)
    return dated(restored(form, ended), row)


def dated(verdict: Verdict, row: Application) -> DatedVerdict:
    as_of = (row.live and row.cluster.read_at) or row.changed_at
    evidence = tuple(item if item.at else replace(item, at=as_of) for item in verdict.evidence)
    return DatedVerdict(**asdict(replace(verdict, evidence=evidence)), since=row.since, as_of=as_of)
