"""Follows the accounting file from poll to poll, across rotation, trimming and half-written lines."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct
from msgspec import field as struct_field

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.schedulers.base import BadRecord
from scheduler_insight.sources.base import ErrorKind, Piece, Source, SourceError

from .accounting import Reader

# The second is Open Cluster Scheduler's. A cell that has changed its format has both, and writes to one.
COLONS, JSON_LINES = "accounting", "accounting.jsonl"
ROTATED = (".0", ".0.gz", ".1", ".1.gz")
HEAD_BYTES = 1 << 16
# About 10,000 records. A poll that is further behind catches up over the next ones.
MAX_BYTES = 4 << 20
FIRST_BYTES = 1 << 20
# Enough to halve 16 GB down to one read.
MAX_PROBES = 12
# The head of the file that is not written, and all that the other can need.
CALLS = 1 + 5 + len(ROTATED) + MAX_PROBES


class FilePlace(Struct, omit_defaults=True):
    """A file is known by its first record: after a rotation the new one may already be the longer."""

    head: str = ""
    offset: int = 0
    begun: bool = False
    undated: dict[str, int] = struct_field(default_factory=dict)
    last: datetime | None = None
    skipped: int = 0
    last_skipped: str = ""
    # The key of the last record with an end time, and where its line ends. It is found again in a trimmed file.
    anchor: str = ""
    anchor_end: int = 0


class Place(FilePlace):
    """In the file with colons, and in the one with JSON lines."""

    json_lines: FilePlace = struct_field(default_factory=FilePlace)


@dataclass
class Followed:
    place: Place
    records: list[AccountingRecord] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Whether more is written than was read.
    behind: bool = False
    # Whether the records were all written since the poll before.
    continued: bool = False


def follow(source: Source, place: Place) -> Followed:
    result, absent = Followed(place, continued=place.begun), list[SourceError]()
    for name, in_file in ((COLONS, place), (JSON_LINES, place.json_lines)):
        try:
            absent += filter(None, [_advance(source, name, in_file, result)])
        except SourceError as error:
            result.behind |= error.trouble in (ErrorKind.TOO_SLOW, ErrorKind.UNREACHABLE)
            result.notices.append(
                f"{error} Until it can be read, the outcome of jobs is not known; check --accounting."
            )
            if result.behind:
                break
        if in_file.skipped:
            skipped = wording.counted(in_file.skipped, "line")
            result.notices.append(f"Skipped {skipped} of the accounting file; the last was {in_file.last_skipped}.")
    if len(absent) > 1:
        result.notices.append(f"{absent[0]} It appears when a job ends; if one has, name the file with --accounting.")
    return result


def _advance(source: Source, name: str, place: FilePlace, result: Followed) -> SourceError | None:
    """Gives the error that says so, if there is no such file."""
    head, size, absent = "", 0, None
    try:
        head, size = _head(source, name)
    except SourceError as error:
        if error.trouble != ErrorKind.NOT_FOUND:
            raise
        absent = error
    if place.head and (head != place.head or size < place.offset):
        rotated = (name + suffix for suffix in ROTATED if head != place.head)
        old = next((other for other in rotated if _is(source, other, place.head)), None)
        if (old and _consume(source.read(old, place.offset, MAX_BYTES), place, result)) or not (old or head):
            return absent
        if anchor_end := _find_anchor(source, name, size, place) if head else None:
            place.offset, place.anchor_end = min(anchor_end + place.offset - place.anchor_end, size), anchor_end
        else:
            place.offset, place.anchor = 0, ""
            result.notices += ["The accounting file was replaced; load the old one with import-accounting."] * (not old)
        place.head = head
    if not place.begun and size > FIRST_BYTES:
        piece = source.read(name, -FIRST_BYTES, MAX_BYTES)
        cut = piece.data.find(b"\n") + 1
        _consume(Piece(piece.start + cut, piece.data[cut:], piece.size), place, result)
    elif size > place.offset:
        _consume(source.read(name, place.offset, MAX_BYTES), place, result)
    place.head, place.begun = head, True
    return absent


def _find_anchor(source: Source, name: str, size: int, place: FilePlace) -> int | None:
    """Where the last record seen ends now, if older lines were cut. Nearly always that is close to the file's end."""

    def before(end: int) -> int | None:
        piece = source.read(name, max(end - MAX_BYTES, 0), MAX_BYTES)
        return next((obstacle for record, obstacle in _dated(piece) if record.key == place.anchor), None)

    if not (place.anchor and place.last):
        return None
    low, high = 0, min(size, place.offset)
    if (found := before(high)) or high <= MAX_BYTES:
        return found
    # Records are written in about the order of their ends.
    for _ in range(MAX_PROBES):
        if high - low <= MAX_BYTES // 2:
            break
        middle = (low + high) // 2
        ends = sorted(record.at for record, _ in _dated(source.read(name, middle, HEAD_BYTES)))
        low, high = (middle, high) if ends and ends[len(ends) // 2] <= place.last else (low, middle)
    return before((low + high + MAX_BYTES) // 2)


def _dated(piece: Piece) -> Iterator[tuple[AccountingRecord, int]]:
    """The records that have an end time, each with where its line ends."""
    obstacle = piece.start
    for line in piece.data.split(b"\n")[:-1]:
        obstacle += len(line) + 1
        with suppress(BadRecord):
            if (record := Reader().read(line)) and record.ended:
                yield record, obstacle


def _head(source: Source, name: str) -> tuple[str, int]:
    piece = source.read(name, 0, HEAD_BYTES)
    for line in piece.data.split(b"\n")[:-1]:
        try:
            if record := Reader().read(line):
                return record.key, piece.size
        except BadRecord:
            continue
    if piece.size > HEAD_BYTES:
        raise SourceError(ErrorKind.UNREADABLE, "The accounting file does not start with accounting records.")
    return "", 0


def _is(source: Source, name: str, head: str) -> bool:
    try:
        return _head(source, name)[0] == head
    except SourceError as error:
        if error.trouble in (ErrorKind.NOT_FOUND, ErrorKind.UNREADABLE):
            return False
        raise


def _consume(piece: Piece, place: FilePlace, result: Followed) -> bool:
    """Whether more may follow."""
    reader, full = Reader(place.undated, place.last), len(piece.data) == MAX_BYTES
    *lines, unfinished = piece.data.split(b"\n")
    place.offset = piece.start
    for line in lines or [unfinished] * full:
        start, place.offset = place.offset, place.offset + len(line) + bool(lines)
        try:
            record = reader.read(line)
        except BadRecord as error:
            place.skipped, place.last_skipped = place.skipped + 1, f"at byte {start:,}: {error}"
            continue
        result.records += filter(None, [record])
        if record and record.ended:
            place.anchor, place.anchor_end = record.key, place.offset
    place.undated, place.last = reader.undated, reader.last
    result.behind |= full
    return full
