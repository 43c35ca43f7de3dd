"""Standings over time, as step charts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from scheduler_insight.shares.periods import Period
from scheduler_insight.shares.spans import capacities, standings
from scheduler_insight.shares.tenants import Tenant
from scheduler_insight.shares.wording import tenant_name, unit_of
from scheduler_insight.storage.intervals import moment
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
    spans = standings(period, lambda of: (of.partition, of.by, of.subtree) == (partition, by, False))
    bands = [(a, b, keys.get(span.tenant, "rest"), span.held.get(resource, 0) / size) for a, b, span in spans]
    bands += [(a, b, "entitled", span.entitled.get(resource, 0) / size) for a, b, span in spans]
    bands += [(a, b, "capacity", span.total.get(resource, 0) / size) for a, b, span in capacities(period, partition)]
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
    for since, until, span in standings(period, tenant.holds):
        parts = {measure: getattr(span, measure).get(resource, 0) for measure in measures}
        parts["within"] = span.held.get(resource, 0) - parts["borrowed"]
        bands += [(since, until, key, value / size) for key, value in parts.items()]
    return _chart(period, bands, BALANCE, unit)


def dominant_chart(period: Period, tenant: Tenant) -> dict[str, Any]:
    spans = standings(period, tenant.holds)
    bands = [(since, until, key, 100 * getattr(span, key)) for since, until, span in spans for key in DOMINANT]
    return _chart(period, bands, DOMINANT, "%")


def _chart(period: Period, bands: list[Band], series: dict[str, tuple[str, str, bool]], unit: str) -> dict[str, Any]:
    window = Window(period.state, period.start, period.end)
    if not period.cluster.scheduler.what_if:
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
