"""A simulated cell. Each pool, such as a host's memory or a quota, is an account of its own."""

from collections.abc import Iterator

from scheduler_insight.domain import resources
from scheduler_insight.domain.cluster import Account, SimulatedCluster
from scheduler_insight.domain.resources import NOTHING, Resources
from scheduler_insight.domain.snapshot import Application, Request, Snapshot

from .instances import Allocation


class SimulatedCell(SimulatedCluster):
    MUTABLE = (*SimulatedCluster.MUTABLE, "allocated")

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        # What the simulation has started.
        self.allocated: list[Allocation] = []

    def charges(self, app: Application) -> Iterator[tuple[Account, Resources]]:
        return ((Account(pool), amount) for pool, amount in app.consumptions.items())

    def opening_accounts(self) -> dict[Account, Resources]:
        accounts = super().opening_accounts()
        for pool, amount in self.snapshot.consumed.items():
            accounts[Account(pool)] = resources.add(amount, accounts.get(Account(pool), NOTHING))
        return accounts

    def start(self, app: Application, request: Request, allocated: Allocation) -> None:
        for pool, amount in allocated.consumptions.items():
            self.charge(Account(pool), amount)
        self.allocated.append(allocated)
        self.count_off(app, request)
