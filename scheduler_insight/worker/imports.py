"""Loads accounting files. Each batch is one transaction, so an import that is killed can simply be run again."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils import timezone

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.jobs.record.imports import Importer
from scheduler_insight.schedulers.base import Accounting, BadFile, BadRecord
from scheduler_insight.shares.record.imports import record_imported
from scheduler_insight.trends.record.history import counted_later

from .garbage import without_cycle_collection

GZIP_MAGIC = b"\x1f\x8b"
OTHER_PACKINGS = {b"\xfd7zXZ": "xz", b"BZh": "bzip2", b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd"}
# A poll waits for at most one batch.
BATCH = 5000
LONGEST_LINE = 1 << 20
# A file with no record among its first lines is something else.
LINES_TO_RECOGNISE = 100
MAX_LISTED = 20

Reader = Callable[[bytes], AccountingRecord | None]


class NotAccounting(Exception):
    """Its message is one sentence with the cause and the next step."""


@dataclass
class Tally:
    new: int = 0
    known: int = 0
    skipped: int = 0
    # The first few, by line number.
    reasons: dict[int, str] = field(default_factory=dict)
    # Why the file could not be read to its end.
    cut_short: str = ""
    # Why it has to be saved in another way.
    unusable: str = ""

    def skip(self, number: int, reason: str) -> None:
        self.skipped += 1
        if len(self.reasons) < MAX_LISTED:
            self.reasons[number] = reason


def check(cluster: Cluster, path: Path, accounting: Accounting) -> None:
    """Raises `NotAccounting`. A file with only the header is one in which no job has ended yet."""
    tally = Tally()
    with _opened(path) as (_, lines):
        found = list(islice(_records(lines, _reader(cluster, accounting), tally), LINES_TO_RECOGNISE))
    if tally.unusable:
        raise NotAccounting(f"{path} cannot be used, as {tally.unusable}. {accounting.right_file}")
    if any(found):
        return
    if tally.cut_short:
        raise NotAccounting(f"{path} cannot be read: {tally.cut_short}; copy it again.")
    for number, reason in tally.reasons.items():
        raise NotAccounting(
            f"{path} is not an accounting file: line {number} is no record, as {reason}. {accounting.right_file}"
        )


def _reader(cluster: Cluster, accounting: Accounting) -> Reader:
    named = cluster.options.get("time_zone")
    return accounting.reader(ZoneInfo(named) if named else timezone.get_default_timezone())


def load(cluster: Cluster, path: Path, accounting: Accounting, advance: Callable[[int], object]) -> Tally:
    """`advance` is told how many more of the file's bytes have been read."""
    importer, tally, done = Importer(cluster, accounting, catalogue_for(cluster)), Tally(), 0

    # As a function, so that the batch is gone before the search for cycles is back.
    @without_cycle_collection()
    def store_a_batch(records: Iterator[AccountingRecord]) -> bool:
        nonlocal importer
        if not (batch := list(islice(records, BATCH))):
            return False
        with transaction.atomic():
            # A poll takes the same lock, so the two never store one record at once.
            locked = Cluster.objects.select_for_update().get(pk=cluster.pk)
            # After an edit of the catalogue, history may have been read again before this file is through.
            if (catalogue := catalogue_for(locked)).version != importer.catalogue.version:
                importer = Importer(locked, accounting, catalogue)
            with counted_later(locked):
                record_imported(locked, stored := importer.store(locked, batch))
        tally.new, tally.known = tally.new + stored.new_records, tally.known + len(batch) - stored.new_records
        return True

    with _opened(path) as (raw, lines):
        records = filter(None, _records(lines, _reader(cluster, accounting), tally))
        while store_a_batch(records):
            advance(raw.tell() - done)
            done = raw.tell()
    return tally


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[str]]]:
    try:
        if path.exists() and not path.is_file():
            raise NotAccounting(f"{path} is not a plain file; name the accounting files themselves.")
        raw = path.open("rb")
    except OSError as error:
        raise NotAccounting(f"Cannot read {path} ({error.strerror}); check the path.") from error
    with raw:
        start = raw.peek()
        if packing := next((name for magic, name in OTHER_PACKINGS.items() if start.startswith(magic)), None):
            raise NotAccounting(f"{path} is packed with {packing}; unpack it, or pack it with gzip.")
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise NotAccounting(f"{path} is in UTF-16; copy the file as the scheduler wrote it, or save it as UTF-8.")
        unpacked = gzip.GzipFile(fileobj=raw) if start.startswith(GZIP_MAGIC) else raw
        # For any kind of line end. Latin-1 gives back every byte as it was.
        yield raw, io.TextIOWrapper(unpacked, "latin-1")


def _records(lines: IO[str], read: Reader, tally: Tally) -> Iterator[AccountingRecord | None]:
    """None for a line that is skipped."""
    number = 0
    try:
        while line := lines.readline(LONGEST_LINE):
            number += 1
            try:
                if len(line) == LONGEST_LINE:
                    raise BadRecord(f"it is longer than {LONGEST_LINE >> 20} MB")
                if record := read(line.encode("latin-1")):
                    yield record
            except BadRecord as error:
                tally.skip(number, str(error))
                tally.unusable = tally.unusable or str(error) * isinstance(error, BadFile)
                yield None
                while len(line) == LONGEST_LINE and not line.endswith("\n"):
                    line = lines.readline(LONGEST_LINE)
        yield from filter(None, [read(b"")])
    except (EOFError, OSError, zlib.error) as error:
        tally.cut_short = f"it breaks off after line {number:,} ({error})"
