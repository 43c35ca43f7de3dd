from django.conf import settings
from django.core.management import CommandError
from django.db import connections


def run_celery(*arguments: str) -> None:
    if not settings.CELERY_BROKER_URL:
        raise CommandError("Celery needs REDIS_URL; without it, scheduler-insight serve polls by itself.")
    # Imported late, so that other commands do not load Celery.
    from scheduler_insight.polling.tasks import app

    # A forked worker must not share this process's connection.
    connections.close_all()
    app.start([*arguments, "--loglevel=WARNING"])
