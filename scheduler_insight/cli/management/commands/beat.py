from typing import Any

from django.core.management import CommandParser

from scheduler_insight.cli import base
from scheduler_insight.cli.celery import add_check_option, check_alive, run_celery
from scheduler_insight.worker.models import Heartbeat


class Command(base.Command):
    help = "Run Celery's scheduler, which hands what is due to the workers. One is enough; a second does no harm."

    def add_arguments(self, parser: CommandParser) -> None:
        add_check_option(parser)

    def handle(self, *args: Any, check: bool, **options: Any) -> None:
        if check:
            check_alive(Heartbeat.Role.BEAT)
        else:
            run_celery("beat")
