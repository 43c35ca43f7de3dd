"""What keeps one job from starting in one partition."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import JOBS
from scheduler_insight.domain.snapshot import Application

from ..limits import caps
from ..limits.caps import Cap
from ..limits.cluster import Planned, SlurmCluster
from ..limits.nodes import Mask, Room
from ..limits.reservations import Reservation, plans_of, reservations_of
from ..limits.site import SettingName
from ..reading.values import CPUS, NODES, hosts, seconds
from .shortage import Shortage, shortage

INCURABLE = (Cause.NEVER_FITS, Cause.ACCESS_DENIED)
# A job counts as unlimited if it may run for this long.
YEAR_S = 365 * 86400
# Backfill rounds times to a minute.
MARGIN_S = 60


class Kind(StrEnum):
    LIMIT = "limit"
    NOT_ALLOWED = "not allowed"
    NO_SUCH_NODES = "no such nodes"
    HOLD = "hold"
    DEPENDENCY = "dependency"
    START_TIME = "start time"
    OWN_RESERVATION = "own reservation"
    PARTITION_CLOSED = "partition closed"
    NODES_DOWN = "nodes down"
    LICENCE = "licence"
    NO_ROOM = "no room"
    RESERVED = "reserved"
    KEPT = "kept"
    BEHIND = "behind"


@dataclass(frozen=True, eq=False)
class Obstacle:
    kind: Kind
    cause: Cause
    cap: Cap | None = None
    shortage: Shortage | None = None
    # The nodes that are down, or that would serve.
    nodes: Mask | None = None
    reservations: tuple[Reservation, ...] = ()
    plans: tuple[Planned, ...] = ()
    # The setting that does not allow it.
    setting: str = ""


class Chance:
    """One job in one of its partitions."""

    def __init__(self, cluster: SlurmCluster, app: Application, partition: str) -> None:
        self.cluster, self.app, self.partition, self.table = cluster, app, partition, cluster.table
        self.request, self.site, self.now = cluster.request_of(app), cluster.site, cluster.snapshot.at.timestamp()
        self.owner = f"partition.{partition}"
        asked = self.request.time_limit
        self.runtime_s = (seconds(self.site.get(self.owner, "MaxTime")) or math.inf) if asked is None else asked
        self.partition_caps = list(caps.of_partition(self.site, partition, self.request, self.runtime_s))
        layout, per_node = self.request.layout, self.site.get(self.owner, "MaxCPUsPerNode")
        most = next((cap.most for cap in self.partition_caps if cap.setting.attribute == "MaxNodes"), math.inf)
        self.layout = layout._replace(
            max_nodes=max(min(layout.max_nodes, most), layout.min_nodes),
            exclusive=layout.exclusive
            or self.site.whole_nodes
            or self.site.get(self.owner, "OverSubscribe") == "EXCLUSIVE",
            max_cpus_per_node=int(per_node) if per_node.isdecimal() else math.inf,
        )
        self.own_reservation = reservations_of(cluster).get(self.request.term("ReservationName"))
        whose, end = (app.user, self.request.term("Account")), self.now + min(self.runtime_s, YEAR_S)
        others = () if self.own_reservation else reservations_of(cluster).values()
        self.reserved = tuple(one for one in others if one.keeps_out(whose, self.now, end))
        self.place = (partition, self.layout, *map(self.request.term, ("Features", "ExcNodeList", "ReservationName")))

    @cached_property
    def members(self) -> Mask:
        """The nodes of its partition, and of its reservation if that confines it."""
        nodes, own = self.table.of_partition(self.partition), self.own_reservation
        return nodes & own.nodes if own and own.nodes.any() and "FLEX" not in own.flags else nodes

    @cached_property
    def allowed(self) -> Mask:
        nodes = self.members & self.table.with_features(self.request.term("Features"))
        if len(self.layout.required) >= self.layout.max_nodes:
            nodes = nodes & self.table.mask(self.layout.required)
        return nodes & ~self.table.mask(hosts(excluded)) if (excluded := self.request.term("ExcNodeList")) else nodes

    @cached_property
    def caps(self) -> list[Cap]:
        request, cluster = self.request, self.cluster
        found = list(self.partition_caps)
        if (throttle := int(request.term("ArrayTaskThrottle") or 0)) > 0:
            pool = "array", self.app.array
            found.append(Cap(SettingName("", "ArrayTaskThrottle"), JOBS, throttle, 1, cluster.use(pool, JOBS), pool))
        tenant = self.app.user, request.term("Account"), self.partition, request.term("QOS")
        # Nodes that its other jobs use already count once, so only Slurm knows whether such a limit binds.
        doubtful = request.term("Reason") in ("Resources", "Priority")
        of_accounting = caps.of_accounting(cluster, tenant, request, self.runtime_s)
        return found + [cap for cap in of_accounting if cap.never_met or not (doubtful and cap.resource == NODES)]

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """What waiting cannot cure comes first. Of the rest, that which Slurm's Reason names does."""
        reason = self.request.term("Reason")
        named = (
            Kind.LICENCE
            if reason == "Licenses"
            else Kind.RESERVED
            if "Reserv" in reason and "required" not in reason
            else None
        )
        lasting = (*INCURABLE, Cause.LAUNCH_FAILURE, Cause.HELD, Cause.NODE_UNAVAILABLE)
        found = [*self.apart_from_nodes, *self._of_nodes]
        return sorted(
            found, key=lambda one: (lasting.index(one.cause) if one.cause in lasting else 9, one.kind != named)
        )

    @cached_property
    def apart_from_nodes(self) -> list[Obstacle]:
        limits = (Obstacle(Kind.LIMIT, cap.cause, cap) for cap in self.caps if cap.blocks)
        return [*self._refusals(), *self._holds(), *limits, *self._licences()]

    def allocate(self, kept: Mask | None = None) -> Mapping[int, float] | None:
        """Around reservations, and the `kept` nodes."""
        nodes, room = self.unreserved
        return self.table.allocate(self.layout, room, nodes if kept is None else nodes & ~kept)

    def plans_ahead(self, margin_s: float = MARGIN_S) -> tuple[Planned, ...]:
        """Those that it would run into."""
        plans, end = plans_of(self.cluster), self.now + self.runtime_s + margin_s
        ahead = bisect_left(plans, self.cluster.rank(self.app), key=lambda plan: plan.rank)
        return tuple(plan for plan in plans[:ahead] if plan.start < end and plan.job != self.app.id)

    def kept_for_others(self) -> Obstacle | None:
        """For one that nothing else stops."""
        plans, known = self.plans_ahead(), self.cluster.until_next_grant
        if (key := (self.place, self._reserved_names, *(plan.job for plan in plans))) not in known:
            known[key] = None
            if plans and not self.allocate(np.logical_or.reduce([plan.nodes for plan in plans])):
                useful = self.table.usable_cpus(self.layout, self.unreserved[1], self.unreserved[0]) > 0
                in_the_way = tuple(plan for plan in plans if (plan.nodes & useful).any())
                known[key] = Obstacle(Kind.KEPT, Cause.OUTRANKED, nodes=useful, plans=in_the_way)
        found: Obstacle | None = known[key]
        return found

    def _refusals(self) -> Iterator[Obstacle]:
        for what, own in (("Accounts", self.request.term("Account")), ("Qos", self.request.term("QOS"))):
            allowed, denied = (set(self.site.items(self.owner, verb + what)) - {"ALL"} for verb in ("Allow", "Deny"))
            above = self.site.associations("", own, "") if what == "Accounts" else ()
            # Since 23.02, an account passes these on to those below it.
            names = {own, *(owner.removeprefix("account.") for owner in above)}
            if own and (allowed.isdisjoint(names) if allowed else own in denied):
                yield Obstacle(Kind.NOT_ALLOWED, Cause.ACCESS_DENIED, setting=("Allow" if allowed else "Deny") + what)
        if self.site.get(self.owner, "State") in ("DOWN", "INACTIVE"):
            yield Obstacle(Kind.PARTITION_CLOSED, Cause.NODE_UNAVAILABLE)

    def _holds(self) -> Iterator[Obstacle]:
        if hold := self.request.term("Hold"):
            failed = "requeued held" in hold.replace("_", " ") or hold == "JobHoldMaxRequeue"
            yield Obstacle(Kind.HOLD, Cause.LAUNCH_FAILURE if failed else Cause.HELD)
        if self.request.term("Dependency"):
            yield Obstacle(Kind.DEPENDENCY, Cause.HELD)
        if self.own_reservation and self.own_reservation.starts > self.now:
            yield Obstacle(Kind.OWN_RESERVATION, Cause.HELD, reservations=(self.own_reservation,))
        elif self.request.term("StartTime").isdecimal():
            yield Obstacle(Kind.START_TIME, Cause.HELD)

    def _licences(self) -> Iterator[Obstacle]:
        for name, count in self.request.licences.items():
            if total := self.site.get(f"licence.{name}", "Total"):
                setting, pool = SettingName(f"licence.{name}", "Total"), ("licence", "")
                cap = Cap(setting, name, int(total), count, self.cluster.use(pool, name, str(setting)), pool)
                if cap.blocks:
                    yield Obstacle(Kind.LICENCE, Cause.NEVER_FITS if cap.never_met else Cause.NO_NODE_FITS, cap)

    @property
    def _reserved_names(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.reserved)

    @cached_property
    def unreserved(self) -> tuple[Mask, Room]:
        nodes, room = self.allowed & self.cluster.up, self.cluster.room
        for one in self.reserved:
            if one.cpus_on_each:
                room = {**room, CPUS: np.maximum(room[CPUS] - one.nodes * one.cpus_on_each, 0)}
            else:
                nodes = nodes & ~one.nodes
        return nodes, room

    @property
    def _of_nodes(self) -> list[Obstacle]:
        known = self.cluster.until_next_grant
        if (key := ("nodes", self.place, self._reserved_names)) not in known:
            known[key] = list(self._node_obstacles())
        found: list[Obstacle] = known[key]
        return found

    def _node_obstacles(self) -> Iterator[Obstacle]:
        table, layout, serving = self.table, self.layout, self.allowed & self.cluster.up
        if self.allocate():
            return
        if not table.allocate(layout, table.total, self.allowed):
            cap = next((cap for cap in self.partition_caps if cap.setting.attribute == "MaxNodes"), None)
            wider = cap and table.allocate(
                layout._replace(max_nodes=self.request.layout.max_nodes), table.total, self.allowed
            )
            if cap and wider:
                yield Obstacle(Kind.LIMIT, Cause.NEVER_FITS, cap._replace(asked=len(wider)))
            else:
                yield Obstacle(Kind.NO_SUCH_NODES, Cause.NEVER_FITS, shortage=shortage(self, table.total, self.allowed))
            return
        capable = table.usable_cpus(layout, table.total, self.allowed) > 0
        if not table.allocate(layout, table.total, serving):
            yield Obstacle(Kind.NODES_DOWN, Cause.NODE_UNAVAILABLE, nodes=capable & ~self.cluster.up)
            return
        if not (fits := table.allocate(layout, self.cluster.room, serving)):
            short = shortage(self, self.cluster.room, serving)
            unconfined = (self.allowed != self.members).any() and table.allocate(
                layout._replace(required=()), self.cluster.room, self.members & self.cluster.up
            )
            cause = Cause.PLACEMENT if unconfined else Cause.CLUSTER_FULL if short.is_full else Cause.NO_NODE_FITS
            yield Obstacle(Kind.NO_ROOM, cause, shortage=short, nodes=capable & serving)
        in_the_way = tuple(one for one in self.reserved if (one.nodes & capable).any())
        if in_the_way and (fits or not table.allocate(layout, table.total, self.unreserved[0])):
            yield Obstacle(Kind.RESERVED, Cause.OUTRANKED, reservations=in_the_way)


def chances(cluster: SlurmCluster, app: Application) -> list[Chance]:
    return [Chance(cluster, app, partition) for partition in cluster.request_of(app).partitions]


def best_chance(cluster: SlurmCluster, app: Application) -> Chance:
    """A job that names several partitions starts in whichever is first to have room."""

    def distance(chance: Chance) -> tuple[bool, bool, int]:
        causes = [one.cause for one in chance.obstacles]
        return any(cause in INCURABLE for cause in causes), Cause.NODE_UNAVAILABLE in causes, len(causes)

    found = chances(cluster, app)
    return min(found, key=distance) if found[1:] else found[0]
