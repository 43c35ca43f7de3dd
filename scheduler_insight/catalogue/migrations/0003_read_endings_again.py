"""Stored verdicts lack `retry_helps`. With no version on record, history is read again in the background."""

from typing import Any

from django.db import migrations


def forget_versions(apps: Any, schema_editor: Any) -> None:
    rows = apps.get_model("catalogue", "Reclassification").objects.using(schema_editor.connection.alias)
    rows.update(catalogue_version="")


class Migration(migrations.Migration):
    dependencies = [("catalogue", "0002_last_receipt")]

    operations = [migrations.RunPython(forget_versions, migrations.RunPython.noop)]
