"""Notes which jobs are stored already. The worker adds them to the trends later, so the upgrade stays quick."""

import time
from typing import Any

from django.db import migrations
from django.db.models import Max


def note_stored_jobs(apps: Any, schema_editor: Any) -> None:
    last = apps.get_model("jobs", "Job").objects.aggregate(last=Max("pk"))["last"]
    for cluster in apps.get_model("history", "Cluster").objects.values_list("pk", flat=True) if last else ():
        uncounted = apps.get_model("trends", "UncountedJobs")
        uncounted.objects.create(cluster_id=cluster, after_key=0, last_key=last, ended_by=time.time())


class Migration(migrations.Migration):
    dependencies = (("trends", "0001_initial"), ("jobs", "0004_forecasts_and_waste"))
    operations = (migrations.RunPython(note_stored_jobs),)
