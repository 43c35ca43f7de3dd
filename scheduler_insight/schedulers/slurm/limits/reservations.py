"""Nodes that are kept for a span of time: by a reservation, or by the scheduler for a job that is ahead."""

from collections.abc import Iterable
from typing import NamedTuple

from scheduler_insight.domain.snapshot import Application

from ..reading.values import CPUS, hosts, tres
from .cluster import Planned, SlurmCluster
from .nodes import Mask

# The Reasons of a job at the head of its partition's line.
AT_THE_HEAD = ("Resources", "Nodes required")


class Reservation(NamedTuple):
    name: str
    starts: float
    ends: float
    nodes: Mask
    flags: str
    # Zero if it has its nodes whole.
    cpus_on_each: float
    open_to: frozenset[str]

    def keeps_out(self, whose: Iterable[str], start: float, end: float) -> bool:
        """Of a job that does not name it."""
        attracted = "MAGNETIC" in self.flags and self.starts <= start and not self.open_to.isdisjoint(whose)
        return self.starts < end and self.ends > start and not attracted


def reservations_of(cluster: SlurmCluster) -> dict[str, Reservation]:
    if "reservations" not in cluster.known:
        listed = cluster.site.of_kind("reservation").items()
        cluster.known["reservations"] = {name: _reservation(cluster, name, shown) for name, shown in listed}
    found: dict[str, Reservation] = cluster.known["reservations"]
    return found


def _reservation(cluster: SlurmCluster, name: str, shown: dict[str, str]) -> Reservation:
    nodes, cpus = cluster.table.mask(hosts(shown.get("Nodes", ""))), tres(shown.get("TRES", "")).get(CPUS, 0)
    in_part = 0 < cpus < cluster.table.total[CPUS][nodes].sum()
    starts, ends = (
        float(text) if (text := shown.get(edge, "")).isdecimal() else 0 for edge in ("StartTime", "EndTime")
    )
    open_to = frozenset(f"{shown.get('Users', '')},{shown.get('Accounts', '')}".split(","))
    return Reservation(name, starts, ends, nodes, shown.get("Flags", ""), cpus / nodes.sum() if in_part else 0, open_to)


def plans_of(cluster: SlurmCluster) -> list[Planned]:
    """In the scheduler's order. Without backfill, the first job that waits for room keeps its whole partition."""
    if cluster.plans is None:
        if cluster.site.backfills:
            booked = (one for one in cluster.snapshot.bookings if one.starts and cluster.pending.get(one.application))
            found = [
                planned(
                    cluster,
                    cluster.applications[one.application],
                    one.starts.timestamp(),
                    cluster.table.mask(hosts(one.title)),
                )
                for one in booked
                if one.starts
            ]
        else:
            heads = (app for app in cluster.applications.values() if app.diagnostics.startswith(AT_THE_HEAD))
            found = [without_backfill(cluster, app) for app in heads if cluster.pending.get(app.id)]
        cluster.plans = sorted(found, key=lambda plan: plan.rank)
    return cluster.plans


def planned(cluster: SlurmCluster, app: Application, start: float, nodes: Mask) -> Planned:
    return Planned(cluster.rank(app), app.id, start, nodes)


def without_backfill(cluster: SlurmCluster, app: Application) -> Planned:
    return planned(cluster, app, 0, cluster.table.of_partition(cluster.request_of(app).partitions[0]))
