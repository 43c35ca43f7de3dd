"""What tenants used, borrowed and were denied in a period, and where they stood at its end."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote

from django.db.models import Q, QuerySet, Sum

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.drf import Sorter
from scheduler_insight.drf.entitlements import LEAST_WEIGHT

from .balances import USER
from .imported import PAYERS, imported_during, imported_hours
from .models import Book, Capacity, Charge, Standing
from .periods import Period
from .spans import at_end, during, hours
from .tenants import Tenant

# Of the dominant share. Whole containers seldom add up to an entitlement exactly.
TOLERANCE = 0.005


@dataclass
class Line:
    by: str
    tenant: str
    partition: str
    used_hours: Resources = field(default_factory=dict)
    borrowed_hours: Resources = field(default_factory=dict)
    denied_hours: Resources = field(default_factory=dict)
    # None if it neither held nor asked for anything at the period's end.
    standing: Standing | None = None
    # Its place in DRF order, from 1.
    order: int | None = None

    @property
    def active(self) -> bool:
        return bool(self.standing or self.used_hours or self.denied_hours)

    @property
    def status(self) -> str:
        if not self.standing:
            return "idle"
        excess = self.standing.dominant_share - self.standing.entitled_share
        return "borrowing" if excess > TOLERANCE else "owed" if excess < -TOLERANCE else "even"


def resources_of(book: Book, partition: str) -> list[str]:
    """Those that the scheduler goes by come first."""
    leading, names = book.cluster.scheduler.leading_resource, book.resources.get(partition, ())
    return sorted(names, key=lambda name: (name not in book.counted, name != leading, name != MEMORY, name))


def capacity_at_end(period: Period, partition: str) -> Resources:
    return resources.total(at_end(Capacity, period, partition=partition).values_list("total", flat=True))


def waited_hours(period: Period, partition: str, resource: str) -> float:
    """What was asked for and not yet granted, whether or not anybody was entitled to it."""
    spans = during(Standing, period, partition=partition, by=USER, subtree=False)
    return _hours(spans, "partition", "asked", [resource]).get(partition, {}).get(resource, 0)


def statement(period: Period, by: str, partition: str) -> list[Line]:
    """A line for each tenant with applications of its own, the largest user first."""
    names = resources_of(period.book, partition)
    spans = during(Standing, period, partition=partition, by=by, subtree=False)
    used = dict(_hours(during(Charge, period, partition=partition), by, "used", names))
    for tenant, more in _sums(imported_during(period, partition, Q()), PAYERS[by], imported_hours, names).items():
        used[tenant] = resources.total([used.get(tenant, {}), more])
    borrowed, denied = (_hours(spans, "tenant", measure, names) for measure in ("borrowed", "denied"))
    last = list(at_end(Standing, period, partition=partition, by=by))
    standings = {row.tenant: row for row in last if not row.subtree}
    places = {tenant: place for place, tenant in enumerate(drf_order(last, capacity_at_end(period, partition)), 1)}
    lines = [
        Line(by, t, partition, used.get(t, {}), borrowed.get(t, {}), denied.get(t, {}), standings.get(t), places.get(t))
        for t in used.keys() | denied.keys()
    ]
    lines = [line for line in lines if line.active and period.shows(by, line.tenant)]
    return sorted(lines, key=lambda line: ([-line.used_hours.get(name, 0) for name in names], line.tenant))


def line_of(period: Period, tenant: Tenant) -> Line:
    names = resources_of(period.book, tenant.partition)
    spans = tenant.standings(period)
    used = _hours(tenant.charges(period), "partition", "used", names)
    borrowed, denied = (_hours(spans, "partition", measure, names) for measure in ("borrowed", "denied"))
    last = list(at_end(Standing, period, partition=tenant.partition, by=tenant.by))
    standing = next((row for row in last if (row.tenant, row.subtree) == (tenant.name, tenant.subtree)), None)
    order = drf_order(last, capacity_at_end(period, tenant.partition)) if standing and not tenant.subtree else []
    figures = (found.get(tenant.partition, {}) for found in (used, borrowed, denied))
    line = Line(tenant.by, tenant.name, tenant.partition, standing=standing)
    line.used_hours, line.borrowed_hours, line.denied_hours = figures
    imported = _sums(tenant.imported(period), PAYERS[tenant.by], imported_hours, names)
    line.used_hours = resources.total([line.used_hours, *imported.values()])
    line.order = order.index(tenant.name) + 1 if order else None
    return line


def drf_order(standings: Iterable[Standing], capacity: Resources) -> list[str]:
    """Tenants, the one that DRF would serve next first."""
    rows = list(standings)
    parents = {row.tenant: row.parent for row in rows}

    def path(tenant: str) -> str:
        # A tenant's name may be empty or hold a slash, and a client's may not.
        own = f"_{quote(tenant, safe='')}"
        return f"{path(parents[tenant])}/{own}" if parents.get(tenant) else own

    sorter, clients = Sorter(), {}
    sorter.add_node("all", capacity)
    for row in rows:
        sorter.set_weight(client := path(row.tenant), max(row.weight, LEAST_WEIGHT))
        if not row.subtree:
            clients[client] = row.tenant
            sorter.add_client(client)
            sorter.activate(client)
            sorter.allocate(client, "all", row.held)
    return [clients[client] for client in sorter.order()]


def _hours(
    spans: QuerySet[Charge] | QuerySet[Standing], group: str, measure: str, names: Sequence[str]
) -> Mapping[str, Resources]:
    return _sums(spans, group, partial(hours, measure), names)


def _sums(rows: QuerySet[Any], group: str, of: Callable[[str], Sum], names: Sequence[str]) -> Mapping[str, Resources]:
    sums = rows.values_list(group).annotate(**{f"sum{number}": of(name) for number, name in enumerate(names)})
    return {key: resources.positive(dict(zip(names, values, strict=True))) for key, *values in sums.order_by()}
