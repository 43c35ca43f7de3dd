"""The replies of one poll are not simultaneous, so a mismatch counts only once it has lasted."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.shares.audit import DUST, Mismatch
from scheduler_insight.shares.models import Discrepancy
from scheduler_insight.storage.rows import batches, differs, update

# Polls in a row. The more the two sides move, the likelier it is that they differ by chance.
WITH_SAME_NUMBERS = 3
WITH_SAME_DIFFERENCE = 8
WITH_SAME_SIGN = 40
MAX_APPLICATIONS = 20


class Suspicion(NamedTuple):
    since: float
    left: float
    right: float
    same_numbers: int = 1
    same_difference: int = 1
    same_sign: int = 1

    def then(self, left: float, right: float, at: float) -> "Suspicion":
        if (left > right) != (self.left > self.right):
            return Suspicion(at, left, right)
        steady = abs((left - right) - (self.left - self.right)) < DUST
        still = steady and abs(left - self.left) < DUST
        return Suspicion(
            self.since,
            left,
            right,
            1 + still * self.same_numbers,
            1 + steady * self.same_difference,
            1 + self.same_sign,
        )

    @property
    def lasted(self) -> bool:
        return (
            self.same_numbers >= WITH_SAME_NUMBERS
            or self.same_difference >= WITH_SAME_DIFFERENCE
            or self.same_sign >= WITH_SAME_SIGN
        )


def record_discrepancies(
    cluster: Cluster, at: datetime, mismatches: Sequence[Mismatch], suspected: Mapping[str, Any]
) -> dict[str, Suspicion]:
    """Gives the suspicions for the next poll."""
    standing = {row.key: row for row in cluster.discrepancies.filter(ended_at=None)}
    suspicions, new, changed = {}, [], []
    for key, found in {mismatch.key: mismatch for mismatch in mismatches}.items():
        values = found._asdict() | {"applications": list(found.applications[:MAX_APPLICATIONS])}
        if row := standing.pop(key, None):
            if differs(row, values):
                changed.append({**values, "id": row.pk, "kind": str(found.kind)})
            continue
        suspicion = Suspicion(at.timestamp(), found.left, found.right)
        if key in suspected:
            suspicion = Suspicion(*suspected[key]).then(found.left, found.right, at.timestamp())
        if suspicion.lasted:
            since = datetime.fromtimestamp(suspicion.since, UTC)
            new.append(Discrepancy(cluster=cluster, key=key, started_at=since, **values))
        else:
            suspicions[key] = suspicion
    update(Discrepancy, changed)
    Discrepancy.objects.bulk_create(new)
    for batch in batches(row.pk for row in standing.values()):
        Discrepancy.objects.filter(pk__in=batch).update(ended_at=at)
    return suspicions
