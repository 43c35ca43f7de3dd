import zlib

import msgspec
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from scheduler_insight.history.imported import receipts_in
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.record.receipts import record_receipts
from scheduler_insight.schedulers.gridengine.endings.accounting import Reader
from tests.support.cells import record

BUNDLED = ("history", "0005_compact_history")


def test_bundled_records_are_kept_whole_and_known_again(transactional_db):
    lines = [record(1, category="-l h_rt=9"), record(2, 3, "bob"), record(4, submitted=0, start=0, end=0, failed=8)]
    receipts = [Reader().read(line.encode()) for line in lines]
    cell = Cluster.objects.create(name="cell", kind="gridengine")
    old = MigrationExecutor(connection).migrate([BUNDLED]).apps
    try:
        records = zlib.compress(msgspec.msgpack.encode(receipts), wbits=-12)
        bundles = old.get_model("history", "ReceiptBundle").objects
        bundles.create(cluster_id=cell.pk, stem="", at=receipts[0].at, records=records)
    finally:
        call_command("migrate", verbosity=0)
    assert [receipt for _, _, receipt in sorted(receipts_in(cell.receipts.all()))] == receipts
    assert record_receipts(cell, receipts) == 0
