"""Whose ending is worth trying, when a simulation has not started the application."""

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.explain.budget import SearchBudget

from ..limits.cluster import YarnCluster
from ..limits.common import YarnPolicy
from ..limits.limit import KeptRoom, Limit
from .nodes import NoRoom, demand
from .obstacles import Stopper

MAX_NODES = 4


class Holders:
    def __init__(self, cluster: YarnCluster, policy: YarnPolicy, budget: SearchBudget) -> None:
        """`cluster` is as it was before any simulation."""
        self._cluster = cluster
        self._policy = policy
        self._budget = budget

    def worth_ending(self, cluster: YarnCluster, app: Application, stopper: Stopper) -> list[str]:
        """Those whose ending helps most come first."""
        if isinstance(stopper, KeptRoom):
            return list(stopper.applications)
        if isinstance(stopper, Limit):
            return self._of_limit(cluster, stopper)
        return self._of_best_nodes(cluster, app, stopper, {app.id, *cluster.changes.end})

    def _of_limit(self, cluster: YarnCluster, limit: Limit) -> list[str]:
        """Its own; then those ahead in line who took what was freed; then other users, on whom a user's limit rests."""

        def largest_first(account: Account) -> list[str]:
            held = {id_: amount.get(limit.short[0], 0) for id_, amount in cluster.holders(account).items()}
            return sorted((id_ for id_ in held if held[id_] > 0), key=lambda id_: (-held[id_], id_))

        queue, user = limit.account.queue, limit.account.user
        moved = (
            (cluster.activated - self._cluster.activated)
            | (cluster.admitted - self._cluster.admitted)
            | cluster.granted.keys()
        )
        ahead = [
            app.id
            for app in map(cluster.applications.__getitem__, sorted(moved))
            if user in ("", app.user) and queue in ("", *cluster.lineage(app.queue))
        ]
        others = largest_first(limit.account._replace(user="")) if queue and user else []
        return [*largest_first(limit.account), *ahead, *others]

    def _of_best_nodes(self, cluster: YarnCluster, waiter: Application, room: NoRoom, spared: set[str]) -> list[str]:
        if room.cause == Cause.OUTRANKED:
            return sorted(
                {cluster.reserved_nodes[node.id] for node in room.eligible if node.id in cluster.reserved_nodes}
            )
        size = demand(self._policy, cluster.pending[waiter.id][0])
        self._budget.spend(len(cluster.applications) + len(room.eligible))
        on_node: dict[str, dict[str, Resources]] = {node.id: {} for node in room.eligible}
        for app in cluster.applications.values():
            for node, amount in (app.placements or {}).items() if app.id not in spared else ():
                if node in on_node:
                    on_node[node][app.id] = amount
        hopeful = [
            node
            for node, held in on_node.items()
            if resources.fits(size, resources.total([cluster.free[node], *held.values()]))
        ]
        hopeful.sort(key=lambda node: -cluster.free[node].get(room.short[0], 0))
        return list(
            dict.fromkeys(
                id_
                for node in hopeful[:MAX_NODES]
                for id_, _ in sorted(on_node[node].items(), key=lambda item: -item[1].get(room.short[0], 0))
            )
        )
