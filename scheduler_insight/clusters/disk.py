"""How fast the database grows, and how long its disk will last."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction

from .models import DiskSample

SAMPLE_EVERY = timedelta(minutes=10)
JUDGED_OVER = timedelta(days=7)
# Until then the last hour's snapshots are still piling up, and growth looks many times what it is.
SETTLES_AFTER = timedelta(hours=1, minutes=15)
SHORTEST_BASIS = timedelta(minutes=30)
# Polls stop below this, so that people can still sign in and take notes.
RESERVE = 20 * 1024**2
LOOPBACK = ("", "localhost", "127.0.0.1", "::1")
SQLITE_PAGES = (
    "SELECT page_count, freelist_count, page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)


class NoRoom(Exception):
    pass


class Room(NamedTuple):
    """In bytes."""

    used: int
    # None where it is not known.
    free: int | None


class Forecast(NamedTuple):
    room: Room
    # In bytes. None until there are samples enough.
    growth_a_day: float | None

    @property
    def days_left(self) -> float | None:
        """None if it is not known, or if the database does not grow."""
        if self.room.free is None or not self.growth_a_day or self.growth_a_day <= 0:
            return None
        return max(self.room.free - RESERVE, 0) / self.growth_a_day


def room() -> Room:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_database_size(current_database())")
            used, free = cursor.fetchone()[0], _free_for_postgresql()
        else:
            pages, unused, size = cursor.execute(SQLITE_PAGES).fetchone()
            used = (pages - unused) * size
            free = shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free + unused * size
    if settings.DISK_GB:
        allowed = max(settings.DISK_GB * 1024**3 - used, 0)
        free = allowed if free is None else min(free, allowed)
    return Room(used, free)


def _free_for_postgresql() -> int | None:
    """It has no function for this. Its disk shows only on its own host, to a role that may read its settings."""
    if (host := connection.settings_dict["HOST"]) not in LOOPBACK and not host.startswith("/"):
        return None
    with connection.cursor() as cursor, suppress(OSError):
        cursor.execute("SELECT setting FROM pg_settings WHERE name = 'data_directory'")
        for (folder,) in cursor.fetchall():
            return shutil.disk_usage(folder).free
    return None


def require_room() -> None:
    if (free := room().free) is not None and free < RESERVE:
        raise NoRoom


@transaction.atomic
def _add_sample(now: datetime, *, after_import: bool) -> None:
    DiskSample.objects.exclude(at__range=(now - 2 * JUDGED_OVER, now)).delete()
    DiskSample.objects.create(at=now, **room()._asdict(), after_import=after_import)


def take_sample(now: datetime, imported_since: Callable[[datetime], bool]) -> None:
    """If one is due."""
    last = DiskSample.objects.order_by("at").last()
    if not last or not timedelta() <= now - last.at < SAMPLE_EVERY:
        _add_sample(now, after_import=bool(last and imported_since(last.at)))


def forecast(now: datetime) -> Forecast | None:
    """From the samples of the week before, without the times of imports. None if there is no sample."""
    samples = DiskSample.objects.filter(at__lte=now).order_by("at")
    if not (rows := list(samples.values_list("at", "used", "free", "after_import"))):
        return None
    since = max(now - JUDGED_OVER, rows[0][0] + SETTLES_AFTER)
    steps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(rows) if a[0] >= since and not b[3]]
    basis = sum((time for time, _ in steps), timedelta())
    growth = sum(grown for _, grown in steps) * (timedelta(days=1) / basis) if basis >= SHORTEST_BASIS else None
    return Forecast(Room(*rows[-1][1:3]), growth)
