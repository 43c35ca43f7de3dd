"""Migrating, so that a start which is cut off at any point is finished by the next."""

import fcntl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management.sql import emit_post_migrate_signal
from django.db import Error, connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from scheduler_insight.clusters import disk
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import wording

# Any number that nothing else in the database locks.
MIGRATION_LOCK = 0x5C4ED

# A table, and the name of a column, index or constraint in it. An empty name stands for the table itself.
SchemaPart = tuple[str, str]


def migrate() -> None:
    with migration_lock():
        apply_migrations()


@contextmanager
def migration_lock() -> Iterator[None]:
    """One process at a time: web, worker and beat start together, and often on different machines."""
    if connection.vendor != "postgresql":
        with (settings.HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            # A connection that is lost has given up its lock.
            with suppress(Error):
                cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def apply_migrations(targets: Sequence[tuple[str, str]] | None = None) -> None:
    """All of them, or up to the targets. The caller holds the lock."""
    executor = AtomicExecutor(connection)
    goal = list(executor.loader.graph.leaf_nodes() if targets is None else targets)
    if not (plan := executor.migration_plan(goal)):
        return
    if targets is None and not connection.introspection.table_names():
        _create_tables(executor, [migration for migration, _ in plan])
    else:
        _require_room(migration for migration, _ in plan)
        executor.migrate(goal)
    if targets is None:
        # On this signal Django makes its content types.
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def _create_tables(executor: MigrationExecutor, migrations: Iterable[Migration]) -> None:
    """An empty database has no rows to carry through each earlier schema, which takes ten times as long."""
    record = executor.recorder.Migration
    models: list[Any] = [record, *apps.get_models()]
    with connection.schema_editor() as editor:
        for model in models:
            editor.create_model(model)
        record.objects.bulk_create(record(app=migration.app_label, name=migration.name) for migration in migrations)


class NoRoomToUpgrade(Exception):
    """Its message is one sentence with the cause and the next step."""


def _require_room(migrations: Iterable[Migration]) -> None:
    """Before anything is changed, so that the earlier release still runs on the database."""
    asking = [ask for migration in migrations if (ask := getattr(migration, "room_needed", None))]
    if not asking or Cluster._meta.db_table not in connection.introspection.table_names():
        return
    used, free = disk.room()
    needed: int = max(ask(connection, used) for ask in asking)
    if free is not None and free < needed:
        raise NoRoomToUpgrade(
            f"The upgrade needs {wording.memory(needed / 1024**2)} of free disk, and there is "
            f"{wording.memory(free / 1024**2)}; make room, and start again."
        )


class AtomicExecutor(MigrationExecutor):
    """Records a migration in the transaction that applies it. Django does so only for one that makes no index."""

    def apply_migration(
        self, state: ProjectState, migration: Migration, fake: bool = False, fake_initial: bool = False
    ) -> ProjectState:
        if self._applied_but_not_recorded(state, migration):
            self.recorder.record_applied(migration.app_label, migration.name)
            return migration.mutate_state(state, preserve=False)
        with connection.schema_editor(atomic=migration.atomic) as editor:
            state = migration.apply(state, editor)
            while editor.deferred_sql:
                editor.execute(editor.deferred_sql.pop(0), None)
            self.recorder.record_applied(migration.app_label, migration.name)
        return state

    @cached_property
    def _apps_to_check(self) -> set[str]:
        """Only an app's first pending migration can have been cut off, and none in a new database."""
        is_new = connection.introspection.table_names() == [self.recorder.Migration._meta.db_table]
        return set() if is_new else set(self.loader.migrated_apps)

    def _applied_but_not_recorded(self, state: ProjectState, migration: Migration) -> bool:
        """As Django's own executor leaves one when it is cut off. Its changes were committed together."""
        if migration.app_label not in self._apps_to_check:
            return False
        self._apps_to_check.remove(migration.app_label)
        before, after = _schema_of(state), _schema_of(migration.mutate_state(state))
        if not migration.atomic or not (changed := before ^ after):
            return False
        return _stored_schema({table for table, _ in changed}) & changed == after - before


def _schema_of(state: ProjectState) -> set[SchemaPart]:
    parts = set()
    for options in (model._meta for model in state.apps.get_models(include_auto_created=True)):
        names = [field.column or "" for field in options.local_concrete_fields]
        names += [one.name for one in (*options.indexes, *options.constraints)]
        parts |= {(options.db_table, name) for name in ("", *names)}
    return parts


def _stored_schema(tables: Iterable[str]) -> set[SchemaPart]:
    parts, inspect = set(), connection.introspection
    with connection.cursor() as cursor:
        for table in set(tables) & set(inspect.table_names(cursor)):
            columns = [column.name for column in inspect.get_table_description(cursor, table)]
            parts |= {(table, name) for name in ("", *columns, *inspect.get_constraints(cursor, table))}
    return parts
