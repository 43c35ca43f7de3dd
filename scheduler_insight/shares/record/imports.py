"""Charges for jobs that no poll saw."""

from collections.abc import Iterable

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.record.imports import Imported
from scheduler_insight.shares.entries import CHARGES
from scheduler_insight.shares.models import Book

from .charges import INSTANT, charges_of, lifetime
from .spans import append, note_resources


def record_imported(cluster: Cluster, batch: Imported) -> None:
    """Call it in the transaction that stores the batch."""
    if replaced := {job.key: lifetime(job.detail.app, 0) for job in batch.replaced if not job.rebuilder}:
        first, last = min(start for start, _ in replaced.values()), max(end for _, end in replaced.values())
        CHARGES.rewrite(cluster, first, last, lambda charge: None if charge.job in replaced else charge)
    if charges := [charge for key, app in batch.uncharged for charge in charges_of(key, app)]:
        append(CHARGES, cluster, charges)
        first, last = min(charge.start for charge in charges), max(charge.end or 0 for charge in charges)
        _extend_book(cluster, first, last, {(charge.partition, *charge.used) for charge in charges})
    # These rows are their own charges. The book only learns of their time and their resources.
    if sole := [(record, size) for record, size in batch.sole if size and record.wallclock_s > 0]:
        began = min(one.started or one.submitted or one.at for one, _ in sole).timestamp()
        ends, names = [one.at for one, _ in sole], {name for _, size in sole for name in size}
        _extend_book(cluster, min(began, min(ends).timestamp() - INSTANT), max(ends).timestamp(), [("", *names)])


def _extend_book(cluster: Cluster, first: float, last: float, partitions: Iterable[tuple[str, ...]]) -> None:
    """Each partition is followed by its resources."""
    stored = Book.objects.filter(cluster=cluster).only("first", "last", "resources").first()
    book = stored or Book(cluster=cluster, first=first, last=last)
    book.first, book.last = min(book.first, first), max(book.last, last)
    for partition, *names in partitions:
        note_resources(book, {partition: names})
    book.save()
