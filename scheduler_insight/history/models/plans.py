"""Keeps PostgreSQL to plans whose cost does not depend on the length of the history."""

from typing import Any

from django.db import models
from django.db.backends.signals import connection_created
from django.db.models.lookups import In
from django.dispatch import receiver


@models.BigAutoField.register_lookup
class Among(In):
    """`pk__among=subquery` is `pk__in`, but always finds the keys first. A join might start from the whole table."""

    lookup_name = "among"

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        (key, of_key), (keys, of_keys) = self.process_lhs(compiler, connection), self.process_rhs(compiler, connection)
        return f"{key} = ANY(ARRAY{keys})", (*of_key, *of_keys)


@receiver(connection_created)
def without_jit(connection: Any, **signal: Any) -> None:
    """Compiling a query with many subqueries takes far longer than running it."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")
