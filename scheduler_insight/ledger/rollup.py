"""Folds old spans together within each hour, so that the totals of any period of whole hours stay as they were.

The caller holds the transaction, and the cluster's lock.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

from django.db.models import Count, Min, QuerySet, Value
from django.db.models.functions import Coalesce

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.history.intervals import scale_of
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.record.rows import batches

from .models import Charge, Standing

HOUR = 3600
# A longer charge would make more rows than it saves, so it only loses its application.
LONGEST_CUT = 3 * HOUR
SHORT_SCALES = range(scale_of(0), scale_of(HOUR) + 1)
PAYER = ("partition", "queue", "user", "project")
TENANT = ("partition", "by", "tenant", "subtree", "parent", "weight")
AMOUNTS = ("held", "asked", "entitled", "guaranteed", "borrowed", "denied", "taken")
SHARES = ("dominant_share", "entitled_share", "weighted_share", "published_share")

S = TypeVar("S", Charge, Standing)
# Start, end and the mean amount.
Piece = tuple[float, float, Resources]


def roll_up_charges(cluster: Cluster, charges: Sequence[Charge]) -> None:
    """Replaces them with charges that have no application: one for each hour and payer."""
    payer_of, rolled = attrgetter(*PAYER), []
    pieces: defaultdict[tuple[int, tuple[str, ...]], list[Piece]] = defaultdict(list)
    for charge in (charge for charge in charges if charge.used):
        start, end = charge.start, charge.end or charge.start
        if end - start > LONGEST_CUT:
            rolled.append(_charge(cluster, payer_of(charge), [(start, end, charge.used)]))
        elif end > start:
            for hour in range(math.floor(start / HOUR) * HOUR, math.ceil(end / HOUR) * HOUR, HOUR):
                pieces[hour, payer_of(charge)].append((max(start, hour), min(end, hour + HOUR), charge.used))
    replaced = [charge.pk for charge in charges]
    for hour in {hour for hour, _ in pieces}:
        # Not `application=None`, for which SQLite would walk the rolled-up rows of all hours.
        for row in _within(Charge, cluster, hour).alias(of=Coalesce("application", Value(0))).filter(of=0):
            if row.end and (same := pieces.get((hour, payer_of(row)))):
                same.append((row.start, row.end, row.used))
                replaced.append(row.pk)
    for batch in batches(replaced):
        Charge.objects.filter(pk__in=batch).delete()
    Charge.objects.bulk_create(rolled + [_charge(cluster, payer, some) for (_, payer), some in pieces.items()])


def next_hour_of_standings(cluster: Cluster, after: float) -> int | None:
    later = Standing.objects.filter(cluster=cluster, end__gt=after)
    ends = (later.filter(scale=scale).aggregate(first=Min("end"))["first"] for scale in SHORT_SCALES)
    first = min(filter(None, ends), default=None)
    return math.ceil(first / HOUR) * HOUR - HOUR if first else None


def tenants_to_merge(cluster: Cluster, hour: int) -> list[str]:
    rows = _within(Standing, cluster, hour).values("tenant").annotate(spans=Count("pk")).filter(spans__gt=1)
    return [row["tenant"] for row in rows]


def merge_standings(cluster: Cluster, hour: int, tenant: str) -> None:
    """Only spans that follow on each other are merged, so none comes to cover a gap."""
    for run in _unbroken_runs(list(_within(Standing, cluster, hour).filter(tenant=tenant))):
        if len(run) > 1 and (end := run[-1].end) and end > run[0].start:
            timed = [(row.start, row.end or row.start, row) for row in run]
            values: dict[str, Any] = {
                name: _mean([(a, b, getattr(row, name)) for a, b, row in timed]) for name in AMOUNTS
            }
            for name in SHARES:
                known = all(getattr(row, name) is not None for row in run)
                total = sum((b - a) * (getattr(row, name) or 0) for a, b, row in timed)
                values[name] = total / (end - run[0].start) if known else None
            values["dominant_resource"] = max(timed, key=lambda span: span[1] - span[0])[2].dominant_resource
            Standing.objects.filter(pk=run[0].pk).update(end=end, **values)
            for batch in batches(row.pk for row in run[1:]):
                Standing.objects.filter(pk__in=batch).delete()


def _within(model: type[S], cluster: Cluster, hour: int) -> QuerySet[S]:
    return model.objects.filter(
        cluster=cluster, scale__in=SHORT_SCALES, end__gt=hour, end__lte=hour + HOUR, start__gte=hour
    )


def _unbroken_runs(rows: list[Standing]) -> Iterator[list[Standing]]:
    for _, spans in groupby(sorted(rows, key=attrgetter(*TENANT, "start", "end")), attrgetter(*TENANT)):
        run: list[Standing] = []
        for span in spans:
            if run and run[-1].end != span.start:
                yield run
                run = []
            run.append(span)
        yield run


def _charge(cluster: Cluster, payer: tuple[str, ...], pieces: Sequence[Piece]) -> Charge:
    start, end = _reach(pieces)
    return Charge(cluster=cluster, start=start, end=end, used=_mean(pieces), **dict(zip(PAYER, payer, strict=True)))


def _reach(pieces: Sequence[Piece]) -> tuple[float, float]:
    return min(start for start, _, _ in pieces), max(end for _, end, _ in pieces)


def _mean(pieces: Sequence[Piece]) -> Resources:
    first, last = _reach(pieces)
    return resources.total(resources.scale(amount, (end - start) / (last - first)) for start, end, amount in pieces)
