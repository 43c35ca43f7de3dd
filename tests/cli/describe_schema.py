"""Run as a script: makes the tables of an empty database, and prints them. With an argument, migration by migration."""

import json
import sys

import django

django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402

from scheduler_insight.cli.database import migrate  # noqa: E402

if sys.argv[1:]:
    call_command("migrate", verbosity=0, skip_checks=True)
else:
    migrate()

inspect, tables = connection.introspection, {}
with connection.cursor() as cursor:
    for table in inspect.table_names(cursor):
        columns = inspect.get_table_description(cursor, table)
        # Names that Django makes up keep a table's earlier name.
        constraints = inspect.get_constraints(cursor, table).values()
        cursor.execute(f"SELECT count(*) FROM {connection.ops.quote_name(table)}")
        tables[table] = {
            "rows": cursor.fetchone()[0],
            "columns": sorted(str((one.name, one.type_code, one.null_ok, one.default)) for one in columns),
            "constraints": sorted(str(sorted(one.items())) for one in constraints),
        }
print(json.dumps(tables))
