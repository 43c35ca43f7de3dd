"""A simulated cluster with what YARN's limits count: containers, masters, admitted applications and reservations."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Self

from scheduler_insight.domain import resources
from scheduler_insight.domain.cluster import Account, Changes, SimulatedCluster
from scheduler_insight.domain.resources import JOBS, NOTHING, Resources
from scheduler_insight.domain.snapshot import Application, Node, Request, Snapshot

HELD, MASTERS, RUNNING = "held", "masters", "running"
ONE_JOB: Resources = {JOBS: 1}


class YarnCluster(SimulatedCluster):
    MUTABLE = (*SimulatedCluster.MUTABLE, "free", "admitted", "activated", "reserved", "reserved_nodes")

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        live = self.applications.values()
        self.lineages = {path: [queue.path for queue in snapshot.lineage(path)] for path in snapshot.queues}
        self.set_nodes(self.nodes)
        self.seen_totals = self.totals
        self.free = {node.id: resources.subtract(node.total, node.used) for node in self.nodes.values()}
        self.admitted = {app.id for app in live if app.admitted}
        self.activated = {app.id for app in live if app.master}
        self.reserved = {app.id: app.reserved for app in live if app.reserved}
        self.reserved_nodes = {node: app.id for app in live for node in app.reserved_nodes}

    def set_nodes(self, nodes: dict[str, Node]) -> None:
        self.nodes = nodes
        # Results that hold while the nodes stay the same.
        self.node_memo: dict[Any, Any] = {}
        self.totals: dict[str, Resources] = {}
        for node in (node for node in nodes.values() if node.up):
            self.totals[node.partition] = resources.add(self.total(node.partition), node.total)

    def shape(self, app: Application) -> tuple[Any, ...]:
        # Its own reservation and its own master count differently for each.
        own = (app.id if app.id in self.reserved else None, *(tuple(size.items()) for size in app.master.values()))
        return super().shape(app), app.id in self.admitted, app.id in self.activated, own

    def total(self, partition: str) -> Resources:
        return self.totals.get(partition, NOTHING)

    def lineage(self, path: str) -> list[str]:
        return self.lineages.get(path, [])

    def waiting_in(self, queue: str) -> Iterator[Application]:
        return (app for app in self.waiters.get(queue, ()) if self.pending.get(app.id))

    def emptied(self, *, every_node_up: bool) -> Self:
        down = tuple(node.id for node in self.nodes.values() if not (node.up or node.retired)) if every_node_up else ()
        cluster = self.changed(Changes(restore=down))
        cluster.free = {node.id: node.total for node in cluster.nodes.values()}
        cluster.accounts, cluster.pending, cluster.reserved, cluster.reserved_nodes = {}, {}, {}, {}
        cluster.admitted, cluster.activated = set(), set()
        return cluster

    def joined_by(self, application: Application) -> Self:
        """Unless it asks for a master, it is taken to be running already."""
        cluster = super().joined_by(application)
        if not application.requests[0].master:
            cluster.admitted.add(application.id)
            cluster.activated.add(application.id)
        return cluster

    def admit(self, app: Application) -> None:
        if app.id not in self.admitted:
            self.admitted.add(app.id)
            self._charge_all(RUNNING, app, "", ONE_JOB)

    def activate(self, app: Application, request: Request) -> None:
        if request.master and app.id not in self.activated:
            self.activated.add(app.id)
            self._charge_all(MASTERS, app, request.partition, request.size)

    def grant(self, app: Application, request: Request, node: str, *, reservations_charged: bool) -> None:
        self.admit(app)
        self.activate(app, request)
        self._unreserve(app, charged=reservations_charged)
        self._charge_all(HELD, app, request.partition, request.size)
        self.free[node] = resources.subtract(self.free[node], request.size)
        self.count_off(app, request, (node,) if request.one_per_node else ())

    def keep_master(self, app: Application) -> None:
        """On an emptied cluster: the one thing that a running application cannot do without."""
        self.admit(app)
        for partition, size in app.master.items():
            self._charge_all(HELD, app, partition, size)

    def reserve(self, app: Application, request: Request, node: str) -> None:
        self.reserved[app.id] = {request.partition: request.size}
        self.reserved_nodes[node] = app.id
        self._charge_all(HELD, app, request.partition, request.size)

    def end(self, app: Application) -> None:
        super().end(app)
        for node, amount in (app.placements or {}).items():
            if node in self.free:
                self.free[node] = resources.add(self.free[node], amount)
        self._unreserve(app, charged=False)
        self.admitted.discard(app.id)
        self.activated.discard(app.id)

    def charges(self, app: Application) -> Iterator[tuple[Account, Resources]]:
        held = dict(app.held)
        for partition, amount in app.reserved.items():
            queue = self.snapshot.queues.get(app.queue)
            if queue and partition in queue.shares and queue.shares[partition].reserved:
                held[partition] = resources.add(held.get(partition, NOTHING), amount)
        for meter, parts in ((HELD, held), (MASTERS, app.master), (RUNNING, {"": ONE_JOB} if app.admitted else {})):
            for partition, amount in parts.items():
                for account in self._accounts_of(meter, app, partition):
                    yield account, amount

    def opening_accounts(self) -> dict[Account, Resources]:
        """The scheduler's own sums, which also cover applications that the caller may not see."""
        accounts: dict[Account, Resources] = {}
        for queue in self.snapshot.queues.values():
            for user, shares in {"": queue.shares, **queue.users}.items():
                for partition, share in shares.items():
                    accounts[Account(HELD, queue.path, user, partition)] = share.used
                    accounts[Account(MASTERS, queue.path, user, partition)] = share.masters
        running: defaultdict[Account, int] = defaultdict(int)
        for app in (app for app in self.applications.values() if app.admitted):
            for account in self._accounts_of(RUNNING, app, ""):
                running[account] += 1
        return accounts | {account: {JOBS: count} for account, count in running.items()}

    def _unreserve(self, app: Application, *, charged: bool) -> None:
        if reserved := self.reserved.pop(app.id, None):
            self.reserved_nodes = {node: owner for node, owner in self.reserved_nodes.items() if owner != app.id}
            for partition, amount in reserved.items() if charged else ():
                self._charge_all(HELD, app, partition, amount, -1)

    def _accounts_of(self, meter: str, app: Application, partition: str) -> Iterator[Account]:
        for path in self.lineage(app.queue):
            yield Account(meter, path, "", partition)
        yield Account(meter, app.queue, app.user, partition)
        yield Account(meter, "", app.user, partition)

    def _charge_all(self, meter: str, app: Application, partition: str, amount: Resources, times: int = 1) -> None:
        for account in self._accounts_of(meter, app, partition):
            self.charge(account, amount, times)
