"""The Celery application. Its tasks only call what the embedded loop calls."""

from celery import Celery

from .schedule import due, poll_if_due

app = Celery("scheduler_insight")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task
def start_due_polls() -> None:
    for pk, interval_s in due().values_list("pk", "interval_s"):
        poll_cluster.apply_async((pk,), expires=interval_s)


@app.task
def poll_cluster(pk: int) -> None:
    poll_if_due(pk)
