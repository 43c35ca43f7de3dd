"""A working copy of a Snapshot, on which settings can be changed, holders ended and requests granted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from msgspec import Struct, field
from msgspec.structs import replace

from . import resources
from .resources import JOBS, NOTHING, Resources
from .seats import Seated
from .snapshot import Application, Node, Request, Snapshot

HELD, MASTERS, RUNNING = "held", "masters", "running"
ONE_JOB: Resources = {JOBS: 1}
LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Account(NamedTuple):
    """What one limit counts. An empty queue or user stands for all of them. A pool's meter is its key."""

    meter: str
    queue: str = ""
    user: str = ""
    partition: str = ""


class Changes(Struct, frozen=True):
    settings: Mapping[str, str] = field(default_factory=dict)
    end: tuple[str, ...] = ()
    # By application id: what it asks for instead.
    requests: Mapping[str, tuple[Request, ...]] = field(default_factory=dict)
    restore: tuple[str, ...] = ()
    drain: tuple[str, ...] = ()
    # By node id: the partition that it moves to.
    move: Mapping[str, str] = field(default_factory=dict)

    def then(self, later: "Changes") -> "Changes":
        return Changes(
            settings={**self.settings, **later.settings},
            end=(*self.end, *later.end),
            requests={**self.requests, **later.requests},
            restore=(*self.restore, *later.restore),
            drain=(*self.drain, *later.drain),
            move={**self.move, **later.move},
        )


def arrival(application: Application) -> tuple[int, datetime, int, str]:
    """First come, first served, within a priority. Comparing lengths puts id 9999 before id 10000."""
    return -application.priority, application.submitted or LONG_AGO, len(application.id), application.id


