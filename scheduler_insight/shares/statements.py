"""What tenants used, borrowed and were denied in a period, and where they stood at its end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from scheduler_insight.clusters.series import Sums
from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.drf import Sorter
from scheduler_insight.drf.entitlements import MIN_WEIGHT

from .balances import USER
from .entries import Standing
from .imported import imported_hours
from .models import Book
from .periods import Period
from .spans import Holder, capacity_at_end, charged_hours, standing_hours, standings_at_end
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
    leading, names = book.cluster.scheduler.terms.leading_resource, book.resources.get(partition, ())
    return sorted(names, key=lambda name: (name not in book.counted, name != leading, name != MEMORY, name))


def waited_hours(period: Period, partition: str, resource: str) -> float:
    """What was asked for and not yet granted, whether or not anybody was entitled to it."""
    sums = standing_hours(period, lambda of: (of.partition, of.by, of.subtree) == (partition, USER, False), "partition")
    return sums.get(partition, {}).get("asked", {}).get(resource, 0)


def statement(period: Period, by: str, partition: str) -> list[Line]:
    """A line for each tenant with jobs of its own, the largest user first."""

    def is_listed(holder: Holder) -> bool:
        return (holder.partition, holder.by) == (partition, by)

    names = resources_of(period.book, partition)
    used = charged_hours(period, lambda payer: payer.partition == partition, by)
    for tenant, more in imported_hours(period, partition, by).items():
        used[tenant] = resources.add(used.get(tenant, {}), more)
    sums = standing_hours(period, lambda holder: is_listed(holder) and not holder.subtree, "tenant")
    last = standings_at_end(period, is_listed)
    standings = {row.tenant: row for row in last if not row.subtree}
    places = {tenant: place for place, tenant in enumerate(drf_order(last, capacity_at_end(period, partition)), 1)}
    lines = [
        Line(by, t, partition, *_figures(names, used.get(t, {}), sums.get(t, {})), standings.get(t), places.get(t))
        for t in used.keys() | sums.keys()
    ]
    lines = [line for line in lines if line.active and period.shows(by, line.tenant)]
    return sorted(lines, key=lambda line: ([-line.used_hours.get(name, 0) for name in names], line.tenant))


def line_of(period: Period, tenant: Tenant) -> Line:
    partition = tenant.partition
    parts = (
        charged_hours(period, tenant.pays, "partition"),
        imported_hours(period, partition, tenant.by, tenant.members),
    )
    used = resources.total(hours for part in parts for hours in part.values())
    sums = standing_hours(period, tenant.holds, "partition").get(partition, {})
    last = standings_at_end(period, lambda holder: (holder.partition, holder.by) == (partition, tenant.by))
    standing = next((row for row in last if (row.tenant, row.subtree) == (tenant.name, tenant.subtree)), None)
    order = drf_order(last, capacity_at_end(period, partition)) if standing and not tenant.subtree else []
    figures = _figures(resources_of(period.book, partition), used, sums)
    return Line(tenant.by, tenant.name, partition, *figures, standing, order.index(tenant.name) + 1 if order else None)


def _figures(names: Sequence[str], used: Resources, sums: Sums) -> tuple[Resources, Resources, Resources]:
    """Used, borrowed and denied."""
    used, borrowed, denied = (
        resources.positive(resources.only(hours, names))
        for hours in (used, sums.get("borrowed", {}), sums.get("denied", {}))
    )
    return used, borrowed, denied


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
        sorter.set_weight(client := path(row.tenant), max(row.weight, MIN_WEIGHT))
        if not row.subtree:
            clients[client] = row.tenant
            sorter.add_client(client)
            sorter.activate(client)
            sorter.allocate(client, "all", row.held)
    return [clients[client] for client in sorter.order()]
