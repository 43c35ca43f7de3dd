import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from scheduler_insight.domain.snapshot import Application
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.record.rows import BATCH, batches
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


def digest_of(values: Any) -> str:
    return hashlib.blake2b(msgspec.json.encode(values, order="sorted"), digest_size=8).hexdigest()


def record_spans(model: type[Capacity | Standing], step: Step, rows: Iterable[Mapping[str, Any]]) -> None:
    """Leaves open the spans that are still true, ends the others and starts the new ones."""
    spans: Any = model.objects
    wanted = {digest_of(row): row for row in rows}
    stored = dict(spans.filter(cluster=step.cluster, end=None).values_list("digest", "pk"))
    kept = set() if step.broken else stored.keys() & wanted.keys()
    for batch in batches(pk for digest, pk in stored.items() if digest not in kept):
        spans.filter(pk__in=batch).update(end=step.closing, digest="")
    new = (model(cluster=step.cluster, start=step.at, digest=d, **row) for d, row in wanted.items() if d not in kept)
    spans.bulk_create(new, BATCH)


def key_of(app: Application) -> Key:
    return app.id, app.incarnation


def application_rows(cluster: Cluster, apps: Iterable[Application]) -> dict[Key, int]:
    found: dict[Key, int] = {}
    for batch in batches({app.id for app in apps}):
        rows = cluster.applications.filter(scheduler_id__in=batch).values_list("scheduler_id", "incarnation", "pk")
        found |= {(id_, incarnation): pk for id_, incarnation, pk in rows}
    return found


def note_resources(book: Book, names: Mapping[str, Iterable[str]]) -> None:
    for partition, seen in names.items():
        book.resources[partition] = sorted({*book.resources.get(partition, ()), *seen})
