"""Gives each bundled accounting record a row. Their jobs are stored whole already, so none gets a ruling."""

import zlib
from functools import cache
from itertools import count, islice
from typing import Any

import msgspec
from django.db import migrations

from scheduler_insight.domain.snapshot import AccountingRecord

WINDOW_BITS = -12
BATCH = 2000
AS_THEY_ARE = ("key", "name", "failed", "exit_code", "part", "deleted_by", "wallclock_s", "cpu_s", "peak_memory_mb")


def unbundle(apps: Any, editor: Any) -> None:
    bundles, rows, words, shapes = (apps.get_model("history", n) for n in ("ReceiptBundle", "Receipt", "Word", "Shape"))
    numbers = count()

    @cache
    def word(cluster: int, text: str) -> Any:
        return words.objects.create(cluster_id=cluster, text=text)

    @cache
    def shape(cluster: int, project: str, request: str, slots: int) -> Any:
        # A digest only spares later imports a row, so any unique text will do.
        asked = {"project": project, "request": request, "slots": slots}
        return shapes.objects.create(cluster_id=cluster, digest=str(next(numbers)), size={}, **asked)

    made = (
        rows(
            cluster_id=cluster,
            scheduler_id=one.application,
            at=one.at.timestamp(),
            submitted=one.submitted and one.submitted.timestamp(),
            started=one.started and one.started.timestamp(),
            dated=one.ended is not None,
            succeeded=False,
            scale=0,
            shape=shape(cluster, one.project, one.request, one.slots),
            **{name: word(cluster, getattr(one, name)) for name in ("user", "queue", "node")},
            **{name: getattr(one, name) for name in AS_THEY_ARE},
        )
        for cluster, records in bundles.objects.order_by("pk").values_list("cluster", "records").iterator()
        for one in msgspec.msgpack.decode(zlib.decompress(records, WINDOW_BITS), type=list[AccountingRecord])
    )
    while batch := list(islice(made, BATCH)):
        rows.objects.bulk_create(batch)
    # PostgreSQL changes no table while checks are pending.
    editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("history", "0006_receipts_as_rows")]

    operations = [
        migrations.RunPython(unbundle, migrations.RunPython.noop),
        migrations.DeleteModel(name="ReceiptBundle"),
    ]
