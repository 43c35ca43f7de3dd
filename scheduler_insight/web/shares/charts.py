"""Standings over time, as step charts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from scheduler_insight.ledger.models import Capacity, Standing
from scheduler_insight.ledger.periods import Period, moment
from scheduler_insight.ledger.spans import amount, during, rows_of
from scheduler_insight.ledger.tenants import Tenant
from scheduler_insight.ledger.wording import tenant_name, unit_of
from scheduler_insight.web.charts import STACK_COLOURS, Point, step_chart
from scheduler_insight.web.window import Window

# Since, until, series and amount.
Band = tuple[float, float, str, float]
DUST = 1e-6
INSTANT = 0.001
BALANCE = {
    "within": ("Held, within entitlement", "calm", False),
    "borrowed": ("Borrowed", "info", False),
    "denied": ("Denied", "warn", False),
    "entitled": ("Entitlement", "ink", True),
    "guaranteed": ("Guarantee", "teal", True),
}
DOMINANT = {"dominant_share": ("Dominant share", "calm", False), "entitled_share": ("Entitlement", "ink", True)}


def holdings_chart(period: Period, by: str, partition: str, resource: str, leading: Sequence[str]) -> dict[str, Any]:
    unit, size = unit_of(resource)
    keys = {tenant: str(number) for number, tenant in enumerate(leading[: len(STACK_COLOURS)])}
    spans = during(Standing, period, partition=partition, by=by, subtree=False)
    rows = rows_of(spans, "tenant", amount("held", resource), amount("entitled", resource))
    bands = [(since, until, keys.get(tenant, "rest"), held / size) for since, until, tenant, held, _ in rows]
    bands += [(since, until, "entitled", entitled / size) for since, until, _, _, entitled in rows]
    capacities = rows_of(during(Capacity, period, partition=partition), amount("total", resource))
    bands += [(since, until, "capacity", total / size) for since, until, total in capacities]
    series = {key: (tenant_name(by, tenant), STACK_COLOURS[int(key)], False) for tenant, key in keys.items()}
    series |= {
        "rest": ("Others", "calm", False),
        "capacity": ("Capacity", "soft", True),
        "entitled": ("Entitlements together", "ink", True),
    }
    return _chart(period, bands, series, unit)


def balance_chart(period: Period, tenant: Tenant, resource: str) -> dict[str, Any]:
    unit, size = unit_of(resource)
    measures = ("borrowed", "denied", "entitled", "guaranteed")
    bands = []
    for since, until, held, *values in rows_of(
        tenant.standings(period), *(amount(measure, resource) for measure in ("held", *measures))
    ):
        parts = {"within": held - values[0], **dict(zip(measures, values, strict=True))}
        bands += [(since, until, key, value / size) for key, value in parts.items()]
    return _chart(period, bands, BALANCE, unit)


def dominant_chart(period: Period, tenant: Tenant) -> dict[str, Any]:
    rows = rows_of(tenant.standings(period), *DOMINANT)
    bands = [(a, b, key, 100 * share) for a, b, *shares in rows for key, share in zip(DOMINANT, shares, strict=True)]
    return _chart(period, bands, DOMINANT, "%")


def _chart(period: Period, bands: list[Band], series: dict[str, tuple[str, str, bool]], unit: str) -> dict[str, Any]:
    window = Window(period.cluster, period.start, period.end)
    if not period.cluster.scheduler.has_what_if:
        series = {key: look for key, look in series.items() if not key.startswith("entitled")}
    return {"data": step_chart(window, _points(period, bands), series, unit)}


def _points(period: Period, bands: Iterable[Band]) -> list[Point]:
    changes: defaultdict[float, list[tuple[str, float]]] = defaultdict(list)
    for since, until, key, value in (band for band in bands if band[1] > band[0]):
        changes[since].append((key, value))
        if until < period.seen_until:
            changes[until].append((key, -value))
    levels: defaultdict[str, float] = defaultdict(float)
    points: list[Point] = []
    for at in sorted(changes):
        for key, change in changes[at]:
            levels[key] += change
        values = {key: round(level, 6) for key, level in levels.items() if level > DUST}
        if points and points[-1][1].keys() - values.keys():
            # A line is drawn only as far as its last point.
            points.append((moment(at - INSTANT), points[-1][1]))
        points.append((moment(at), values))
    return points