class Board:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.applications = {app.id: app for app in sorted(snapshot.applications.values(), key=arrival) if app.live}
        self.waiters: dict[str, list[Application]] = {}
        for app in self.applications.values():
            if app.requests:
                self.waiters.setdefault(app.queue, []).append(app)
        self.arrays: dict[str, list[Application]] = {}
        for app in filter(lambda app: app.array, self.applications.values()):
            self.arrays.setdefault(app.array, []).append(app)
        self.lineages = {path: [queue.path for queue in snapshot.lineage(path)] for path in snapshot.queues}

        self.changes = Changes()
        self.nodes = dict(sorted(snapshot.nodes.items()))
        self.totals = self.seen_totals = self._partition_totals()
        self.free = {node.id: resources.subtract(node.total, node.used) for node in self.nodes.values()}
        self.pending = {app.id: app.requests for app in self.applications.values() if app.requests}
        self.admitted = {app.id for app in self.applications.values() if app.admitted}
        self.activated = {app.id for app in self.applications.values() if app.master}
        self.reserved = {app.id: app.reserved for app in self.applications.values() if app.reserved}
        self.reserved_nodes = {node: app.id for app in self.applications.values() for node in app.reserved_nodes}
        self.granted: dict[str, Resources] = {}
        self.seated: list[Seated] = []
        self.accounts = self._opening_accounts()
        # For what holds for the life of this board, until its next grant, and while the nodes stay the same.
        self.memo: dict[Any, Any] = {}
        self.use_memo: dict[Any, Any] = {}
        self.node_memo: dict[Any, Any] = {}
        self._holdings: dict[Account, dict[str, Resources]] = {}

    def setting(self, name: str) -> str | None:
        return self.changes.settings.get(name) or self.snapshot.settings.get(name)

    def used(self, account: Account) -> Resources:
        return self.accounts.get(account, NOTHING)

    def total(self, partition: str) -> Resources:
        return self.totals.get(partition, NOTHING)

    def lineage(self, path: str) -> list[str]:
        return self.lineages.get(path, [])

    def named(self, id_: str) -> list[Application]:
        """The live application of that id, or all the live tasks of that array."""
        return [self.applications[id_]] if id_ in self.applications else self.arrays.get(id_, [])

    def standing_for(self, id_: str) -> Application:
        """An array as a whole is told by one of its tasks, a running one if it has any."""
        return replace(max(self.named(id_), key=lambda app: bool(app.held)), id=id_)

    def waiting_in(self, queue: str) -> Iterator[Application]:
        return (app for app in self.waiters.get(queue, ()) if self.pending.get(app.id))

    def holders(self, account: Account) -> Mapping[str, Resources]:
        """Who counted against the account when the snapshot was taken, and with how much."""
        if not self._holdings:
            for app in filter(lambda app: app.live, self.snapshot.applications.values()):
                for charged, amount in self._charges(app):
                    self._holdings.setdefault(charged, {})[app.id] = amount
        return self._holdings.get(account, {})

    def changed(self, changes: Changes) -> Self:
        board = copy(self)
        for name in ("free", "pending", "admitted", "activated", "reserved", "reserved_nodes", "granted", "accounts"):
            setattr(board, name, copy(getattr(self, name)))
        board.changes, board.memo, board.use_memo = self.changes.then(changes), {}, {}
        board.seated = list(self.seated)
        board.pending |= changes.requests
        for ended in {app.id: app for id_ in changes.end for app in self.named(id_)}.values():
            board._end(ended)
        if changes.restore or changes.drain or changes.move:
            board.nodes = {id_: self._altered(node, board.changes) for id_, node in self.nodes.items()}
            board.totals, board.node_memo = board._partition_totals(), {}
        return board

    def emptied(self, *, every_node_up: bool) -> Self:
        down = tuple(node.id for node in self.nodes.values() if not (node.up or node.retired)) if every_node_up else ()
        board = self.changed(Changes(restore=down))
        board.free = {node.id: node.total for node in board.nodes.values()}
        board.accounts, board.pending, board.reserved, board.reserved_nodes = {}, {}, {}, {}
        board.admitted, board.activated = set(), set()
        return board

    def joined_by(self, application: Application) -> Self:
        """A new board on which one more application waits, last in its line."""
        board = self.changed(Changes())
        board.applications = {**self.applications, application.id: application}
        board.waiters = {**self.waiters, application.queue: [*self.waiters.get(application.queue, ()), application]}
        board.pending[application.id] = application.requests
        if not application.requests[0].master:
            board.admitted.add(application.id)
            board.activated.add(application.id)
        return board

    def admit(self, app: Application) -> None:
        if app.id not in self.admitted:
            self.admitted.add(app.id)
            self._charge(RUNNING, app, "", ONE_JOB)

    def activate(self, app: Application, request: Request) -> None:
        if request.master and app.id not in self.activated:
            self.activated.add(app.id)
            self._charge(MASTERS, app, request.partition, request.size)

    def grant(self, app: Application, request: Request, node: str, *, reservations_charged: bool) -> None:
        self.admit(app)
        self.activate(app, request)
        self._unreserve(app, charged=reservations_charged)
        self._charge(HELD, app, request.partition, request.size)
        self.free[node] = resources.subtract(self.free[node], request.size)
        self._count_off(app, request, (*request.barred, node) if request.one_per_node else request.barred)

    def seat(self, app: Application, request: Request, seated: Seated) -> None:
        for pool, amount in seated.draws.items():
            self.accounts[Account(pool)] = resources.add(self.used(Account(pool)), amount)
        self.seated.append(seated)
        self.use_memo.clear()
        self._count_off(app, request, request.barred)

    def _count_off(self, app: Application, request: Request, barred: tuple[str, ...]) -> None:
        self.granted[app.id] = resources.add(self.granted.get(app.id, NOTHING), request.size)
        rest = [replace(request, count=request.count - 1, barred=barred)] * (request.count > 1)
        at = self.pending[app.id].index(request)
        self.pending[app.id] = (*self.pending[app.id][:at], *rest, *self.pending[app.id][at + 1 :])

    def keep_master(self, app: Application) -> None:
        """On an emptied board: the one thing that a running application cannot do without."""
        self.admit(app)
        for partition, size in app.master.items():
            self._charge(HELD, app, partition, size)

    def reserve(self, app: Application, request: Request, node: str) -> None:
        self.reserved[app.id] = {request.partition: request.size}
        self.reserved_nodes[node] = app.id
        self._charge(HELD, app, request.partition, request.size)

    def _unreserve(self, app: Application, *, charged: bool) -> None:
        if reserved := self.reserved.pop(app.id, None):
            self.reserved_nodes = {node: owner for node, owner in self.reserved_nodes.items() if owner != app.id}
            for partition, amount in reserved.items() if charged else ():
                self._charge(HELD, app, partition, amount, -1)

    def _end(self, app: Application) -> None:
        for account, amount in self._charges(app):
            self.accounts[account] = resources.subtract(self.used(account), amount)
        for node, amount in (app.placements or {}).items():
            if node in self.free:
                self.free[node] = resources.add(self.free[node], amount)
        self._unreserve(app, charged=False)
        self.pending.pop(app.id, None)
        self.admitted.discard(app.id)
        self.activated.discard(app.id)

    def _accounts_of(self, meter: str, app: Application, partition: str) -> Iterator[Account]:
        for path in self.lineage(app.queue):
            yield Account(meter, path, "", partition)
        yield Account(meter, app.queue, app.user, partition)
        yield Account(meter, "", app.user, partition)

    def _charge(self, meter: str, app: Application, partition: str, amount: Resources, times: int = 1) -> None:
        self.use_memo.clear()
        for account in self._accounts_of(meter, app, partition):
            self.accounts[account] = resources.add(self.used(account), amount, times)

    def _charges(self, app: Application) -> Iterator[tuple[Account, Resources]]:
        for pool, amount in app.draws.items():
            yield Account(pool), amount
        held = dict(app.held)
        for partition, amount in app.reserved.items():
            queue = self.snapshot.queues.get(app.queue)
            if queue and partition in queue.shares and queue.shares[partition].reserved:
                held[partition] = resources.add(held.get(partition, NOTHING), amount)
        for meter, parts in ((HELD, held), (MASTERS, app.master), (RUNNING, {"": ONE_JOB} if app.admitted else {})):
            for partition, amount in parts.items():
                for account in self._accounts_of(meter, app, partition):
                    yield account, amount

    def _opening_accounts(self) -> dict[Account, Resources]:
        """The scheduler's own sums, which also cover applications that the caller may not see."""
        accounts = {Account(pool): amount for pool, amount in self.snapshot.drawn.items()}
        for app in self.applications.values():
            for pool, amount in app.draws.items():
                accounts[Account(pool)] = resources.add(accounts.get(Account(pool), NOTHING), amount)
        for queue in self.snapshot.queues.values():
            for user, shares in {"": queue.shares, **queue.users}.items():
                for partition, share in shares.items():
                    accounts[Account(HELD, queue.path, user, partition)] = share.used
                    accounts[Account(MASTERS, queue.path, user, partition)] = share.masters
        running: defaultdict[Account, int] = defaultdict(int)
        for id_ in self.admitted:
            for account in self._accounts_of(RUNNING, self.applications[id_], ""):
                running[account] += 1
        return accounts | {account: {JOBS: count} for account, count in running.items()}

    def _partition_totals(self) -> dict[str, Resources]:
        totals: dict[str, Resources] = {}
        for node in self.nodes.values():
            if node.up:
                totals[node.partition] = resources.add(totals.get(node.partition, NOTHING), node.total)
        return totals

    @staticmethod
    def _altered(node: Node, changes: Changes) -> Node:
        up = (node.up or node.id in changes.restore) and node.id not in changes.drain
        return replace(node, up=up, partition=changes.move.get(node.id, node.partition))
