"""A bounded set of applications, some stored whole and some imported, to be counted, folded and sorted as one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count, DateTimeField, F, Func, Max, Q, QuerySet, Sum, Value

from .imported import FIRST_KEY, jobs_in, rows_of
from .models import Application, Cluster, Receipt


class FromEpoch(Func):
    output_field = DateTimeField()
    function = "to_timestamp"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        """Spelt as Django spells a time, which has no fraction on a whole second."""
        spelt = "strftime('%%%%Y-%%%%m-%%%%d %%%%H:%%%%M:%%%%f000', %(expressions)s, 'unixepoch')"
        template = f"replace({spelt}, '.000000', '')"
        return self.as_sql(compiler, connection, template=template, **context)


# What a list can be sorted by: the column of a stored application, and that of an imported one.
ORDERS: dict[str, tuple[Any, Any]] = {
    "name": (F("name"), F("name")),
    "user": (F("user"), F("user__text")),
    "queue": (F("queue"), F("queue__text")),
    "cause": (F("told_cause"), F("ruling__cause")),
    "memory": (F("told_memory"), Value(0.0)),
    "since": (F("told_since"), FromEpoch("at")),
}


@dataclass(frozen=True)
class Listed:
    cluster: Cluster
    # With the names that `told.with_told` gives.
    stored: QuerySet[Application]
    imported: QuerySet[Receipt]

    @classmethod
    def of(cls, cluster: Cluster, stored: QuerySet[Application], keys: Iterable[int] = ()) -> "Listed":
        """Of the keys, only those of imported jobs count."""
        return cls(cluster, stored, rows_of(keys))

    def one_row_per_array(self) -> "Listed":
        """Each array is shown by the task that was seen last, which is the waiting one while there is one."""
        stored_arrays = self.stored.exclude(array="").values("array")
        imported = _last_of_each_array(self.imported).filter(Q(array="") | ~Q(array__in=stored_arrays))
        return replace(self, stored=_last_of_each_array(self.stored), imported=imported)

    def task_counts(self, shown: Iterable[Application]) -> dict[str, list[tuple[str, int]]]:
        """For each array that is shown: how many of its tasks are in each state."""
        tasks = ~Q(array="") & Q(array__in={row.array for row in shown if row.array})
        counts: dict[str, Counter[str]] = {}
        for array, state, count in (
            *self.stored.filter(tasks).values_list("array", F("told_state")).annotate(count=Sum("task_count")),
            *self.imported.filter(tasks).values_list("array", "ruling__state").annotate(Count("pk")),
        ):
            counts.setdefault(array, Counter())[state] += count
        return {array: sorted(states.items(), key=lambda item: (-item[1], item[0])) for array, states in counts.items()}

    def tally(self) -> dict[tuple[str, str], int]:
        """By state and cause."""
        counts: Counter[tuple[str, str]] = Counter()
        for state, cause, count in (
            *self.stored.values_list(F("told_state"), F("told_cause")).annotate(count=Count("pk")),
            *self.imported.values_list("ruling__state", "ruling__cause").annotate(Count("pk")),
        ):
            counts[state, cause] += count
        return dict(counts)

    def sorted_by(self, sort: str) -> "Sorted":
        """One of `ORDERS`, with a minus for the largest first."""
        return Sorted(self, sort)


@dataclass(frozen=True)
class Sorted:
    """Only the rows of a slice are read."""

    listed: Listed
    sort: str

    def count(self) -> int:
        return self.listed.stored.count() + self.listed.imported.count()

    def __getitem__(self, part: slice) -> list[Application]:
        of_stored, of_imported = ORDERS[self.sort.removeprefix("-")]
        stored = self.listed.stored.annotate(by=of_stored, number=F("pk")).values_list("by", "number")
        imported = self.listed.imported.annotate(by=of_imported, number=F("pk") + FIRST_KEY).values_list("by", "number")
        order = ("-by", "-number") if self.sort.startswith("-") else ("by", "number")
        places = stored.union(imported, all=True).order_by(*order)[part]
        return applications(self.listed.cluster, [key for _, key in places])


def applications(cluster: Cluster, keys: Sequence[int]) -> list[Application]:
    """In the order of the keys, and without their diagnostics."""
    found = Application.objects.defer("diagnostics").in_bulk([key for key in keys if key < FIRST_KEY])
    found |= {job.key: job.application() for job in jobs_in(cluster, rows_of(keys))}
    return [found[key] for key in keys if key in found]


def _last_of_each_array(rows: QuerySet[Any]) -> QuerySet[Any]:
    newest = rows.exclude(array="").values("array").annotate(last=Max("pk")).values("last")
    return rows.filter(Q(array="") | Q(pk__in=newest))
