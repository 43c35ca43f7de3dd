"""Histories with an entry for each change, such as a node's use or a user's charges.

A row for each entry would take twenty times the room. So each subject's entries are compressed together in blocks,
and a block knows the time that it covers and its sums. Only the blocks at the two ends of a period are read to sum it.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

import msgspec
from django.db.models import Case, F, Q, QuerySet, When

from scheduler_insight.storage.compression import QUICK, SMALL, compress_lines, decompress, decompress_lines
from scheduler_insight.storage.intervals import OPEN, reaching, scale_of
from scheduler_insight.storage.rows import save

from .models import Cluster, Name, SeriesBlock
from .models.names import known_names, stored_names

# Adding an entry compresses its block again, so larger blocks make polls slower.
ENTRIES_IN_A_BLOCK = 128
BLOCKS_AT_ONCE = 50

# By measure, then resource.
Sums = dict[str, dict[str, float]]
# An entry's start and number. A page of entries goes on below it.
Position = tuple[float, int]


class Entry(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float | None:
        """None if it holds until its subject's next entry."""


E = TypeVar("E", bound=Entry)


def position_of(entry: Entry) -> Position:
    return entry.start, getattr(entry, "number", 0)


def add_to(sums: Sums, entry: Any, measures: Iterable[str], start: float = -math.inf, end: float = math.inf) -> None:
    """The resource-seconds of the entry that fall between `start` and `end`."""
    seconds = min(end if entry.end is None else entry.end, end) - max(entry.start, start)
    for measure in measures:
        amounts = sums.setdefault(measure, {})
        for name, amount in getattr(entry, measure).items() if seconds > 0 else ():
            amounts[name] = amounts.get(name, 0) + amount * seconds


