"""Cuts command lines and passwords out of the texts and snapshots that are already stored.

Each batch is a transaction and cleaning twice changes nothing, so it can be stopped and begun again.
"""

import zlib
from typing import Any

from django.db import migrations, transaction

from scheduler_insight.sources.secrets import data_without_secrets, document_without_secrets

TEXTS = {
    "history.Application": ("name", "diagnostics", "tracking_url", "verdict", "ending"),
    "history.ExitState": ("summary", "diagnostics", "statement"),
    "history.VerdictSpan": ("summary", "facts"),
    "history.Blocker": ("holders",),
    "history.AllocationAttempt": ("reason", "text"),
    "history.Node": ("health",),
    "history.StateSpan": ("detail",),
    "history.Cluster": ("error", "notices"),
    "history.Poll": ("error",),
    "catalogue.Reading": ("summary",),
    "ledger.Preemption": ("beneficiaries",),
    "problems.Reading": ("details",),
    "problems.Failure": ("name", "summary"),
    "problems.Change": ("note",),
    "alerts.Alert": ("title", "text"),
}
# A snapshot may have several megabytes.
ROWS_AT_ONCE, SNAPSHOTS_AT_ONCE = 2000, 4


def clean_rows(model: Any, columns: tuple[str, ...], clean: Any, at_once: int) -> None:
    rows, last = model._base_manager.order_by("pk"), 0
    while batch := list(rows.filter(pk__gt=last).values_list("pk", *columns)[:at_once]):
        with transaction.atomic():
            for last, *values in batch:
                pairs = zip(columns, values, map(clean, values), strict=True)
                if changed := {column: new for column, old, new in pairs if new != old}:
                    rows.filter(pk=last).update(**changed)


def clean_snapshot(stored: Any) -> Any:
    if not stored:
        return stored
    text = zlib.decompress(stored[1:]).decode()
    cleaned = document_without_secrets(text)
    return stored if cleaned == text else bytes(stored[:1]) + zlib.compress(cleaned.encode(), 1)


def remove_secrets(apps: Any, editor: Any) -> None:
    database = editor.connection
    if not apps.get_model("history.Cluster").objects.exists():
        return
    if database.vendor == "sqlite":
        database.cursor().execute("PRAGMA secure_delete=ON")
    for model, columns in TEXTS.items():
        clean_rows(apps.get_model(model), columns, data_without_secrets, ROWS_AT_ONCE)
    clean_rows(apps.get_model("history.Poll"), ("snapshot",), clean_snapshot, SNAPSHOTS_AT_ONCE)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [
        ("history", "0007_unbundle_receipts"),
        ("alerts", "0001_initial"),
        ("catalogue", "0002_last_receipt"),
        ("ledger", "0004_span_scales"),
        ("problems", "0001_initial"),
    ]
    operations = [migrations.RunPython(remove_secrets, migrations.RunPython.noop)]
