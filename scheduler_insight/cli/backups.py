"""The whole database as gzipped JSON lines, which SQLite and PostgreSQL both load, a few rows at a time.

After a header, each table has an object that names its columns, and then an array for each row.
"""

import base64
import gzip
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import takewhile
from typing import IO, Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DatabaseError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from scheduler_insight.sources.nesting import bounded_line
from scheduler_insight.storage import outages
from scheduler_insight.storage.transactions import one_moment

from .database import NoRoomToUpgrade, apply_migrations, migration_lock

FORMAT = "scheduler-insight-backup-1"
LONGEST_HEADER = 1 << 20
LONGEST_LINE_MB = 512
# They speak of running processes and open browsers.
LEFT_OUT = {"polling_lease", "polling_pulse", "django_session", "accounts_firstadminlink"}
# Migrating fills these, so a database that has nothing else counts as empty.
GENERATED = ("auth_permission", "django_content_type")
# A poll's snapshot may have several megabytes.
ROWS_AT_ONCE, SNAPSHOTS_AT_ONCE = 500, 4

Model = type[models.Model]
# It is told the name of each table as it is begun.
Announce = Callable[[str], object]


class BackupError(Exception):
    """Its message is one sentence with the cause and the next step."""


def write_backup(target: IO[bytes], announce: Announce) -> Counter[str]:
    """Of one moment, while polls go on. Gives the rows of each table."""
    counts: Counter[str] = Counter()
    with gzip.open(target, "wt", compresslevel=1, encoding="ascii") as lines, one_moment():
        encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
        print(
            encode({"format": FORMAT, "migrations": MigrationExecutor(connection).loader.graph.leaf_nodes()}),
            file=lines,
        )
        for table, model in _tables(apps.get_models(include_auto_created=True)).items():
            announce(table)
            columns = list(_fields(model))
            print(encode({"table": table, "columns": columns}), file=lines)
            at_once = SNAPSHOTS_AT_ONCE if "snapshot" in columns else ROWS_AT_ONCE
            for row in model._base_manager.order_by("pk").values_list(*columns).iterator(at_once):
                print(encode(row), file=lines)
                counts[table] += 1
        print(encode({"rows": counts.total()}), file=lines)
    return counts


def restore_backup(source: IO[bytes], announce: Announce) -> Counter[str]:
    """Loads all or nothing, in the schema of the release that wrote it, and then migrates it as any database."""
    # Another process that started meanwhile would migrate the tables while they are being filled.
    with migration_lock():
        counts = _load_unmigrated(source, announce)
        try:
            apply_migrations()
            connection.cursor().execute("ANALYZE")
        except NoRoomToUpgrade as error:
            raise BackupError(f"The backup is loaded. {error}") from error
        except DatabaseError as error:
            if not outages.is_outage(error):
                raise
            raise BackupError(
                f"The backup is loaded, and the next command will upgrade it; for now {outages.describe(error)}."
            ) from error
    return counts


def _load_unmigrated(source: IO[bytes], announce: Announce) -> Counter[str]:
    try:
        with gzip.open(source) as lines:
            tables = _prepare(_migrations(lines.readline(LONGEST_HEADER)))
            with transaction.atomic():
                return _load(_decoded(lines), tables, announce)
    except (
        EOFError,
        zlib.error,
        gzip.BadGzipFile,
        ValueError,
        LookupError,
        TypeError,
        ValidationError,
        RecursionError,
    ) as error:
        raise BackupError(
            f"This is not a whole backup ({error}); give the file as scheduler-insight backup wrote it."
        ) from error
    except DatabaseError as error:
        if outages.is_outage(error):
            raise BackupError(f"Nothing was restored, as {outages.describe(error)}.") from error
        reason = outages.reason_of(error)
        raise BackupError(f"The database refused the backup ({reason}); nothing was restored.") from error


def _decoded(lines: gzip.GzipFile) -> Iterator[Any]:
    while line := bounded_line(lines, LONGEST_LINE_MB):
        yield json.loads(line)
    if line is None:
        raise ValueError(f"a line is longer than {LONGEST_LINE_MB} MB")


def _tables(found: Iterable[Model]) -> dict[str, Model]:
    return {model._meta.db_table: model for model in found if model._meta.db_table not in LEFT_OUT}


def _fields(model: Model) -> dict[str, "models.Field[Any, Any]"]:
    return {field.attname: field for field in model._meta.concrete_fields if not getattr(field, "generated", False)}


def _as_text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value)


def _migrations(first_line: bytes) -> list[tuple[str, str]]:
    if not first_line.startswith(b'{"format":"scheduler-insight-backup-'):
        raise ValueError("it does not start as one")
    header = json.loads(first_line)
    migrations = [(app, name) for app, name in header["migrations"]]
    if header["format"] != FORMAT or set(migrations) - MigrationExecutor(connection).loader.graph.nodes.keys():
        raise BackupError("This backup was written by a later release of Scheduler Insight; upgrade first.")
    return migrations


def _prepare(migrations: list[tuple[str, str]]) -> dict[str, Model]:
    ours = _tables(apps.get_models(include_auto_created=True)).keys() - set(GENERATED)
    with connection.cursor() as cursor:
        for table in sorted(ours & set(connection.introspection.table_names())):
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                raise BackupError(
                    f"The database is not empty ({table} has rows), and nothing is ever overwritten; "
                    "point DATABASE_URL or SCHEDULER_INSIGHT_HOME at a new one."
                )
    loader = MigrationExecutor(connection).loader
    wanted = {earlier for last in migrations for earlier in loader.graph.forwards_plan(last)}
    if loader.applied_migrations.keys() - wanted:
        _drop_empty_tables()
    apply_migrations(migrations)
    return _tables(loader.project_state(migrations).apps.get_models(include_auto_created=True))


def _drop_empty_tables() -> None:
    """Any command has made today's tables, and the backup needs earlier ones. Not every migration can be undone."""
    apply_migrations()
    with connection.schema_editor() as editor:
        models: list[Any] = [*apps.get_models(include_auto_created=True), MigrationRecorder.Migration]
        for model in models:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(model._meta.db_table)})


def _load(lines: Iterator[Any], tables: dict[str, Model], announce: Announce) -> Counter[str]:
    counts: Counter[str] = Counter()
    heading: Any = next(lines, {})

    def is_a_row(line: Any) -> bool:
        nonlocal heading
        if isinstance(line, list):
            counts[table] += 1
        else:
            heading = line
        return isinstance(line, list)

    with connection.cursor() as cursor:
        for table in GENERATED:
            cursor.execute(f"DELETE FROM {table}")
        while "table" in heading:
            announce(table := heading["table"])
            fields = [_fields(tables[table])[column] for column in heading["columns"]]
            heading = {}
            _insert(cursor, table, fields, takewhile(is_a_row, lines))
        # Reading on to the end has gzip check its sum.
        if heading.get("rows") != counts.total() or next(lines, None):
            raise ValueError("rows are missing")
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    return counts


def _insert(cursor: Any, table: str, fields: Sequence["models.Field[Any, Any]"], rows: Iterable[list[Any]]) -> None:
    """Without model instances, which would be slower and would set automatic dates afresh."""
    quote, database = connection.ops.quote_name, cursor.db
    target = f"{quote(table)} ({', '.join(quote(str(field.column)) for field in fields)})"
    prepared = (
        [field.get_db_prep_save(field.to_python(value), database) for field, value in zip(fields, row, strict=True)]
        for row in rows
    )
    if connection.vendor == "postgresql":
        with database.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for values in prepared:
                copy.write_row(values)
    else:
        cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", prepared)
