"""The sums that answer for usage."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.jobs.models import DailyUse
from scheduler_insight.jobs.usage import GROUPS, SUMS
from scheduler_insight.storage.rows import insert, update

# The day, what is summed by, and its name.
Key = tuple[date, str, str]


def add_to_daily_use(cluster: Cluster, records: Sequence[AccountingRecord]) -> None:
    added = _sums(records)
    days, names = {day.isoformat() for day, _, _ in added}, {name for _, _, name in added}
    stored = cluster.daily_usage.filter(by__in=GROUPS, day__any_of=days, name__any_of=names)
    grown = [
        {"id": pk, **{column: old + new for column, old, new in zip(SUMS, sums, more, strict=True)}}
        for pk, day, by, name, *sums in stored.values_list("pk", "day", "by", "name", *SUMS)
        if (more := added.pop((day, by, name), None))
    ]
    update(DailyUse, grown)
    begun = [
        {"cluster_id": cluster.pk, "by": by, "day": day, "name": name, **dict(zip(SUMS, sums, strict=True))}
        for (day, by, name), sums in added.items()
    ]
    insert(DailyUse, begun)


def _sums(records: Sequence[AccountingRecord]) -> dict[Key, list[float]]:
    """A part of a parallel run adds its CPU time, which is its own, and no wall clock, which is its job's."""
    uses: defaultdict[Key, list[tuple[float, ...]]] = defaultdict(list)
    for one in records:
        day = one.at.date()
        use = (0, 0.0, 0.0, one.cpu_s) if one.part else (1, one.wallclock_s, one.wallclock_s * one.slots, one.cpu_s)
        for by in GROUPS:
            uses[day, by, getattr(one, by)].append(use)
    return {key: list(map(sum, zip(*some, strict=True))) for key, some in uses.items()}
