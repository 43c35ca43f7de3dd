from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from tqdm import tqdm

from scheduler_insight.cli import base
from scheduler_insight.domain.wording import counted
from scheduler_insight.polling import imports


class Command(base.Command):
    help = "Load Grid Engine accounting history. Records that are there already are left alone."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument(
            "files", nargs="+", type=Path, metavar="file", help="plain or gzipped; colons or JSON lines"
        )

    def handle(self, *args: Any, name: str, files: list[Path], **options: Any) -> None:
        cluster = base.named_cluster(name)
        if not (accounting := cluster.scheduler.accounting):
            raise CommandError(f"{name} is a {cluster.scheduler.title} cluster, which has no accounting file.")
        broken = []
        try:
            for file in files:
                imports.check(file, accounting)
        except imports.NotAccounting as error:
            raise CommandError(f"{error} Nothing was imported.") from error
        for file in files:
            size = file.stat().st_size
            with tqdm(
                desc=file.name, total=size, unit="B", unit_scale=True, leave=False, delay=1, mininterval=1
            ) as bar:
                tally = imports.load(cluster, file, accounting, bar.update)
            self._report(file, tally)
            broken += [f"{file} was not read whole: {tally.cut_short}."] * bool(tally.cut_short)
        if broken:
            raise CommandError(f"{' '.join(broken)} What came before is imported; import a whole copy for the rest.")

    def _report(self, file: Path, tally: imports.Tally) -> None:
        for number, reason in tally.reasons.items():
            self.warn(f"{file}, line {number}: skipped, as {reason}.")
        if unlisted := tally.skipped - len(tally.reasons):
            self.warn(f"{file}: {counted(unlisted, 'more line')} skipped.")
        skipped = f", {counted(tally.skipped, 'bad line')} skipped" if tally.skipped else ""
        self.say(f"{file}: {counted(tally.new, 'new record')}, {tally.known:,} already there{skipped}.")
