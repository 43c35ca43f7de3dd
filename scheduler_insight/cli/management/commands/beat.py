from typing import Any

from scheduler_insight.cli import base
from scheduler_insight.cli.celery import run_celery


class Command(base.Command):
    help = "Run Celery's scheduler, which hands due polls to the workers. Run one."

    def handle(self, *args: Any, **options: Any) -> None:
        run_celery("beat")
