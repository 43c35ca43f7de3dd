import gzip
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from django.core.management import CommandError, CommandParser
from django.utils import timezone
from tqdm import tqdm

from scheduler_insight.cli import base
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.times import read_time, spoken
from scheduler_insight.domain.wording import counted
from scheduler_insight.sources.base import SourceError
from scheduler_insight.worker import import_queue, imports, leases
from scheduler_insight.worker.health import polling_is_alive
from scheduler_insight.worker.models import Import
from scheduler_insight.worker.sources import source_of


class Command(base.Command):
    help = "Load the accounting history of Grid Engine or Slurm. Records that are there already are left alone."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument(
            "files",
            nargs="*",
            type=Path,
            metavar="file",
            help="an accounting file, or saved sacct output; plain or gzipped",
        )
        way = parser.add_mutually_exclusive_group()
        way.add_argument("--since", metavar="DATE", help="in place of files: ask Slurm for all since then")
        way.add_argument("--background", action="store_true", help="leave the files to the workers, or to serve")
        way.add_argument("--status", action="store_true", help="show how far each import has got")
        way.add_argument("--cancel", action="store_true", help="end unfinished imports; what they have read stays")

    def handle(self, *args: Any, name: str, files: list[Path], status: bool, cancel: bool, **options: Any) -> None:
        cluster = base.named_cluster(name)
        if not cluster.scheduler.accounting:
            raise CommandError(f"{name} is a {cluster.scheduler.title} cluster, which has no accounting file.")
        if bool(files) == bool(status or cancel or options["since"]):
            raise CommandError("Give either the accounting files, or one of --since, --status and --cancel.")
        if status:
            self._show_status(cluster)
        elif cancel:
            self.say(f"Cancelled {counted(cluster.imports.filter(finished=False).delete()[0], 'import')}.")
        else:
            try:
                with TemporaryDirectory() as folder:
                    files = files or [self._asked_for(cluster, options["since"], Path(folder))]
                    self._import(cluster, files, background=options["background"])
            except imports.NotAccounting as error:
                raise CommandError(error) from error
            except import_queue.Interrupted as error:
                raise CommandError("The import was cancelled, or begun again elsewhere.") from error

    def _asked_for(self, cluster: Cluster, typed: str, folder: Path) -> Path:
        assert cluster.scheduler.accounting
        if not (ask := cluster.scheduler.accounting.ask) or cluster.recording:
            raise CommandError(f"{cluster} cannot be asked for its history; name the accounting files.")
        try:
            since = read_time(typed, now := timezone.now())
        except ValueError as error:
            raise CommandError(f"--since: {error}") from error
        if since >= now:
            raise CommandError("--since must be in the past.")
        file = folder / "sacct.gz"
        try:
            with source_of(cluster) as source, gzip.open(file, "wt", 1, encoding="utf-8") as saved:
                saved.writelines(tqdm(ask(source, since), unit=" days", leave=False, delay=1))
        except SourceError as error:
            raise CommandError(f"{error} Nothing was imported.") from error
        return file

    def _import(self, cluster: Cluster, files: list[Path], *, background: bool) -> None:
        assert cluster.scheduler.accounting
        try:
            for file in files:
                imports.check(cluster, file, cluster.scheduler.accounting)
        except imports.NotAccounting as error:
            raise CommandError(f"{error} Nothing was imported.") from error
        jobs = import_queue.enqueue(cluster, files, background=background)
        # Retention leaves the cluster alone from here on.
        cluster.refresh_from_db()
        if cluster.pruned_from and cluster.kept_since:
            pruned = f"from {spoken(cluster.pruned_from)} to {spoken(cluster.kept_since)}"
            self.warn(f"The time {pruned} has been pruned, so records of that time count as already there.")
        if not background:
            self._import_here(jobs)
            return
        self.say(
            f"Queued {counted(len(jobs), 'file')}. Follow with: scheduler-insight import-accounting {cluster} --status"
        )
        if not polling_is_alive():
            self.warn("Nothing runs that could take them up; start serve, or a worker and beat.")

    def _import_here(self, jobs: list[Import]) -> None:
        # Ctrl-Z in the middle of a batch must not hold up the cluster's polls.
        leases.limit_stalls()
        broken = []
        for job in jobs:
            title = Path(job.path).name
            with tqdm(
                desc=title, total=job.size, unit="B", unit_scale=True, leave=False, delay=1, mininterval=1
            ) as bar:
                tally = import_queue.carry_out(job, bar.update)
            self._report(job.path, tally)
            broken += [f"{job} was not read whole: {tally.cut_short}."] * bool(tally.cut_short)
        if broken:
            raise CommandError(f"{' '.join(broken)} What came before is imported; import a whole copy for the rest.")

    def _show_status(self, cluster: Cluster) -> None:
        jobs = list(cluster.imports.order_by("pk"))
        if not jobs:
            self.say(f"Nothing has been imported into {cluster}.")
        for job in jobs:
            if job.tally:
                self._report(job.path, msgspec.convert(job.tally, imports.Tally, str_keys=True))
                if job.starts > 1:
                    self.say(f"{job}: it was resumed, so what it had stored before counts as already there.")
            elif not job.finished:
                part = min(job.read / (job.size or 1), 1)
                self.say(f"{job}: {part:.0%} read at {spoken(job.changed_at)}." if job.starts else f"{job}: waiting.")
        if failed := [f"{job}: {job.error}" for job in jobs if job.error]:
            raise CommandError("\n".join(failed))

    def _report(self, file: str, tally: imports.Tally) -> None:
        for number, reason in tally.reasons.items():
            self.warn(f"{file}, line {number}: skipped, as {reason}.")
        if unlisted := tally.skipped - len(tally.reasons):
            self.warn(f"{file}: {counted(unlisted, 'more line')} skipped.")
        skipped = f", {counted(tally.skipped, 'bad line')} skipped" if tally.skipped else ""
        self.say(f"{file}: {counted(tally.new, 'new record')}, {tally.known:,} already there{skipped}.")
