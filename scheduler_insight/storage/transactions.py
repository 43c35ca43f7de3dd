from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

_deferred: ContextVar[list[Callable[[], None]] | None] = ContextVar("deferred", default=None)


def after_reading(write: Callable[[], None]) -> None:
    """Runs it at once or, inside `one_moment`, when that ends."""
    if (writes := _deferred.get()) is None:
        write()
    else:
        writes.append(write)


@contextmanager
def one_moment() -> Iterator[None]:
    """For reading only. All queries within see the database as the first one did, while polls go on."""
    writes: list[Callable[[], None]] = []
    outer = _deferred.set(writes)
    try:
        with _read_only_transaction():
            yield
    finally:
        _deferred.reset(outer)
    for write in writes:
        after_reading(write)


@contextmanager
def _read_only_transaction() -> Iterator[None]:
    connection.ensure_connection()
    if connection.in_atomic_block or (connection.vendor == "sqlite" and connection.connection.in_transaction):
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic():
            connection.connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        # On SQLite, `atomic` would keep every writer waiting.
        connection.connection.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.connection.rollback()
