"""The blocks that hold ended jobs' details. Writers hold the cluster's lock."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.storage.compression import QUICK, SMALL, compress_lines, decompress_lines
from scheduler_insight.storage.intervals import scale_of
from scheduler_insight.storage.rows import Row, save, update

from .models import DetailBlock

# Reading one job unpacks its whole block, which takes 0.2 ms at this size.
MAX_LINES, MAX_BYTES = 256, 512 * 1024


class Place(NamedTuple):
    block: int
    line: int


class Line(NamedTuple):
    text: bytes
    # See `Detail.watched`.
    watched: tuple[float, float] | None = None


class _Block:
    def __init__(self, stored: DetailBlock | None = None) -> None:
        self.key = stored.pk if stored else None
        self.lines = decompress_lines(stored.lines) if stored else []
        self.size = sum(map(len, self.lines))
        self.times = [time for time in (stored.first, stored.last) if time is not None] if stored else []

    @property
    def full(self) -> bool:
        return len(self.lines) >= MAX_LINES or self.size >= MAX_BYTES

    def row(self, level: int) -> Row:
        first, last = min(self.times, default=None), max(self.times, default=None)
        scale = None if first is None or last is None else scale_of(last - first)
        return {"first": first, "last": last, "scale": scale, "lines": compress_lines(self.lines, level)}


def append(cluster: Cluster, lines: Sequence[Line]) -> list[Place]:
    if not lines:
        return []
    blocks = [_Block(cluster.detail_blocks.filter(full=False).first())]
    places = []
    for text, watched in lines:
        if blocks[-1].full:
            blocks.append(_Block())
        block = blocks[-1]
        places.append((len(blocks) - 1, len(block.lines)))
        block.lines.append(text)
        block.size += len(text)
        block.times += watched or ()
    rows = [{"cluster_id": cluster.pk, "full": one.full, **one.row(SMALL if one.full else QUICK)} for one in blocks]
    keys = save(DetailBlock, rows, [block.key for block in blocks])
    return [Place(keys[number], line) for number, line in places]


def read(places: Iterable[Place]) -> dict[Place, bytes]:
    """A line is empty, or left out, if its job has been moved or deleted since its row was read."""
    wanted: dict[int, list[Place]] = {}
    for place in places:
        wanted.setdefault(place.block, []).append(place)
    found: dict[Place, bytes] = {}
    for key, stored in DetailBlock.objects.filter(pk__any_of=wanted).values_list("pk", "lines") if wanted else ():
        lines = decompress_lines(stored)
        found |= {place: lines[place.line] for place in wanted[key]}
    return found


def change(lines: Mapping[Place, Line]) -> None:
    """An empty text removes a line, and a block goes with its last one."""
    stored = DetailBlock.objects.filter(pk__any_of={place.block for place in lines})
    blocks = {row.pk: _Block(row) for row in stored}
    for place, (text, watched) in lines.items():
        blocks[place.block].lines[place.line] = text
        blocks[place.block].times += watched or ()
    update(DetailBlock, [{"id": key, **block.row(SMALL)} for key, block in blocks.items() if any(block.lines)])
    DetailBlock.objects.filter(pk__any_of=[key for key, block in blocks.items() if not any(block.lines)]).delete()
