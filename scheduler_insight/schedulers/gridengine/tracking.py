"""Carries jobs from one poll to the next: their runs, their endings and their records."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from scheduler_insight.domain.resources import SLOTS
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Node
from scheduler_insight.sources.base import Source

from .endings import departures
from .endings.follow import Followed
from .endings.limit_kills import BY_SIGNAL, is_enforced
from .endings.lives import with_record
from .endings.messages import Messages
from .endings.runs import AGAIN, Context, failed_code
from .limits.cell import Cell

# One that may yet get a further record stays in the snapshot for this long.
LINGERS = timedelta(minutes=10)


def track(
    source: Source,
    before: Mapping[str, Application],
    listed: Collection[str],
    followed: Followed,
    cell: Cell,
    nodes: Mapping[str, Node],
) -> dict[str, Application]:
    """Every known job as it stands if it is not in the listing. Those that are listed are built on these."""
    now, messages = source.now(), Messages()
    records = [record for record in followed.records if not record.part]
    recorded = {record.application for record in records}
    gone = [app for app in before.values() if app.live and app.id not in listed and app.id not in recorded]
    if gone or any(r.failed or r.exit_code or not r.cpu_s for r in records):
        messages.read(source, _hosts_that_may_tell(records))

    known = carried_over(before, now)
    for record in records:
        app, node = known.get(record.application), nodes.get(record.node)
        silent = bool(node and any("u" in instance.state for instance in node.instances.values()))
        context = Context(
            cell,
            messages,
            host_lost=silent or bool(app and "u" in str(app.facts.get("queue_state", ""))),
            slots_on_host=(app.placements or {}).get(record.node, {}).get(SLOTS, 0) if app else 0,
        )
        dated = record if record.ended or not followed.continued else replace(record, at=now)
        known[record.application] = with_record(app, dated, context)
    known |= {app.id: departures.departed(app, now, cell, messages) for app in gone}
    late = () if followed.behind else [app for app in known.values() if departures.overdue(app, now, cell)]
    return known | {app.id: departures.given_up(app) for app in late}


def _hosts_that_may_tell(records: Sequence[AccountingRecord]) -> list[str]:
    """Only a few hosts' messages are read, so those that surely name a limit or a lost shepherd come first."""
    newest = records[::-1]
    sure = [record.node for record in newest if record.failed == 19 or is_enforced(record)]
    return sure + [r.node for r in newest if r.failed and r.exit_code in BY_SIGNAL and not r.deleted_by]


def carried_over(before: Mapping[str, Application], now: datetime) -> dict[str, Application]:
    return {id_: app for id_, app in before.items() if app.live or _lingers(app, now)}


def _lingers(app: Application, now: datetime) -> bool:
    unsettled = app.statement == departures.NEVER or not app.runs or failed_code(app.runs[-1]) in AGAIN
    return app.statement == departures.LATE or (unsettled and now - (app.ended or now) < LINGERS and bool(app.ended))
