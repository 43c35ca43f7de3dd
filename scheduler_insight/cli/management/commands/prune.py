from typing import Any

from django.core.management import CommandError, CommandParser
from tqdm import tqdm

from scheduler_insight.cli import base
from scheduler_insight.clusters.times import spoken
from scheduler_insight.domain.wording import counted
from scheduler_insight.problems.models import Acknowledgement
from scheduler_insight.worker import leases, retention


class Command(base.Command):
    help = "Delete a cluster's old applications, polls and states now. The totals of its shares stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument("--keep-days", type=base.between(1, 36_500), required=True, metavar="N")
        parser.add_argument("--dry-run", action="store_true", help="only say what would go")
        base.add_yes_option(parser)

    def handle(self, *args: Any, name: str, keep_days: int, dry_run: bool, **options: Any) -> None:
        cluster = base.named_cluster(name)
        before = retention.horizon(cluster, keep_days)
        old = retention.ended_before(cluster, before).count()
        going = f"the detail from before {spoken(before)}, with up to {counted(old, 'application')}"
        notes = Acknowledgement.objects.filter(problem__cluster=cluster, problem__closed_at__lt=before).count()
        with_notes = f" and {counted(notes, 'acknowledgement')}" if notes else ""
        if dry_run:
            self.say(f"Would delete {going}{with_notes}.")
            return
        self.confirm(f"Delete from {name} {going}{with_notes}?", yes=options["yes"])
        leases.limit_stalls()
        deleted = 0
        try:
            with tqdm(desc="Pruning", total=old, unit=" applications", leave=False, delay=1, mininterval=1) as bar:
                for count in retention.prune(cluster, before):
                    deleted += count
                    bar.update(count)
        except retention.NotNow as error:
            raise CommandError(error) from error
        self.say(
            f"Deleted the detail from before {spoken(before)}, with {counted(deleted, 'application')}{with_notes}."
        )
