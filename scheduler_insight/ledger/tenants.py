"""One queue or user in one partition."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from scheduler_insight.history.models import Cluster, Receipt

from .balances import QUEUE
from .imported import imported_during
from .models import Charge, Standing
from .periods import Period
from .spans import during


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

    def standings(self, period: Period) -> QuerySet[Standing]:
        return during(Standing, period, partition=self.partition, by=self.by, tenant=self.name, subtree=self.subtree)

    def charges(self, period: Period) -> QuerySet[Charge]:
        return during(Charge, period, partition=self.partition, **{f"{self.by}__in": self.members})

    def imported(self, period: Period) -> QuerySet[Receipt]:
        return imported_during(period, self.partition, Q(**{f"{self.by}__in": self.members}))


def tenant_of(cluster: Cluster, by: str, name: str, partition: str) -> Tenant:
    members = [name]
    if by == QUEUE and name:
        children = defaultdict(list)
        for path, parent in cluster.queues.values_list("path", "parent"):
            children[parent].append(path)
        for member in members:
            members.extend(children.pop(member, ()))
    return Tenant(by, name, partition, tuple(members))
