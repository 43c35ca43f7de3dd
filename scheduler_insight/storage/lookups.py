"""Keeps the databases to plans whose cost does not depend on the length of the history."""

from typing import Any

import msgspec
from django.core.exceptions import EmptyResultSet
from django.db import models
from django.db.backends.signals import connection_created
from django.dispatch import receiver


@models.Field.register_lookup
class AnyOf(models.Lookup[Any]):
    """`field__any_of=values` is `__in` for any number of plain numbers or texts, which it sends as one value."""

    lookup_name = "any_of"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        if not (values := list(self.rhs)):
            raise EmptyResultSet
        column, of_column = self.process_lhs(compiler, connection)
        listed = "IN (SELECT value FROM json_each(%s))"
        if connection.vendor == "postgresql":
            kind = self.lhs.output_field.cast_db_type(connection)
            listed = f"= ANY(ARRAY(SELECT json_array_elements_text(%s)::{kind}))"
        return f"{column} {listed}", (*of_column, msgspec.json.encode(values).decode())


@receiver(connection_created)
def without_jit(connection: Any, **signal: Any) -> None:
    """Compiling a query with many subqueries takes far longer than running it."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")
