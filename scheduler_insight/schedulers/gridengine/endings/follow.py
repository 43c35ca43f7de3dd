"""Follows the accounting file from poll to poll, across rotation and half-written lines."""

from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct
from msgspec import field as struct_field

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Receipt
from scheduler_insight.schedulers.base import BadRecord
from scheduler_insight.sources.base import Piece, Source, SourceError, Trouble

from .accounting import Reader

LIVE = "accounting"
ROTATED = ("accounting.0", "accounting.0.gz", "accounting.1", "accounting.1.gz")
HEAD_BYTES = 1 << 16
# About 10,000 records. A poll that is further behind catches up over the next ones.
MOST_BYTES = 4 << 20
FIRST_BYTES = 1 << 20
CALLS = 3 + len(ROTATED)


class Place(Struct):
    """A file is known by its first record: after a rotation the new one may already be the longer."""

    head: str = ""
    offset: int = 0
    begun: bool = False
    undated: dict[str, int] = struct_field(default_factory=dict)
    last: datetime | None = None
    skipped: int = 0
    last_skipped: str = ""


@dataclass
class Followed:
    place: Place
    receipts: list[Receipt] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Whether more is written than was read.
    behind: bool = False
    # Whether the records were all written since the poll before.
    continued: bool = False


def follow(source: Source, place: Place) -> Followed:
    result = Followed(place, continued=place.begun)
    try:
        _advance(source, result)
    except SourceError as error:
        result.behind = error.trouble in (Trouble.TOO_SLOW, Trouble.UNREACHABLE)
        result.notices.append(f"{error} Until it can be read, the outcome of jobs is not known; check --accounting.")
    if place.skipped:
        skipped = wording.counted(place.skipped, "line")
        result.notices.append(f"Skipped {skipped} of the accounting file; the last was {place.last_skipped}.")
    return result


def _advance(source: Source, result: Followed) -> None:
    place = result.place
    try:
        head, size = _head(source, LIVE)
    except SourceError as error:
        if error.trouble != Trouble.NOT_FOUND:
            raise
        head, size = "", 0
        result.notices.append(f"{error} It appears when a job ends; if one has, name the file with --accounting.")
    if place.head and head != place.head:
        old = next((name for name in ROTATED if _is(source, name, place.head)), None)
        if old:
            _consume(source.read(old, place.offset, MOST_BYTES), result)
        elif head:
            result.notices.append("The accounting file was replaced; load the old one with import-accounting.")
        if result.behind or not (old or head):
            return
        place.offset = 0
    if not place.begun and size > FIRST_BYTES:
        piece = source.read(LIVE, -FIRST_BYTES, MOST_BYTES)
        cut = piece.data.find(b"\n") + 1
        _consume(Piece(piece.start + cut, piece.data[cut:], piece.size), result)
    elif size > place.offset:
        _consume(source.read(LIVE, place.offset, MOST_BYTES), result)
    place.head, place.begun = head, True


def _head(source: Source, name: str) -> tuple[str, int]:
    piece = source.read(name, 0, HEAD_BYTES)
    for line in piece.data.split(b"\n")[:-1]:
        try:
            if receipt := Reader().read(line):
                return receipt.key, piece.size
        except BadRecord:
            continue
    if piece.size > HEAD_BYTES:
        raise SourceError(Trouble.UNREADABLE, "The accounting file does not start with accounting records.")
    return "", 0


def _is(source: Source, name: str, head: str) -> bool:
    try:
        return _head(source, name)[0] == head
    except SourceError as error:
        if error.trouble in (Trouble.NOT_FOUND, Trouble.UNREADABLE):
            return False
        raise


def _consume(piece: Piece, result: Followed) -> None:
    place = result.place
    reader, full = Reader(place.undated, place.last), len(piece.data) == MOST_BYTES
    *lines, unfinished = piece.data.split(b"\n")
    place.offset = piece.start
    for line in lines or [unfinished] * full:
        try:
            result.receipts += filter(None, [reader.read(line)])
        except BadRecord as error:
            place.skipped, place.last_skipped = place.skipped + 1, f"at byte {place.offset:,}: {error}"
        place.offset += len(line) + bool(lines)
    place.undated, place.last, result.behind = reader.undated, reader.last, full
