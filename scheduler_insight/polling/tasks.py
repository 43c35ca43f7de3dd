"""The Celery application. Its tasks only call what the embedded loop calls."""

from celery import Celery

from .reclassify import behind, reclassify_awhile
from .schedule import due, poll_if_due

# The next tick asks again, so these need not pile up behind busy workers.
RECLASSIFY_WITHIN_S = 10

app = Celery("scheduler_insight")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task
def start_due_polls() -> None:
    for pk, interval_s in due().values_list("pk", "interval_s"):
        poll_cluster.apply_async((pk,), expires=interval_s)
    for name in behind():
        reclassify_cluster.apply_async((name,), expires=RECLASSIFY_WITHIN_S)


@app.task
def poll_cluster(pk: int) -> None:
    poll_if_due(pk)


@app.task
def reclassify_cluster(name: str) -> None:
    reclassify_awhile(name)
