"""Run as a script on an empty database: cuts off every migration in turn, and has it finished."""

from contextlib import suppress
from unittest.mock import patch

import django

django.setup()

from django.db import connection  # noqa: E402
from django.db.migrations.executor import MigrationExecutor  # noqa: E402

from scheduler_insight.cli.database import AtomicExecutor  # noqa: E402


class CutOff(Exception):
    pass


def cut_off(executor, state, migration):
    with patch.object(executor.recorder, "record_applied", side_effect=CutOff), suppress(CutOff):
        executor.apply_migration(state.clone(), migration)
    connection.close()


executor = AtomicExecutor(connection)
executor.recorder.ensure_schema()
state, half_done = executor._create_project_state(), 0
state.apps  # noqa: B018
for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes()):
    tables = connection.introspection.table_names()
    if migration.app_label == "accounts":
        cut_off(executor, state, migration)
        assert connection.introspection.table_names() == tables, f"{migration} was committed without its record"

    # As the last release and Django's own `migrate` leave it.
    cut_off(MigrationExecutor(connection, None), state, migration)
    half_done += connection.introspection.table_names() != tables
    state = AtomicExecutor(connection).apply_migration(state, migration)
print(half_done)
