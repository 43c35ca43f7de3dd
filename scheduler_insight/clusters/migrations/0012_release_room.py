"""SQLite keeps the pages of deleted rows in its file, and with them whatever secrets those rows held."""

import shutil
from pathlib import Path
from typing import Any

from django.db import migrations


def release_room(apps: Any, editor: Any) -> None:
    database = editor.connection
    if database.vendor != "sqlite" or not apps.get_model("history.Cluster").objects.exists():
        return
    with database.cursor() as cursor:
        query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        (used,) = cursor.execute(query).fetchone()
        # VACUUM writes two copies of what is in use.
        if shutil.disk_usage(Path(database.settings_dict["NAME"]).parent).free > 3 * used:
            cursor.execute("VACUUM")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("history", "0011_drop_job_tables")]
    operations = [migrations.RunPython(release_room, migrations.RunPython.noop)]
