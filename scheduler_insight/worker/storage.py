"""Whether the database can store anything. Reading it shows nothing of that: a full disk is read as well as any."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, connection
from django.utils import timezone

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.storage.outages import is_busy

from .models import Lease
from .poll import NOT_STORED

WAIT_FOR_A_WRITER_MS = 250


def write_a_row() -> None:
    """Raises `django.db.Error` if that fails. Another writer that keeps SQLite busy is no failure."""
    now = timezone.now()
    probe = Lease(name="storage-check", taken_at=now, until=now)
    with _short_wait():
        try:
            Lease.objects.bulk_create([probe], update_conflicts=True, update_fields=["until"], unique_fields=["name"])
        except Error as error:
            if not is_busy(error):
                raise


def clusters_not_stored() -> list[str]:
    """Those whose last poll found no room, though a single row may."""
    return list(Cluster.objects.filter(paused=False, recording=False, error=NOT_STORED).values_list("name", flat=True))


@contextmanager
def _short_wait() -> Iterator[None]:
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout")
        (usual_ms,) = cursor.fetchone()
        cursor.execute(f"PRAGMA busy_timeout={WAIT_FOR_A_WRITER_MS}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual_ms}")
