"""Reading and writing many rows. Django spends five times as long on an instance as the database does on its row."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeVar, cast

import msgspec
from django.db import connection
from django.db.models import BinaryField, DateField, DateTimeField, F, Field, JSONField, Model, QuerySet

T = TypeVar("T")
M = TypeVar("M", bound=Model)
# By column. The rows of one call name the same columns, and JSON may be anything that msgspec encodes.
Row = Mapping[str, Any]

# Below SQLite's cap on the variables of one statement.
BATCH = 900
EMPTY = {None: "NULL", 0: "0", "": "''", "{}": "'{}'"}
_in_order = msgspec.json.Encoder(order="deterministic").encode


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    items = list(items)
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def of_cluster(model: type[M], cluster: Model) -> QuerySet[M]:
    """For a condition with an index of its own. Adding 0 keeps the database from going through all of these rows."""
    return cast(QuerySet[M], model._default_manager.alias(owner=F("cluster") + 0).filter(owner=cluster.pk))


def among(model: type[M], cluster: Model, field: str, values: Iterable[Any]) -> QuerySet[M]:
    # Django would look at each item of a list.
    return of_cluster(model, cluster).filter(**{f"{field}__any_of": set(values)})


def append(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """The quickest way in, for values that the database takes as they are. It gives no keys."""
    if not rows:
        return
    target = f"{_table(model)} ({', '.join(map(_column, _fields(model, columns)))})"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def insert(model: type[Model], rows: Sequence[Row]) -> Sequence[int]:
    """Gives the keys that the database chose. Columns that are left out take their defaults. Needs a transaction."""
    if not rows:
        return ()
    given = _fields(model, rows[0])
    rest = [f for f in model._meta.concrete_fields if not (f in given or f.primary_key or f.generated)]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in rest]
    into = f"INSERT INTO {_table(model)} ({', '.join(map(_column, [*given, *rest]))})"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            columns = [*_columns(given, rows), *([default] * len(rows) for default in defaults)]
            # Half the columns are empty in every row, and binding a value costs more than storing it.
            marks = ["%s", *(_literal(column) or "%s" for column in columns[1:])]
            bound = [column for column, mark in zip(columns, marks, strict=True) if mark == "%s"]
            cursor.executemany(f"{into} VALUES ({', '.join(marks)})", list(zip(*bound, strict=True)))
            # There is one writer at a time, so its keys follow each other.
            last = cursor.execute("SELECT last_insert_rowid()").fetchone()[0]
            return range(last - len(rows) + 1, last + 1)
        chosen = ", ".join([*map(_column, given), *["%s"] * len(rest)])
        statement = f"{into} SELECT {chosen} FROM {_records(model)} RETURNING {_column(model._meta.pk)}"
        keys: list[int] = []
        for batch in batches(rows):
            cursor.execute(statement, [*defaults, _as_json(given, batch)])
            keys += [key for (key,) in cursor.fetchall()]
        return keys


def update(model: type[Model], rows: Sequence[Row]) -> None:
    """Each row names its "id", and the columns to set."""
    if not rows:
        return
    fields = _fields(model, [*(name for name in rows[0] if name != "id"), "id"])
    columns = list(map(_column, fields[:-1]))
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            statement = f"UPDATE {_table(model)} SET {', '.join(f'{name} = %s' for name in columns)} WHERE id = %s"
            cursor.executemany(statement, list(zip(*_columns(fields, rows), strict=True)))
            return
        changes = ", ".join(f"{name} = given.{name}" for name in columns)
        # Without the keys spelt out, the planner cannot tell how few they are and may read the whole table.
        chosen = "kept.id = given.id AND kept.id = ANY(%s)"
        statement = f"UPDATE {_table(model)} kept SET {changes} FROM {_records(model)} given WHERE {chosen}"
        for batch in batches(rows):
            cursor.execute(statement, [_as_json(fields, batch), [row["id"] for row in batch]])


def save(model: type[Model], rows: Sequence[Row], keys: Sequence[int | None]) -> list[int]:
    """Updates the rows that have a key and inserts the others. Gives the keys of all."""
    update(model, [{**row, "id": key} for row, key in zip(rows, keys, strict=True) if key])
    new = iter(insert(model, [row for row, key in zip(rows, keys, strict=True) if not key]))
    return [key or next(new) for key in keys]


def digest_of(values: Any) -> str:
    """Kept with a row, so that a poll can tell what has changed without reading it."""
    return hashlib.sha256(_in_order(values)).hexdigest()[:16]


def differs(row: Model | None, values: Mapping[str, Any]) -> bool:
    return row is None or any(getattr(row, name) != value for name, value in values.items())


def _fields(model: type[Model], names: Iterable[str]) -> list[Field[Any, Any]]:
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    return [by_name[name] for name in names]


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _column(field: Field[Any, Any]) -> str:
    return connection.ops.quote_name(field.column or "")


def _records(model: type[Model]) -> str:
    return f"json_populate_recordset(NULL::{_table(model)}, %s)"


def _as_json(fields: Sequence[Field[Any, Any]], rows: Sequence[Row]) -> str:
    for field in (field for field in fields if isinstance(field, BinaryField)):
        name = field.attname
        rows = [row if row[name] is None else {**row, name: f"\\x{row[name].hex()}"} for row in rows]
    return _json(rows)


def _columns(fields: Sequence[Field[Any, Any]], rows: Sequence[Row]) -> Iterator[list[Any]]:
    for field in fields:
        values = map(itemgetter(field.attname), rows)
        spell = next((spell for kind, spell in SQLITE_FORMS.items() if isinstance(field, kind)), None)
        yield [None if value is None else spell(value) for value in values] if spell else list(values)


def _literal(column: list[Any]) -> str | None:
    return EMPTY.get(column[0]) if column.count(column[0]) == len(column) else None


def _json(value: Any) -> str:
    return "{}" if value == {} else msgspec.json.encode(value).decode()


@lru_cache(maxsize=16384)
def _moment(at: datetime) -> str:
    """As Django writes it."""
    return at.astimezone(UTC).isoformat(" ").removesuffix("+00:00")


SQLITE_FORMS: dict[type, Callable[[Any], Any]] = {
    JSONField: _json,
    DateTimeField: _moment,
    DateField: date.isoformat,
}
