"""A working copy of a Slurm cluster: the room on its nodes, and the use of its limits."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from scheduler_insight.domain import resources
from scheduler_insight.domain.cluster import Changes, SimulatedCluster
from scheduler_insight.domain.resources import JOBS, Resources
from scheduler_insight.domain.snapshot import Application, Node, Snapshot

from ..reading.limits import use_key
from ..reading.values import CPUS, NODES
from .nodes import Mask, NodeTable, Room
from .request import JobRequest
from .site import Site, parts_of

# Whose jobs a limit counts: its owner, such as `qos.normal`, and the user or account if it counts each apart.
Pool = tuple[str, str]
Tenant = tuple[str, str, str, str]
Rank = tuple[float, float, float, int, str, int, str]
MINUTES = " minutes"


class Planned(NamedTuple):
    """Nodes that are kept for a waiting job from a time on. A job behind it may use them only if it ends by then."""

    rank: Rank
    job: str
    start: float
    nodes: Mask


class SlurmCluster(SimulatedCluster):
    MUTABLE = (*SimulatedCluster.MUTABLE, "moved")

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.site = self._as_seen = Site(snapshot.settings)
        self.table = NodeTable(self.nodes, counts_memory=self.site.counts_memory)
        self.room: Room = self.table.free
        self.up = self.table.up
        self.running = [app for app in self.applications.values() if app.held]
        # By how much a simulation has changed each pool's use.
        self.moved: dict[Pool, Resources] = {}
        # See `reservations.plans_of`.
        self.plans: list[Planned] | None = None
        # What a simulation has started: when each ends, and what it holds by node.
        self.started: tuple[tuple[float, Mapping[int, Resources]], ...] = ()
        # These hold for every copy.
        self.known: dict[Any, Any] = {}
        self._members: defaultdict[Pool, list[list[Application]]] = defaultdict(list)
        by_tenant: defaultdict[Tenant, list[Application]] = defaultdict(list)
        for app in self.running:
            by_tenant[app.user, app.project, app.queue, str(app.facts.get("qos", ""))].append(app)
            if app.array:
                self._members["array", app.array].append([app])
        for tenant, apps in by_tenant.items():
            for pool in self.pools_of(tenant):
                self._members[pool].append(apps)

    def changed(self, changes: Changes) -> Self:
        resumed = tuple(parts_of(name).name for name in changes.settings if name.startswith("node."))
        cluster = super().changed(changes.then(Changes(restore=resumed)) if resumed else changes)
        cluster.site = self.site.showing(changes.settings)
        return cluster

    def set_nodes(self, nodes: dict[str, Node]) -> None:
        self.nodes, self.up = nodes, np.array([node.up for node in nodes.values()], dtype=bool)

    def shape(self, app: Application) -> tuple[Any, ...]:
        terms = self.pending[app.id][0].terms
        own = app.array if "ArrayTaskThrottle" in terms else app.id if "Hold" in terms or "Dependency" in terms else ""
        return app.user, own, id(self.request_of(app))

    def request_of(self, app: Application) -> JobRequest:
        """Equal terms give the very same object."""
        terms = self.pending[app.id][0].terms
        if (found := self.known.get(id(terms))) is None:
            if (key := tuple(terms.items())) not in self.known:
                self.known[key] = JobRequest.of(terms)
            # The terms are kept, so that their id is not used again.
            found = self.known[id(terms)] = terms, self.known[key]
        request: JobRequest = found[1]
        return request

    def rank(self, app: Application) -> Rank:
        """The scheduler tries jobs in this order."""
        request = self.request_of(app)
        if (tier := self.memo.get(key := ("tier", request.term("Partition")))) is None:
            tiers = (self.site.get(f"partition.{name}", "PriorityTier") for name in request.partitions)
            tier = self.memo[key] = max(int(one or 1) for one in tiers)
        submitted = app.submitted.timestamp() if app.submitted else 0
        # The tasks of an array stand where its number does.
        number, _, task = app.id.partition("_")
        return (
            -tier,
            -float(request.term("Priority") or app.precedence),
            submitted,
            len(number),
            number,
            len(task),
            task,
        )

    def pools_of(self, tenant: Tenant) -> Iterator[Pool]:
        user, account, partition, qos = tenant
        for owner in self._as_seen.qos_of(partition, qos):
            yield from ((owner, ""), (f"{owner} user", user), (f"{owner} account", account))
        yield from ((owner, "") for owner in self._as_seen.associations(user, account, partition))
        yield "licence", ""

    def counted(self, app: Application) -> Resources:
        """What a running job counts against limits."""
        if (key := ("counted", app.id)) not in self.known:
            held = app.held[""]
            left_s = max((app.due - self.snapshot.at).total_seconds(), 0) if app.due else 0
            named = {f"license/{name}": held[name] for name in self.snapshot.cluster_wide if name in held}
            amounts = {**held, **named, NODES: len(app.placements or ()), "billing": held.get(CPUS, 0)}
            self.known[key] = _with_minutes(amounts, left_s)
        found: Resources = self.known[key]
        return found

    def holders_in(self, pool: Pool, resource: str) -> Mapping[str, Resources]:
        """The running jobs that count against it. A limit on a type of GPU is held by all that have a GPU."""
        if (key := ("holders", pool, resource)) not in self.known:
            name = "gpus" if resource.startswith("gres/gpu:") else resource
            apps = (app for group in self._members.get(pool, ()) for app in group)
            self.known[key] = {app.id: app.held[""] for app in apps if name == JOBS or self.counted(app).get(name)}
        found: Mapping[str, Resources] = self.known[key]
        return found

    def use(self, pool: Pool, resource: str, setting: str = "") -> float:
        """Slurm's own count where it gives one, since it also sees hidden jobs and past use."""
        if reported := self.snapshot.consumed.get(use_key(setting, pool[1])):
            seen = reported["used"]
        elif (key := ("use", pool, resource)) in self.known:
            seen = self.known[key]
        else:
            apps = (app for group in self._members.get(pool, ()) for app in group)
            seen = self.known[key] = sum(1 if resource == JOBS else self.counted(app).get(resource, 0) for app in apps)
        return max(seen + self.moved.get(pool, {}).get(resource, 0), 0)

    def holders_on(self, nodes: Mask, resource: str) -> Mapping[str, Resources]:
        if (key := ("on", nodes.tobytes(), resource)) not in self.known:
            name = "gpus" if resource.startswith("gres/gpu:") else resource.partition(":")[0]
            apps = (app for place in np.flatnonzero(nodes) for app in self.on_node.get(self.table.names[place], ()))
            self.known[key] = {app.id: app.held[""] for app in apps if app.held[""].get(name)}
        found: Mapping[str, Resources] = self.known[key]
        return found

    @property
    def on_node(self) -> Mapping[str, list[Application]]:
        if "on node" not in self.known:
            self.known["on node"] = defaultdict(list)
            for app in self.running:
                for name in app.placements or ():
                    self.known["on node"][name].append(app)
        found: Mapping[str, list[Application]] = self.known["on node"]
        return found

    def end(self, app: Application) -> None:
        super().end(app)
        if app.held:
            places = ((self.table.place.get(name), amount) for name, amount in (app.placements or {}).items())
            self.room = self.table.with_more(self.room, ((at, amount) for at, amount in places if at is not None))
            self._move(app, (app.user, app.project, app.queue, str(app.facts.get("qos", ""))), self.counted(app), -1)

    def start(self, app: Application, partition: str, taken: Mapping[int, Resources], runtime_s: float) -> None:
        request = self.request_of(app)
        self.room = self.table.with_more(self.room, taken.items(), -1)
        amounts = {**request.tres, **request.licences, **resources.total(taken.values()), NODES: len(taken)}
        tenant = app.user, request.term("Account"), partition, request.term("QOS")
        self._move(app, tenant, _with_minutes(amounts, runtime_s if math.isfinite(runtime_s) else 0), 1)
        self.started = (*self.started, (self.snapshot.at.timestamp() + runtime_s, taken))
        self.count_off(app, self.pending[app.id][0])

    def _move(self, app: Application, tenant: Tenant, amounts: Resources, sign: int) -> None:
        for pool in (*self.pools_of(tenant), ("array", app.array)):
            self.moved[pool] = resources.add(self.moved.get(pool, {}), amounts, sign)
        self.until_next_grant.clear()


def _with_minutes(amounts: Resources, left_s: float) -> Resources:
    return {**amounts, JOBS: 1, **{name + MINUTES: amount * left_s / 60 for name, amount in amounts.items()}}
