from collections.abc import Iterator
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_insight.cli import base, checks
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.wording import counted
from scheduler_insight.worker.connection_check import Finding, Grade, check_cluster


class Command(base.Command):
    help = "Check the database, broker, workers, clocks and clusters, and say how to mend each. Exits 1 on a failure."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("names", nargs="*", metavar="cluster", help="check only these, and the database")

    def handle(self, *args: Any, names: list[str], **options: Any) -> None:
        failures = 0
        for grade, subject, text in _findings(names):
            self.say(f"{grade:<5} {subject}: {text}")
            failures += grade == Grade.FAIL
        if failures:
            raise CommandError(f"{counted(failures, 'check')} failed.")


def _findings(names: list[str]) -> Iterator[Finding]:
    yield (database := checks.database())
    if database.grade == Grade.FAIL:
        return
    clusters = [base.live_cluster(name) for name in names] or list(Cluster.objects.filter(recording=False))
    if not names:
        yield from checks.installation()
    if not clusters:
        yield Finding(Grade.WARN, "clusters", "None is live; add one with: cluster add NAME --kind yarn --url URL")
    for cluster in clusters:
        yield from check_cluster(cluster)
