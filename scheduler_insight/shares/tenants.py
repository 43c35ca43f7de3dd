"""One queue or user in one partition."""

from collections import defaultdict
from dataclasses import dataclass

from scheduler_insight.clusters.models import Cluster

from .balances import QUEUE
from .spans import Holder, Payer


@dataclass(frozen=True)
class Tenant:
    by: str
    name: str
    partition: str
    # Its own name, and those of all the queues below it.
    members: tuple[str, ...]

    @property
    def subtree(self) -> bool:
        return len(self.members) > 1

    def holds(self, holder: Holder) -> bool:
        return holder == (self.partition, self.by, self.name, self.subtree)

    def pays(self, payer: Payer) -> bool:
        return payer.partition == self.partition and getattr(payer, self.by) in self.members


def tenant_of(cluster: Cluster, by: str, name: str, partition: str) -> Tenant:
    members = [name]
    if by == QUEUE and name:
        children = defaultdict(list)
        for path, parent in cluster.queues.values_list("path", "parent"):
            children[parent].append(path)
        for member in members:
            members.extend(children.pop(member, ()))
    return Tenant(by, name, partition, tuple(members))
