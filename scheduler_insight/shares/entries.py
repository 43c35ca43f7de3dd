"""What the ledger writes down. These are stored, so a new field goes last and needs a default.

A span is a time in which something stayed the same, in seconds since 1970. None covers a gap. One without an end lasts
to the last poll and is kept in the cluster's book; it moves to its series when it ends.
"""

from datetime import datetime

import msgspec
from msgspec import Struct

from scheduler_insight.clusters.models import Name
from scheduler_insight.clusters.series import Series
from scheduler_insight.domain.resources import Resources
from scheduler_insight.storage.intervals import moment


def subject_of(*parts: str | bool) -> str:
    return msgspec.json.encode(parts).decode()


class Capacity(Struct, array_like=True, gc=False):
    start: float
    end: float | None
    partition: str
    total: Resources

    @property
    def subject(self) -> str:
        return subject_of(self.partition)


class Standing(Struct, array_like=True, gc=False):
    """A `balances.Balance`."""

    # Counts a cluster's standings in the order that they began.
    number: int
    start: float
    end: float | None
    partition: str
    by: str
    tenant: str
    subtree: bool
    parent: str
    weight: float
    held: Resources
    asked: Resources
    entitled: Resources
    guaranteed: Resources
    borrowed: Resources
    denied: Resources
    taken: Resources
    dominant_resource: str
    dominant_share: float
    entitled_share: float
    weighted_share: float | None
    published_share: float | None

    @property
    def subject(self) -> str:
        return subject_of(self.partition, self.by, self.tenant, self.subtree)


class Charge(Struct, array_like=True, gc=False):
    """One job in one partition."""

    # The job's key. 0 where retention has summed up the charges of jobs that it deleted.
    job: int
    start: float
    end: float | None
    partition: str
    queue: str
    user: str
    project: str
    held: Resources
    asked: Resources
    # The mean amount that is charged: what is held, unless the scheduler's own totals say otherwise.
    used: Resources

    @property
    def subject(self) -> str:
        return subject_of(self.partition, self.queue, self.user, self.project)


class OpenCharges(Struct, array_like=True, gc=False):
    """Those of one live job."""

    id: str
    incarnation: str
    # The job's resource-seconds that were charged before these began.
    settled: Resources
    spans: list[Charge]


class OpenStandings(Struct):
    capacities: list[Capacity] = []
    standings: list[Standing] = []


class Party(Struct, frozen=True, array_like=True, gc=False):
    """A job that lost or gained by a preemption."""

    id: str
    name: str
    user: str
    queue: str


class Preemption(Struct, frozen=True, array_like=True, gc=False):
    number: int
    start: float
    victim: Party
    project: str
    containers: int
    released: Resources
    lost_seconds: Resources
    lost_basis: str
    beneficiaries: list[Party]
    beneficiary_basis: str

    @property
    def end(self) -> None:
        return None

    @property
    def at(self) -> datetime:
        return moment(self.start)


CAPACITIES = Series(Name.Of.CAPACITIES, Capacity)
STANDINGS = Series(Name.Of.STANDINGS, Standing, summed=("asked", "borrowed", "denied"))
CHARGES = Series(Name.Of.CHARGES, Charge, summed=("used",))
# A cluster's are all under the empty subject.
PREEMPTIONS = Series(Name.Of.PREEMPTIONS, Preemption)
