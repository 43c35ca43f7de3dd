"""Moves the history of the first release into the job store and its series.

Each batch is one transaction, which deletes the rows that it has converted. So this can be killed at any point, and the
next start goes on where it stopped. The formats are spelt out here, so that later code cannot change what it writes.
"""

from typing import Any

from django.db import migrations

from . import _jobs, _spans
from ._writing import Writer

STEPS = (
    *(_spans.capacities, _spans.standings, _spans.charges, _spans.preemptions, _spans.open_spans, _spans.place_usage),
    *(_jobs.small_tables, _jobs.attempts, _jobs.ended_jobs, _jobs.live_jobs, _jobs.imported_jobs, _jobs.loose_records),
    *(_spans.pictures, _spans.snapshots),
)
# For the log of one batch, and for the tables that are rebuilt at the end.
SPARE_BYTES = 50 * 1024**2


def move(apps: Any, editor: Any) -> None:
    clusters = apps.get_model("history.Cluster").objects.order_by("pk")
    writers = [Writer(apps, editor.connection, cluster) for cluster in clusters]
    # Step by step, since applications keep their keys, and imported jobs must be numbered after those of all clusters.
    for step in STEPS:
        for writer in writers:
            step(writer)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [
        ("jobs", "0001_initial"),
        ("catalogue", "0003_read_endings_again"),
        ("ledger", "0005_open_spans"),
        ("problems", "0003_compressed_pictures"),
    ]
    operations = [migrations.RunPython(move)]

    def room_needed(self, database: Any, used: int) -> int:
        """In bytes. SQLite uses the room of deleted rows at once, and PostgreSQL only when their table is dropped."""
        if database.vendor != "postgresql":
            return min(SPARE_BYTES, 2 * used) + used // 20
        with database.cursor() as cursor:
            cursor.execute("SELECT COALESCE(pg_total_relation_size(to_regclass('history_receipt')), 0)")
            return int(SPARE_BYTES + cursor.fetchone()[0] + used // 4)
