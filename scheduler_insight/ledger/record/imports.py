"""Charges for jobs that no poll saw."""

from collections.abc import Iterable, Mapping

from scheduler_insight.domain import resources
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.record.receipts import Entry
from scheduler_insight.history.record.rows import insert
from scheduler_insight.ledger.models import Book, Charge

from .charges import INSTANT, already_charged, lifetime, past_charge
from .spans import note_resources


def charge_ended(cluster: Cluster, apps: Mapping[int, Application], stored_before: Iterable[int]) -> int:
    """Charges each its `resource_seconds`, spread from its start to its end, and gives how many it charged.

    `apps` go by the keys of their rows. Call it in the transaction that stores them. One that was stored before and
    has a charge already is left alone.
    """
    charged, cluster_id = already_charged(stored_before), cluster.pk
    charges = [
        past_charge(cluster_id, row, app, {}, seconds, lifetime(app, 0))
        for row, app in apps.items()
        if app.ended and row not in charged and (seconds := resources.positive(app.resource_seconds))
    ]
    if not charges:
        return 0
    insert(Charge, charges)
    first, last = min(charge["start"] for charge in charges), max(charge["end"] for charge in charges)
    _extend_book(cluster, first, last, {(charge["partition"], *charge["used"]) for charge in charges})
    return len(charges)


def note_imported(cluster: Cluster, entries: Iterable[Entry]) -> None:
    """For records that are their own charges. The book only learns of their time and their resources."""
    if charged := [(one.receipt, one.size) for one in entries if one.size and one.receipt.wallclock_s > 0]:
        began = min(one.started or one.submitted or one.at for one, _ in charged).timestamp()
        ends = [one.at for one, _ in charged]
        names = {name for _, size in charged for name in size}
        _extend_book(cluster, min(began, min(ends).timestamp() - INSTANT), max(ends).timestamp(), [("", *names)])


def _extend_book(cluster: Cluster, first: float, last: float, partitions: Iterable[tuple[str, ...]]) -> None:
    """Each partition is followed by its resources."""
    # Polls write the book under the same lock.
    Cluster.objects.select_for_update().filter(pk=cluster.pk).exists()
    book = Book.objects.filter(cluster=cluster).first() or Book(cluster=cluster, first=first, last=last)
    book.first, book.last = min(book.first, first), max(book.last, last)
    for partition, *names in partitions:
        note_resources(book, {partition: names})
    book.save()
