from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from scheduler_insight.domain.snapshot import Application
from scheduler_insight.history import models as history
from scheduler_insight.history.intervals import OPEN
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.record.rows import among, batches, digest_of, insert
from scheduler_insight.ledger.models import Book, Capacity, Standing

Key = tuple[str, str]


class Step(NamedTuple):
    """From the last poll to this one."""

    cluster: Cluster
    last: float
    at: float
    # Whether the time in between is a gap.
    broken: bool
    unbroken_since: float

    @property
    def closing(self) -> float:
        return self.last if self.broken else self.at


def record_spans(model: type[Capacity | Standing], step: Step, rows: Iterable[Mapping[str, Any]]) -> None:
    """Leaves open the spans that are still true, ends the others and starts the new ones."""
    spans: Any = model.objects
    wanted = {digest_of(row): row for row in rows}
    stored = dict(spans.filter(cluster=step.cluster, scale=OPEN).values_list("digest", "pk"))
    kept = set() if step.broken else stored.keys() & wanted.keys()
    for batch in batches(pk for digest, pk in stored.items() if digest not in kept):
        spans.filter(pk__in=batch).update(end=step.closing, digest="")
    opening = {"cluster_id": step.cluster.pk, "start": step.at}
    insert(model, [{**opening, "digest": digest, **row} for digest, row in wanted.items() if digest not in kept])


def key_of(app: Application) -> Key:
    return app.id, app.incarnation


def application_rows(cluster: Cluster, apps: Iterable[Application]) -> dict[Key, int]:
    named = among(history.Application, cluster, "scheduler_id", {app.id for app in apps})
    return {(id_, incarnation): pk for id_, incarnation, pk in named.values_list("scheduler_id", "incarnation", "pk")}


def note_resources(book: Book, names: Mapping[str, Iterable[str]]) -> None:
    for partition, seen in names.items():
        book.resources[partition] = sorted({*book.resources.get(partition, ()), *seen})
