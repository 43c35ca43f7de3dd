"""Each time that a tenant had less than its entitlement, and who held the excess meanwhile."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from scheduler_insight.storage.intervals import moment

from .periods import Period
from .spans import HOUR, standings
from .tenants import Tenant
from .wording import OTHER_USERS

# Since, until, tenant and amount.
Excess = tuple[float, float, str, float]


@dataclass
class Denial:
    start: datetime
    end: datetime
    hours: float = 0
    # The resource-hours that each borrower held of it.
    held_by: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def holders(self) -> list[tuple[str, float]]:
        return sorted(self.held_by.items(), key=lambda item: (-item[1], item[0]))

    @property
    def unclaimed_hours(self) -> float:
        """Denied by a limit, or while the room lay idle."""
        return max(round(self.hours - sum(self.held_by.values()), 9), 0)


def denials(period: Period, tenant: Tenant, resource: str, excesses: list[Excess] | None = None) -> list[Denial]:
    """Oldest first. What was taken is divided among the borrowers by how far each was above its entitlement."""
    own = standings(period, tenant.holds)
    spans = sorted((a, b, s.denied[resource], s.taken.get(resource, 0)) for a, b, s in own if resource in s.denied)
    if excesses is None and any(taken for *_, taken in spans):
        excesses = excesses_of(period, tenant.by, tenant.partition, resource)
    coming = [excess for excess in excesses or () if excess[2] not in tenant.members]
    current: list[Excess] = []
    found: list[Denial] = []
    for since, until, denied, taken in (span for span in spans if span[1] > span[0]):
        if not found or found[-1].end != moment(since):
            found.append(Denial(moment(since), moment(until)))
        found[-1].end = moment(until)
        found[-1].hours += denied * (until - since) / HOUR
        while coming and coming[-1][0] < until:
            current.append(coming.pop())
        current = [excess for excess in current if excess[1] > since]
        if taken:
            _blame(found[-1], taken, [(max(a, since), min(b, until), name, size) for a, b, name, size in current])
    for denial in found:
        for name in [name for name in denial.held_by if not period.shows(tenant.by, name)]:
            held = denial.held_by.pop(name)
            denial.held_by[OTHER_USERS] += held
    return found


def together(period: Period, parts: Iterable[Denial]) -> Denial:
    whole = Denial(period.start, period.end)
    for part in parts:
        whole.hours += part.hours
        for name, held in part.held_by.items():
            whole.held_by[name] += held
    return whole


def excesses_of(period: Period, by: str, partition: str, resource: str) -> list[Excess]:
    """Of all tenants, the latest first."""
    spans = standings(period, lambda of: (of.partition, of.by, of.subtree) == (partition, by, False))
    return sorted(((a, b, s.tenant, s.borrowed[resource]) for a, b, s in spans if resource in s.borrowed), reverse=True)


def _blame(denial: Denial, taken: float, excesses: list[Excess]) -> None:
    edges = sorted({edge for since, until, *_ in excesses for edge in (since, until)})
    for start, end in pairwise(edges):
        borrowers = {name: size for since, until, name, size in excesses if since <= start and end <= until}
        total = sum(borrowers.values())
        for name, size in borrowers.items():
            denial.held_by[name] += min(taken, total) * size / total * (end - start) / HOUR
