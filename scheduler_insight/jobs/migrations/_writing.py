"""Writes the store's first formats, for the migration that fills it."""

import hashlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import msgspec
import zstandard
from django.db import transaction
from tqdm import tqdm

USER, QUEUE, PROJECT, NODE, SIZE, QUEUE_USAGE, NODE_USAGE = range(1, 8)
CAPACITIES, STANDINGS, CHARGES, PREEMPTIONS = range(10, 14)
ENTRIES_IN_A_BLOCK, JOBS_IN_A_BLOCK = 128, 128
SCALES = (600, 7200, 86400, 14 * 86400)

Row = dict[str, Any]
encode = msgspec.json.encode


def packed(lines: Iterable[bytes]) -> bytes:
    return zstandard.compress(b"\n".join(lines), 9)


def scale_of(seconds: float) -> int:
    return 1 + bisect_left(SCALES, seconds)


def seconds(at: datetime | None) -> float | None:
    return at.timestamp() if at else None


def grouped(rows: Iterable[Row], by: str) -> defaultdict[Any, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row[by]].append(row)
    return found


class Writer:
    """For one cluster."""

    def __init__(self, apps: Any, database: Any, cluster: Any) -> None:
        self.apps, self.database, self.cluster = apps, database, cluster
        self._names = {(of, text): pk for pk, of, text in self.ours("history.Name").values_list("pk", "of", "text")}

    def rows(self, label: str) -> Any:
        return self.apps.get_model(label)._base_manager.all()

    def ours(self, label: str) -> Any:
        return self.rows(label).filter(cluster=self.cluster.pk)

    def add(self, label: str, rows: Iterable[Row]) -> list[Any]:
        model = self.apps.get_model(label)
        return list(model._base_manager.bulk_create([model(**row) for row in rows], batch_size=1000))

    @contextmanager
    def progress(self, what: str, total: int) -> Iterator[Any]:
        with tqdm(desc=f"Upgrading {self.cluster.name}: {what}", total=total, delay=1, mininterval=2) as bar:
            yield bar

    def batches(self, what: str, rows: Any, size: int, *columns: str) -> Iterator[list[Row]]:
        """Each within a transaction, which deletes the batch when the caller has dealt with it."""
        # The keys are listed once, since each batch's query would otherwise sort all that is left.
        every = array("q", rows.order_by("pk").values_list("pk", flat=True).iterator(10_000))
        with self.progress(what, len(every)) as bar:
            for keys in (list(every[start : start + size]) for start in range(0, len(every), size)):
                with transaction.atomic():
                    batch = rows.model._base_manager.filter(pk__any_of=keys)
                    yield list(batch.order_by("pk").values(*columns))
                    batch.only("pk").delete()
                bar.update(len(keys))

    def name(self, of: int, text: str) -> int:
        if (of, text) not in self._names:
            digest = int.from_bytes(hashlib.blake2b(f"{of} {text}".encode(), digest_size=8).digest(), signed=True)
            made = self.rows("history.Name").create(cluster_id=self.cluster.pk, of=of, text=text, digest=digest)
            self._names[of, text] = made.pk
        return int(self._names[of, text])

    def series_block(self, series: int, subject: str, entries: Sequence[Any], first: float, last: float) -> Row:
        whose = {"cluster_id": self.cluster.pk, "series": series, "subject_id": self.name(series, subject)}
        when = {"first": first, "last": last, "scale": scale_of(last - first)}
        return {**whose, **when, "entries": packed(map(encode, entries))}

    def detail_blocks(self, lines: Sequence[Any], watched: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
        """Gives each line's block and place. `watched` has the times of each job's spans that have ended."""
        rows = []
        for start in range(0, len(lines), JOBS_IN_A_BLOCK):
            times = [time for some in watched[start : start + JOBS_IN_A_BLOCK] for time in some]
            when = (
                {"first": min(times), "last": max(times), "scale": scale_of(max(times) - min(times))} if times else {}
            )
            text = packed(map(encode, lines[start : start + JOBS_IN_A_BLOCK]))
            rows.append({"cluster_id": self.cluster.pk, "full": True, "lines": text, **when})
        blocks = self.add("jobs.DetailBlock", rows)
        return [(blocks[place // JOBS_IN_A_BLOCK].pk, place % JOBS_IN_A_BLOCK) for place in range(len(lines))]
