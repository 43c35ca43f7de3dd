from typing import Any

from django.core.management import CommandParser

from scheduler_insight.cli import base
from scheduler_insight.cli.celery import run_celery


class Command(base.Command):
    help = "Run a Celery worker, which polls."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--concurrency", type=base.between(1, 256), default=4, help="polls at once (default: %(default)s)"
        )

    def handle(self, *args: Any, concurrency: int, **options: Any) -> None:
        run_celery("worker", f"--concurrency={concurrency}", "--without-mingle", "--without-gossip")
