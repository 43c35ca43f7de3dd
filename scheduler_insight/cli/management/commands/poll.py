from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_insight.cli import base
from scheduler_insight.domain.wording import counted
from scheduler_insight.worker.poll import poll_now


class Command(base.Command):
    help = "Poll one cluster now."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        cluster = base.live_cluster(name)
        if (result := poll_now(cluster)) is None:
            self.say(f"Another poll of {name} finished first, so this one was not stored.")
            return
        if not result.ok:
            raise CommandError(result.error)
        totals = result.totals
        self.say(
            f"Read {name} in {counted(result.call_count, 'call')} and {result.duration_ms / 1000:.1f} s: "
            f"{counted(totals['nodes_up'], 'node')} up, {counted(sum(totals['states'].values()), 'live application')}, "
            f"{sum(totals['waiting'].values())} waiting; {counted(result.changes, 'change')} stored."
        )
        for notice in cluster.notices:
            self.warn(notice)
