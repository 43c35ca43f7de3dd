"""Writes the ledger. The caller holds the transaction, and has recorded the jobs."""

from scheduler_insight.clusters.models import Poll
from scheduler_insight.jobs.record.polls import Recorded
from scheduler_insight.shares.models import Book
from scheduler_insight.shares.reading import ShareSample

from .charges import record_charges
from .discrepancies import record_discrepancies
from .preemptions import record_preemptions
from .spans import Interval, note_resources, record_standings


def record_ledger(poll: Poll, reading: ShareSample, jobs: Recorded) -> None:
    """What a poll saw holds until the next. After a gap the books are closed at the last poll and opened afresh."""
    cluster, at = poll.cluster, poll.at.timestamp()
    book = Book.objects.filter(cluster=cluster).first() or Book(cluster=cluster, first=at, last=at)
    last = at if book.read is None else book.read
    # A clock that was set back must not charge the same time again.
    at = max(at, last)
    broken = book.read is None or (poll.gap_since is not None and at > last)
    unbroken_since = at if broken or book.unbroken_since is None else book.unbroken_since
    step = Interval(cluster, last, at, broken, unbroken_since)

    record_standings(book, step, reading)
    record_charges(book, step, reading, jobs)
    record_preemptions(book, step, reading, jobs)
    if broken or at > last:
        book.suspicions = record_discrepancies(cluster, poll.at, reading.mismatches, book.suspicions)

    note_resources(book, {partition: terms.capacity for partition, terms in reading.terms.items()})
    book.first, book.last, book.read, book.unbroken_since = min(book.first, at), max(book.last, at), at, unbroken_since
    # A consumable that the cell no longer has was counted while it was there.
    earlier = {name for names in book.resources.values() for name in names} if reading.counts_all else set()
    book.counted, book.complete = [*reading.counted, *sorted(earlier - set(reading.counted))], reading.complete
    book.save()
