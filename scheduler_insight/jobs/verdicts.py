"""A verdict on its way into the store, and out again."""

from collections.abc import Callable, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import plain_evidence, plain_facts

# Holders are kept once for each blocker, and only a poll needs the group.
NOT_STORED = ("holders", "holder_count", "blocker_group")
STORED = tuple(name for name in Verdict.__struct_fields__ if name not in NOT_STORED)
FROM_THE_ENDING: dict[str, Callable[[Application], Any]] = {"facts": plain_facts, "evidence": plain_evidence}
_stored_values = attrgetter(*STORED)


class DatedVerdict(Verdict, frozen=True, kw_only=True):
    """`since` is when this cause was first seen, and `as_of` when it last was."""

    since: datetime
    as_of: datetime


def stored_form(verdict: Verdict, ended: Application | None = None) -> dict[str, Any]:
    """Without what is empty, what the blocker keeps, and what `restored` can take from the ended job."""
    form = {name: value for name, value in zip(STORED, _stored_values(verdict), strict=True) if value}
    form["summary"] = verdict.summary
    if verdict.retry_helps is False:
        form["retry_helps"] = False
    if ended:
        once = verdict.facts.get("attempts", 1) == 1
        for name, plain in FROM_THE_ENDING.items():
            form[name] = getattr(verdict, name)
            if once and form[name] == plain(ended):
                del form[name]
    return form


def restored(form: Mapping[str, Any], ended: Application | None = None) -> Verdict:
    verdict = msgspec.convert(msgspec.to_builtins(form), Verdict)
    return replace(verdict, **{n: plain(ended) for n, plain in FROM_THE_ENDING.items() if ended and n not in form})


def dated(verdict: Verdict, since: datetime, as_of: datetime) -> DatedVerdict:
    evidence = tuple(item if item.at else replace(item, at=as_of) for item in verdict.evidence)
    return DatedVerdict(**asdict(replace(verdict, evidence=evidence)), since=since, as_of=as_of)