class Series(Generic[E]):
    """`summed` names the fields that hold amounts of resources. Writers hold the cluster's lock.

    Where `subjects` is None, all are read.
    """

    def __init__(self, kind: Name.Of, entry: type[E], summed: Sequence[str] = ()) -> None:
        self._kind, self.summed = kind, summed
        self._decode = msgspec.json.Decoder(entry).decode_lines

    def append(self, cluster: Cluster, added: Mapping[str, Sequence[E]]) -> None:
        if not added:
            return
        keys = stored_names(cluster, self._kind, added)
        found = SeriesBlock.objects.filter(subject__id__any_of=keys.values(), scale=OPEN)
        open_blocks = {row["subject_id"]: row for row in found.values("id", "subject_id", *_Block.STORED)}
        blocks = []
        for subject, entries in added.items():
            blocks.append(block := _Block(keys[subject], open_blocks.get(keys[subject])))
            for entry in entries:
                if len(block.lines) >= ENTRIES_IN_A_BLOCK:
                    block.close(entry.start if entry.end is None else block.last)
                    blocks.append(block := _Block(keys[subject]))
                block.add(entry, self.summed)
        self._save(cluster, blocks)

    def between(
        self, cluster: Cluster, start: float, end: float, subjects: Iterable[str] | None = None
    ) -> Iterator[tuple[str, E]]:
        """The entries that end after `start` and begin by `end`, each with its subject."""
        blocks = self._touching(cluster, start, end, subjects).filter(last__gte=start)
        for subject, stored in blocks.values_list("subject__text", "entries"):
            for entry in self._decode(decompress(stored)):
                if entry.start <= end and (entry.start >= start if entry.end is None else entry.end > start):
                    yield subject, entry

    def in_force(self, cluster: Cluster, at: float, subjects: Iterable[str] | None = None) -> dict[str, E]:
        """Each subject's last entry by that moment, of entries that hold until the next."""
        blocks = self._touching(cluster, at, at, subjects).order_by("first", "pk")
        return {
            subject: entry
            for subject, stored in blocks.values_list("subject__text", "entries")
            for entry in self._decode(decompress(stored))
            if entry.start <= at
        }

    def sums(
        self, cluster: Cluster, start: float, end: float, subjects: Iterable[str] | None = None
    ) -> dict[str, Sums]:
        """By subject, for exactly that period."""
        blocks = self._touching(cluster, start, end, subjects).filter(last__gt=start)
        cut = Case(When(Q(first__lt=start) | Q(last__gt=end), F("entries")))
        found: defaultdict[str, Sums] = defaultdict(dict)
        for subject, whole, stored in blocks.order_by("pk").values_list("subject__text", "sums", cut):
            sums = found[subject]
            if stored:
                for entry in self._decode(decompress(stored)):
                    add_to(sums, entry, self.summed, start, end)
            for measure, amounts in () if stored else whole.items():
                summed = sums.setdefault(measure, {})
                summed.update({name: summed.get(name, 0) + amount for name, amount in amounts.items()})
        return found

    def latest(
        self, cluster: Cluster, start: float, below: Position, count: int, subjects: Iterable[str] | None = None
    ) -> list[tuple[str, E]]:
        """The last entries below a position that end after `start`, the newest first. It reads few blocks."""
        blocks = self._touching(cluster, start, below[0], subjects).filter(last__gte=start)
        found: list[tuple[str, E]] = []
        listed = list(blocks.order_by("-last").values_list("pk", "last"))
        for place in range(0, len(listed), BLOCKS_AT_ONCE):
            some = listed[place : place + BLOCKS_AT_ONCE]
            if len(found) == count and found[-1][1].start > some[0][1]:
                break
            stored = SeriesBlock.objects.filter(pk__in=[pk for pk, _ in some]).values_list("subject__text", "entries")
            found += [
                (subject, entry)
                for subject, data in stored
                for entry in self._decode(decompress(data))
                if position_of(entry) < below and (entry.start >= start if entry.end is None else entry.end > start)
            ]
            found = heapq.nlargest(count, found, key=lambda pair: position_of(pair[1]))
        return found

    def subjects(self, cluster: Cluster) -> dict[str, int]:
        """With their keys. To pass some of these as `subjects` spares a query."""
        return dict(cluster.names.filter(of=self._kind).values_list("text", "pk"))

    def rewrite(self, cluster: Cluster, start: float, end: float, change: Callable[[E], E | None]) -> None:
        """Puts each entry of the blocks that touch the period through `change`. None removes it."""
        rows = self._touching(cluster, start, end, None).filter(last__gte=start)
        for row in list(rows.values("id", "subject_id", "scale", "merged", "last", "entries")):
            old = self._decode(decompress(row["entries"]))
            if (new := [changed for entry in old if (changed := change(entry))]) == old:
                continue
            SeriesBlock.objects.filter(pk=row["id"]).delete()
            block = self._filled(row["subject_id"], new, merged=row["merged"])
            if row["scale"] != OPEN:
                block.close(row["last"] if new and new[-1].end is None else block.last)
            self._save(cluster, [block] if new else [])

    def merge_old(self, cluster: Cluster, before: float, merge: Callable[[list[E]], list[E]]) -> bool:
        """Replaces some of one subject's entries that ended by then with what `merge` makes of them.

        Says whether there were any.
        """
        old = self._of(cluster).filter(last__lte=before, merged=False)
        if not (subject := old.values_list("subject", flat=True)[:1]):
            return False
        rows = dict(old.filter(subject=subject[0]).order_by("first").values_list("pk", "entries")[:BLOCKS_AT_ONCE])
        entries = merge([entry for stored in rows.values() for entry in self._decode(decompress(stored))])
        SeriesBlock.objects.filter(pk__in=rows).delete()
        blocks = [
            self._filled(subject[0], entries[place : place + ENTRIES_IN_A_BLOCK], merged=True)
            for place in range(0, len(entries), ENTRIES_IN_A_BLOCK)
        ]
        for block in blocks:
            block.close(block.last)
        self._save(cluster, blocks)
        return True

    def blocks_before(self, cluster: Cluster, before: float) -> QuerySet[SeriesBlock]:
        """Those that say nothing of that moment or of a later one."""
        return self._of(cluster).filter(last__lt=before).exclude(scale=OPEN)

    def blocks_of(self, cluster: Cluster, subjects: Iterable[str] | None = None) -> QuerySet[SeriesBlock]:
        if subjects is None:
            return self._of(cluster)
        keys = known_names(cluster, self._kind, subjects).values()
        return SeriesBlock.objects.filter(subject__id__any_of=keys)

    def _of(self, cluster: Cluster) -> QuerySet[SeriesBlock]:
        return SeriesBlock.objects.filter(cluster=cluster, series=self._kind)

    def _touching(
        self, cluster: Cluster, start: float, end: float, subjects: Iterable[str] | None
    ) -> QuerySet[SeriesBlock]:
        whose: dict[str, Any] = {"cluster": cluster, "series": self._kind}
        if subjects is not None:
            keys = subjects if isinstance(subjects, dict) else known_names(cluster, self._kind, subjects)
            if not keys:
                return SeriesBlock.objects.none()
            whose = {"subject__id__any_of": list(keys.values())}
        return SeriesBlock.objects.filter(reaching("last", start, end, **whose), first__lte=end)

    def _filled(self, subject: int, entries: Iterable[E], *, merged: bool) -> "_Block":
        block = _Block(subject)
        block.merged = merged
        for entry in entries:
            block.add(entry, self.summed)
        return block

    def _save(self, cluster: Cluster, blocks: Sequence["_Block"]) -> None:
        rows = [{"cluster_id": cluster.pk, "series": int(self._kind), **block.row()} for block in blocks]
        # Open blocks grow, and so leave their pages half empty. One that closes moves in with the other closed ones.
        SeriesBlock.objects.filter(pk__any_of=[one.key for one in blocks if one.key and one.scale != OPEN]).delete()
        save(SeriesBlock, rows, [block.key if block.scale == OPEN else None for block in blocks])


class _Block:
    """One that is being written: a new one, or the open one of a subject."""

    STORED = ("first", "last", "sums", "entries")

    def __init__(self, subject: int, row: Mapping[str, Any] | None = None) -> None:
        self.subject, self.scale, self.merged = subject, OPEN, False
        self.key: int | None = row["id"] if row else None
        self.first: float = row["first"] if row else math.inf
        self.last: float = row["last"] if row else -math.inf
        self.sums: Sums = row["sums"] if row else {}
        self.lines = decompress_lines(row["entries"]) if row else []

    def add(self, entry: Entry, summed: Sequence[str]) -> None:
        self.lines.append(msgspec.json.encode(entry))
        self.first, self.last = min(self.first, entry.start), max(self.last, entry.start, entry.end or 0)
        if summed:
            add_to(self.sums, entry, summed)

    def close(self, until: float) -> None:
        self.last = max(self.last, until)
        self.scale = scale_of(self.last - self.first)

    def row(self) -> dict[str, Any]:
        return {
            "subject_id": self.subject,
            **{name: getattr(self, name) for name in ("first", "last", "scale", "merged", "sums")},
            "entries": compress_lines(self.lines, QUICK if self.scale == OPEN else SMALL),
        }
