import socket

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connections

from scheduler_insight.worker.heartbeats import SILENT_AFTER, alive_here
from scheduler_insight.worker.models import Heartbeat


def run_celery(*arguments: str) -> None:
    if not settings.CELERY_BROKER_URL:
        raise CommandError("Celery needs REDIS_URL; without it, scheduler-insight serve polls by itself.")
    # Imported late, so that other commands do not load Celery.
    from scheduler_insight.worker.celery import app

    # A forked worker must not share this process's connection.
    connections.close_all()
    app.start([*arguments, "--loglevel=WARNING"])


def add_check_option(parser: CommandParser) -> None:
    parser.add_argument("--check", action="store_true", help="start nothing; exit with 0 if one is alive on this host")


def check_alive(role: Heartbeat.Role) -> None:
    if not alive_here(role):
        raise CommandError(
            f"No {role} on {socket.gethostname()} has been heard from in {SILENT_AFTER.seconds} s; "
            "read its log, or run: scheduler-insight doctor"
        )
