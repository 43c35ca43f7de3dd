"""How jobs have ended since the poll before: from sacct, and from squeue, which knows a little that sacct does not."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_insight.domain.snapshot import AccountingRecord, Fact, Node
from scheduler_insight.schedulers.base import BadRecord
from scheduler_insight.sources.base import Source

from .. import commands
from ..commands import DELIMITER
from ..reading.listing import Row
from ..reading.values import CPUS, hosts, moment, tres
from .sacct import Reader, ending_facts, run_key

# slurmdbd may write a record this long after the job's end.
OVERLAP = timedelta(minutes=10)
# `import-accounting --since` fills a longer gap.
LONGEST_WINDOW = timedelta(hours=24)
# Between the drain of a node and the end of the run that caused it.
SAME_EVENT_S = 120
WINDOW = timedelta(days=1)


class Recent(NamedTuple):
    records: list[AccountingRecord]
    # By the id of each job that failed.
    folders: Mapping[str, str]


def recent_records(source: Source, since: datetime | None, names: Iterable[str]) -> Recent:
    """Of runs that ended after `since`. `names` are those of the listed jobs, whose later lines are no rows."""
    minutes = since and math.ceil(min(source.now() - since, LONGEST_WINDOW).total_seconds() / 60)
    text = commands.printed(source, commands.accounting(f"now-{max(minutes, 1)}minutes" if minutes else "now-1hours"))
    within_names = {line.partition(DELIMITER * 2)[0] for name in names if "\n" in name for line in name.split("\n")[1:]}
    reader, found = Reader(), []
    reader.folders = {}
    for line in text.split("\n"):
        cells = line.split(DELIMITER, 7)
        if within_names and line.partition(DELIMITER * 2)[0] in within_names:
            continue
        # Most rows are of live jobs and their steps, and need no closer look.
        if cells[6:7] not in (["RUNNING"], ["PENDING"]):
            with suppress(BadRecord):
                found.append(reader.read_text(line))
        elif "." not in cells[0]:
            found.append(reader.finish())
    records = [record for record in (*found, reader.finish()) if record and (not since or record.at >= since)]
    return Recent(records, reader.folders)


def saved_since(source: Source, since: datetime) -> Iterator[str]:
    """What sacct prints for each day, which spares slurmdbd one huge answer."""
    while since < (now := source.now()):
        # Relative times mean the same in any time zone. A minute more makes up for the time that a call takes.
        start, end = (round((now - edge).total_seconds()) for edge in (since, min(since + WINDOW, now)))
        yield commands.printed(source, commands.accounting(f"now-{start + 60}seconds", f"now-{end}seconds"))
        if (since := since + WINDOW) >= now:
            return


def record_of_row(row: Row, now: datetime) -> AccountingRecord:
    """For a job that has ended and is still listed."""
    node, ended = next(iter(hosts(row.node_list)), ""), moment(row.end) or now
    started = moment(row.start) if node else None
    if ":" in row.exit_code:
        status, signal = map(int, row.exit_code.split(":"))
    else:
        # 22.05 prints the status as wait() gives it.
        status, signal = (int(row.exit_code) >> 8 & 0xFF, int(row.exit_code) & 0x7F) if node else (0, 0)
    # The signal with which Slurm itself ended it says nothing.
    own_signal = str(signal) if row.state == "FAILED" else ""
    several = row.node_list if row.node_list != node and node else ""
    return AccountingRecord(
        key=run_key(started, ended),
        application=row.id,
        at=ended,
        name=row.name,
        user=row.user,
        project=row.account.replace("(null)", ""),
        queue=row.partition,
        node=node,
        submitted=moment(row.submitted),
        started=started,
        ended=ended,
        exit_code=status,
        slots=int(tres(row.tres).get(CPUS, 0)),
        wallclock_s=max((ended - started).total_seconds(), 0) if started else 0,
        request=row.tres,
        facts=ending_facts(row.state, own_signal, row.time_limit, row.qos.replace("(null)", ""), several),
    )


def with_node_trouble(record: AccountingRecord, nodes: Mapping[str, Node]) -> AccountingRecord:
    """A failed prolog shows only in the reason for which its node was drained at that moment."""
    state, facts = record.facts["state"], dict[str, Fact]()
    names = hosts(str(record.facts.get("node_list", record.node))) if state != "COMPLETED" else ()
    troubled = [nodes[name] for name in names if name in nodes and not nodes[name].up]
    if state == "NODE_FAIL" and troubled:
        facts = {"node": troubled[0].id}
    elif state == "REQUEUED" or (state, record.deleted_by) in (("CANCELLED", "0"), ("CANCELLED", "")):
        began = record.started or record.at
        drained = (
            node for node in troubled if node.health.lower().startswith(("prolog", "batch job complete failure"))
        )
        if node := next((node for node in drained if _about_then(node, (began, record.at))), None):
            facts = {"node": node.id, "prolog_failed": 1, "drain_reason": node.health.partition(" [")[0]}
    return replace(record, facts={**record.facts, **facts}) if facts else record


def _about_then(node: Node, moments: Collection[datetime]) -> bool:
    drained = moment(node.health.rpartition("@")[2].removesuffix("]"))
    return bool(drained and all(abs((drained - one).total_seconds()) <= SAME_EVENT_S for one in moments))
