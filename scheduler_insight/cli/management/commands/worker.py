from typing import Any

from django.core.management import CommandParser

from scheduler_insight.cli import base
from scheduler_insight.cli.celery import add_check_option, check_alive, run_celery
from scheduler_insight.worker.models import Heartbeat
from scheduler_insight.worker.tasks import BESIDE_POLLS


class Command(base.Command):
    help = "Run a Celery worker, which polls, imports, sends alerts, reclassifies and prunes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--concurrency",
            type=base.between(1, 256),
            default=4,
            help="slots that only polls can fill (default: %(default)s)",
        )
        add_check_option(parser)

    def handle(self, *args: Any, concurrency: int, check: bool, **options: Any) -> None:
        if check:
            check_alive(Heartbeat.Role.WORKER)
        else:
            slots = concurrency + len(BESIDE_POLLS)
            run_celery("worker", f"--concurrency={slots}", "--without-mingle", "--without-gossip")
