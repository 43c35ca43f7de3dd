"""Sums what ended jobs held and did not use, and notes when others waited for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.blockers import NO_ROOM
from scheduler_insight.domain.resources import MEMORY, SLOTS, Resources
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.jobs.efficiency import CPUS, measured
from scheduler_insight.jobs.models import DailyWaste, Shortage
from scheduler_insight.jobs.recurring import without_numbers
from scheduler_insight.jobs.waste import SUMS
from scheduler_insight.storage.rows import insert, update

# A recurring job gets a row for a day only from this much on: one CPU, or 4 GB, for an hour.
WORTH_A_ROW = {CPUS: 3600, MEMORY: 4096 * 3600}
AS_MEASURED = {MEMORY: MEMORY, CPUS: CPUS, SLOTS: CPUS}


class Run(NamedTuple):
    user: str
    queue: str
    name: str
    ended: datetime
    seconds: float
    asked: Resources
    used: Resources


def of_record(record: AccountingRecord, size: Resources) -> Run:
    return Run(record.user, record.queue, record.name, record.at, record.wallclock_s, *measured(record, size))


def of_records(cluster: Cluster, settings: Mapping[str, str], records: Sequence[AccountingRecord]) -> list[Run]:
    if not records or not (accounting := cluster.scheduler.accounting):
        return []
    history = accounting.history(settings)
    return [of_record(record, history.sole_run(record).size) for record in records if not record.part]


def of_samples(app: Application) -> Iterator[Run]:
    """For one that has no record, but whose use was read while it ran."""
    if (
        app.use
        and app.use.peak_memory_mb
        and app.use.of_memory_mb
        and app.started
        and app.ended
        and app.ended > app.started
    ):
        seconds = (app.ended - app.started).total_seconds()
        held = app.resource_seconds.get(MEMORY, 0) / seconds
        used = held * app.use.peak_memory_mb / app.use.of_memory_mb
        yield Run(app.user, app.queue, app.name, app.ended, seconds, {MEMORY: held}, {MEMORY: used})


def note_shortages(
    cluster: Cluster, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict]
) -> None:
    """A shortage lasts from the poll before. One in which a single user waited says who."""
    users: defaultdict[str, set[str]] = defaultdict(set)
    for id_, verdict in verdicts.items():
        for name in verdict.short if verdict.cause in NO_ROOM else ():
            users[AS_MEASURED.get(name, "")].add(snapshot.applications[id_].user)
    now, last = snapshot.at.timestamp(), (before or snapshot).at.timestamp()
    for resource in users.keys() - {""}:
        which = {"cluster": cluster, "resource": resource, "user": min(users[resource]) * (len(users[resource]) == 1)}
        if not Shortage.objects.filter(**which, end=last).update(end=now):
            Shortage.objects.create(**which, start=max(last, now - 2 * cluster.interval_s), end=now)


def add_to_waste(cluster: Cluster, runs: Iterable[Run]) -> None:
    if not (counted := [run for run in runs if run.used]):
        return
    first = min(run.ended.timestamp() - run.seconds for run in counted)
    spans = cluster.shortages.filter(end__gt=first, start__lt=max(run.ended for run in counted).timestamp())
    shortages = list(spans.values_list("resource", "user", "start", "end"))
    added: defaultdict[tuple[date, str, str], list[float]] = defaultdict(lambda: [0.0] * len(SUMS))
    for run in counted:
        day, sums = run.ended.date(), [*_sums(run, CPUS, shortages), *_sums(run, MEMORY, shortages)]
        for key in (
            (day, "user", run.user),
            (day, "queue", run.queue),
            (day, "job", f"{run.user} {without_numbers(run.name[:200])}"),
        ):
            added[key] = [old + new for old, new in zip(added[key], sums, strict=True)]
    days, names = {day.isoformat() for day, _, _ in added}, {name for _, _, name in added}
    stored = cluster.daily_waste.filter(by__in=("user", "queue", "job"), day__any_of=days, name__any_of=names)
    grown = [
        {"id": pk, **{column: old + new for column, old, new in zip(SUMS, sums, more, strict=True)}}
        for pk, day, by, name, *sums in stored.values_list("pk", "day", "by", "name", *SUMS)
        if (more := added.pop((day, by, name), None))
    ]
    update(DailyWaste, grown)
    begun = [
        {"cluster_id": cluster.pk, "by": by, "day": day, "name": name, **dict(zip(SUMS, sums, strict=True))}
        for (day, by, name), sums in added.items()
        if by != "job" or sums[1] >= WORTH_A_ROW[CPUS] or sums[4] >= WORTH_A_ROW[MEMORY]
    ]
    insert(DailyWaste, begun)


def _sums(run: Run, resource: str, shortages: list[tuple[str, str, float, float]]) -> tuple[float, float, float]:
    """Held, unused, and unused while others waited."""
    if resource not in run.used or not (asked := run.asked.get(resource)):
        return 0, 0, 0
    unused, end = max(asked - run.used[resource], 0), run.ended.timestamp()
    theirs = ((start, stop) for name, user, start, stop in shortages if name == resource and user != run.user)
    short_s = sum(max(min(stop, end) - max(start, end - run.seconds), 0) for start, stop in theirs) if shortages else 0
    return asked * run.seconds, unused * run.seconds, unused * short_s
