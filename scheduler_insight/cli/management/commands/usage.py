import json
from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.core.management import CommandParser

from scheduler_insight.cli import base
from scheduler_insight.clusters.state import state_at
from scheduler_insight.clusters.times import spoken
from scheduler_insight.jobs.usage import GROUPS, day_of, usage_by


class Command(base.Command):
    help = "Sum the accounting records of a Grid Engine cluster, in seconds."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument("--by", choices=GROUPS, default="user", help="default: %(default)s")
        parser.add_argument(
            "--days", type=base.between(1, 36500), help="from the start of the day, in UTC, so many days ago"
        )
        parser.add_argument("--json", action="store_true", dest="as_json", help="one line for each")

    def handle(self, *args: Any, name: str, by: str, days: int | None, as_json: bool, **options: Any) -> None:
        cluster = base.named_cluster(name)
        since = datetime.combine(day_of(cluster.now - timedelta(days)), time(), UTC) if days else None
        rows = usage_by(state_at(cluster), by, since)
        if not rows:
            self.warn(f"{name} has no accounting records{' from that time' if days else ''}; see import-accounting.")
        elif as_json:
            self.stdout.write("\n".join(json.dumps(row._asdict()) for row in rows))
        else:
            if since:
                self.warn(f"Runs that ended since {spoken(since)}:")
            width = max(len(by), *(len(row.name) for row in rows), len("(none)"))
            self.say(f"{by:<{width}} {'runs':>10} {'wallclock':>15} {'slot time':>15} {'cpu':>15}")
            for who, runs, *seconds in rows:
                self.say(f"{who or '(none)':<{width}} {runs:>10} " + " ".join(f"{amount:>15.0f}" for amount in seconds))
