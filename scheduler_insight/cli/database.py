import fcntl

from django.conf import settings
from django.core.management import call_command
from django.db import connection

NO_DRIVER = "PostgreSQL needs an extra; in the clone, run: pip install '.[postgres]'"
# Any number that nothing else in the database locks.
MIGRATION_LOCK = 0x5C4ED


def migrate() -> None:
    """One process at a time: web, worker and beat start together, and often on different machines."""
    if connection.vendor != "postgresql":
        with (settings.HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _apply()
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        _apply()
        cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def _apply() -> None:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
