"""A working copy of a Snapshot, on which settings can be changed, holders ended and requests granted."""

from collections.abc import Iterator, Mapping
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple, Self

from msgspec import Struct, field
from msgspec.structs import replace

from . import resources
from .causes import State
from .resources import NOTHING, Resources
from .snapshot import Application, Node, Request, Snapshot

LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Account(NamedTuple):
    """What one limit counts. An empty queue or user stands for all of them."""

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


def request_shape(request: Request) -> tuple[Any, ...]:
    """Requests of one shape can use the same nodes."""
    where = request.partition, request.places, request.barred
    return *request.size.items(), *request.terms.items(), *where, request.master, request.sized


class SimulatedCluster:
    """A scheduler adds what its own limits count, by overriding `charges` and `opening_accounts`."""

    # The attributes that a simulation changes in place, and of which each copy therefore needs its own.
    MUTABLE: tuple[str, ...] = ("pending", "granted", "accounts")

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        live = sorted((app for app in snapshot.applications.values() if app.live), key=arrival)
        self.applications = {app.id: app for app in live}
        self.waiters: dict[str, list[Application]] = {}
        self.arrays: dict[str, list[Application]] = {}
        for app in live:
            if app.requests:
                self.waiters.setdefault(app.queue, []).append(app)
            if app.array:
                self.arrays.setdefault(app.array, []).append(app)
        self.changes = Changes()
        self.nodes = dict(sorted(snapshot.nodes.items()))
        self.pending = {app.id: app.requests for app in live if app.requests}
        self.granted: dict[str, Resources] = {}
        # Results that hold for the life of this copy, and results that hold until its next grant.
        self.memo: dict[Any, Any] = {}
        self.until_next_grant: dict[Any, Any] = {}
        self._holdings: dict[Account, dict[str, Resources]] = {}

    @cached_property
    def accounts(self) -> dict[Account, Resources]:
        return self.opening_accounts()

    def opening_accounts(self) -> dict[Account, Resources]:
        accounts: dict[Account, Resources] = {}
        for app in self.applications.values():
            for account, amount in self.charges(app):
                accounts[account] = resources.add(accounts.get(account, NOTHING), amount)
        return accounts

    def charges(self, app: Application) -> Iterator[tuple[Account, Resources]]:
        """What it counts against, as the snapshot has it."""
        return iter(())

    def shape(self, app: Application) -> tuple[Any, ...]:
        """Waiting applications of one shape meet the same limits and nodes."""
        return app.queue, app.user, *map(request_shape, self.pending[app.id])

    def setting(self, name: str) -> str | None:
        return self.changes.settings.get(name) or self.snapshot.settings.get(name)

    def used(self, account: Account) -> Resources:
        return self.accounts.get(account, NOTHING)

    def named(self, id_: str) -> list[Application]:
        """The live application of that id, or all the live tasks of that array."""
        return [self.applications[id_]] if id_ in self.applications else self.arrays.get(id_, [])

    def standing_for(self, id_: str) -> Application:
        """An array as a whole is represented by one of its tasks, a running one if it has any."""
        return replace(max(self.named(id_), key=lambda app: bool(app.held)), id=id_)

    def holders(self, account: Account) -> Mapping[str, Resources]:
        """Who counted against the account when the snapshot was taken, and with how much."""
        if not self._holdings:
            for app in filter(lambda app: app.live, self.snapshot.applications.values()):
                for charged, amount in self.charges(app):
                    self._holdings.setdefault(charged, {})[app.id] = amount
        return self._holdings.get(account, {})

    def has_started(self, id_: str) -> bool:
        """It has been granted all that it asked for, or the first task of its array."""
        left = self.pending.get(id_)
        return left == () or bool(left and left[0].independent and id_ in self.granted)

    def changed(self, changes: Changes) -> Self:
        cluster = copy(self)
        for name in self.MUTABLE:
            setattr(cluster, name, copy(getattr(self, name)))
        cluster.changes, cluster.memo, cluster.until_next_grant = self.changes.then(changes), {}, {}
        cluster.pending |= changes.requests
        for ended in {app.id: app for id_ in changes.end for app in self.named(id_)}.values():
            cluster.end(ended)
        if changes.restore or changes.drain or changes.move:
            cluster.set_nodes({id_: _altered(node, cluster.changes) for id_, node in self.nodes.items()})
        return cluster

    def newcomer(self, queue: str, user: str, request: Request, state: State = State.WAITING) -> Application:
        """An application that is submitted now."""
        latest = max([self.snapshot.at, *(app.submitted for app in self.applications.values() if app.submitted)])
        id_, submitted = f"(new {len(self.applications)})", latest + timedelta(seconds=1)
        return Application(id=id_, state=state, queue=queue, user=user, submitted=submitted, requests=(request,))

    def joined_by(self, application: Application) -> Self:
        """A copy in which one more application waits, last in its line."""
        cluster, queue = self.changed(Changes()), application.queue
        cluster.applications = {**self.applications, application.id: application}
        cluster.waiters = {**self.waiters, queue: [*self.waiters.get(queue, ()), application]}
        cluster.pending[application.id] = application.requests
        return cluster

    def set_nodes(self, nodes: dict[str, Node]) -> None:
        self.nodes = nodes

    def charge(self, account: Account, amount: Resources, times: int = 1) -> None:
        self.until_next_grant.clear()
        self.accounts[account] = resources.add(self.used(account), amount, times)

    def end(self, app: Application) -> None:
        for account, amount in self.charges(app):
            self.charge(account, amount, -1)
        self.pending.pop(app.id, None)

    def count_off(self, app: Application, request: Request, barred: tuple[str, ...] = ()) -> None:
        """Notes that one of the request's containers or tasks is granted. The rest may not use the `barred` nodes."""
        self.granted[app.id] = resources.add(self.granted.get(app.id, NOTHING), request.size)
        rest = [replace(request, count=request.count - 1, barred=(*request.barred, *barred))] * (request.count > 1)
        at = self.pending[app.id].index(request)
        self.pending[app.id] = (*self.pending[app.id][:at], *rest, *self.pending[app.id][at + 1 :])


def _altered(node: Node, changes: Changes) -> Node:
    up = (node.up or node.id in changes.restore) and node.id not in changes.drain
    return replace(node, up=up, partition=changes.move.get(node.id, node.partition))
