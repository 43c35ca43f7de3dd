"""Charges for jobs that no poll saw."""

from collections.abc import Mapping, Sequence

from scheduler_insight.domain import resources
from scheduler_insight.domain.snapshot import Application, Node
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.record.rows import BATCH
from scheduler_insight.ledger.models import Book, Charge

from .charges import already_charged, lifetime, partition_of
from .spans import application_rows, key_of, note_resources


def charge_ended(cluster: Cluster, apps: Sequence[Application], nodes: Mapping[str, Node] | None = None) -> int:
    """Charges each its `resource_seconds`, spread from its start to its end, and gives how many it charged.

    Call it in the transaction that stores them, after they are stored. One that has a charge already is left alone.
    """
    ended = {key_of(app): app for app in apps if app.ended and resources.positive(app.resource_seconds)}
    rows = application_rows(cluster, ended.values())
    charged = already_charged(rows.values())
    charges, spans = [], []
    for key, app in ended.items():
        if rows[key] not in charged:
            start, end = lifetime(app, 0)
            spans.append((start, end))
            charges.append(
                Charge(
                    cluster=cluster,
                    application_id=rows[key],
                    partition=partition_of(app, nodes or {}),
                    queue=app.queue,
                    user=app.user,
                    project=app.project,
                    start=start,
                    end=end,
                    used=resources.scale(resources.positive(app.resource_seconds), 1 / (end - start)),
                )
            )
    if not charges:
        return 0
    Charge.objects.bulk_create(charges, BATCH)
    first, last = min(start for start, _ in spans), max(end for _, end in spans)
    # Polls write the book under the same lock.
    Cluster.objects.select_for_update().filter(pk=cluster.pk).exists()
    book = Book.objects.filter(cluster=cluster).first() or Book(cluster=cluster, first=first, last=last)
    book.first, book.last = min(book.first, first), max(book.last, last)
    for partition, *names in {(charge.partition, *charge.used) for charge in charges}:
        note_resources(book, {partition: names})
    book.save()
    return len(charges)
