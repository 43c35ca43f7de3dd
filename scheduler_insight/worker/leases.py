"""At most one holder for each task, over all processes and machines.

A holder renews its lease from a thread, so the lease is short however long the work is. One that was paused finds
its token replaced, and its fence shut.
"""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Q, QuerySet

from .clock import MAX_SKEW, shared_now
from .models import Lease

log = logging.getLogger(__name__)

RENEWALS_PER_LEASE = 4
# A holder that is paused inside a transaction keeps its locks for this many leases; then PostgreSQL rolls it back.
LEASES_PER_STALL = 4


@dataclass(eq=False)
class HeldLease:
    name: str
    token: str
    taken_at: datetime
    # How long the task is left alone after this holder.
    rest_s: float = 0

    def fence(self) -> bool:
        """Whether it is still held. Call it in the transaction that writes: until that ends, nobody can take over."""
        return self._row().select_for_update().exists()

    def renew(self) -> bool:
        now = shared_now()
        return bool(self._row().update(renewed_at=now, until=now + _length()))

    def release(self) -> None:
        now = shared_now()
        self._row().update(token="", renewed_at=now, until=now + timedelta(seconds=self.rest_s))

    def _row(self) -> QuerySet[Lease]:
        return Lease.objects.filter(name=self.name, token=self.token)


_held_here: set[HeldLease] = set()


def take(name: str) -> HeldLease | None:
    """Never waits for the holder, even one that is paused with the row locked."""
    now = shared_now()
    row = Lease.objects.filter(name=name)
    if not row.exists():
        Lease.objects.bulk_create([Lease(name=name, taken_at=now, until=now)], ignore_conflicts=True)
    elif row.filter(_in_force(now)).exists():
        return None
    with transaction.atomic():
        # Locked before the clock is read, or a renewal in between would seem to come from the future.
        if not row.select_for_update(skip_locked=True).exists() or row.filter(_in_force(now := shared_now())).exists():
            return None
        held = HeldLease(name, secrets.token_hex(16), now)
        row.update(token=held.token, taken_at=now, renewed_at=now, until=now + _length())
    return held


@contextmanager
def held(name: str) -> Iterator[HeldLease | None]:
    """Gives None if another holds it, or if the task rests."""
    limit_stalls()
    if not (held := take(name)):
        yield None
        return
    finished = threading.Event()
    threading.Thread(target=_keep, args=(held, finished), name=f"lease-{name}", daemon=True).start()
    _held_here.add(held)
    try:
        yield held
    finally:
        finished.set()
        _held_here.discard(held)
        held.release()


def release_all() -> None:
    """For a process that ends with work under way, so that its successor need not wait."""
    for held in list(_held_here):
        held.release()


def unavailable(now: datetime) -> set[str]:
    return set(Lease.objects.filter(_in_force(now)).values_list("name", flat=True))


def limit_stalls() -> None:
    """The second setting is for a process that stops reading in the middle of a large result."""
    if connection.vendor == "postgresql":
        ms = str(1000 * LEASES_PER_STALL * settings.LEASE_S)
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT set_config('idle_in_transaction_session_timeout', %s, false),"
                " set_config('tcp_user_timeout', %s, false)",
                [ms, ms],
            )


def _in_force(now: datetime) -> Q:
    """A lease that was written before the clock stepped back is free, or it would outlast the step."""
    latest = now + MAX_SKEW
    return Q(until__gt=now) & (Q(renewed_at__lte=latest) | Q(renewed_at=None, taken_at__lte=latest))


def _length() -> timedelta:
    return timedelta(seconds=settings.LEASE_S)


def _keep(held: HeldLease, finished: threading.Event) -> None:
    while not finished.wait(settings.LEASE_S / RENEWALS_PER_LEASE):
        try:
            if not held.renew():
                return
        except Error as error:
            log.info("Cannot renew the lease on %s: %s", held.name, error)
        finally:
            connection.close()
