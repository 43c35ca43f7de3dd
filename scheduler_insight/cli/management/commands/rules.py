import getpass
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_insight.catalogue import reclassify, store, transfer
from scheduler_insight.catalogue.preview import preview
from scheduler_insight.cli import base
from scheduler_insight.domain.wording import counted
from scheduler_insight.worker.reclassify import step

WAY_OUT = (
    "Leave a cluster's rules out with --skip-cluster NAME, or use them for another with --rename-cluster NAME=NEW."
)


class Command(base.Command):
    help = "Export or import the catalogue's local edits, or read history again now."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        export = actions.add_parser("export", help="print the local edits as YAML")
        export.add_argument("--whole", action="store_true", help="the built-in rules too")
        import_ = actions.add_parser("import", help="add or replace the rules of a YAML file")
        import_.add_argument("file", type=Path)
        import_.add_argument("--dry-run", action="store_true", help="only say what would change")
        import_.add_argument(
            "--skip-cluster", action="append", default=[], metavar="NAME", help="leave out this cluster's rules"
        )
        import_.add_argument(
            "--rename-cluster", action="append", default=[], metavar="OLD=NEW", help="use OLD's rules for NEW"
        )
        base.add_yes_option(import_)
        actions.add_parser("reclassify", help="read history with the catalogue in force, as serve and worker do")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "export":
            self.stdout.write(transfer.export(store.stored_edits(), whole=options["whole"]))
        elif action == "import":
            clusters = transfer.cluster_choices(options["skip_cluster"], options["rename_cluster"])
            self._import(options["file"], clusters, dry_run=options["dry_run"], yes=options["yes"])
        else:
            self._reclassify()

    def _import(self, file: Path, clusters: dict[str, str], *, dry_run: bool, yes: bool) -> None:
        try:
            with file.open("rb") as stream:
                data = stream.read(transfer.MAX_BYTES + 1)
        except OSError as error:
            raise CommandError(f"Cannot read {file} ({error.strerror}).") from error
        old, warnings = store.stored_edits(), list[str]()
        try:
            new = transfer.imported(data, old, clusters, warnings.append)
        except transfer.MissingClusters as missing:
            raise CommandError(" ".join([*missing.messages, WAY_OUT])) from missing
        foreseen = preview(old, new, warnings)
        for rule in foreseen.rules:
            where = f" for {rule.cluster}" if rule.cluster else ""
            self.say(f"{rule.key}{where}: {', '.join(change.field for change in rule.fields)}")
        for warning in foreseen.warnings:
            self.warn(warning)
        if not dry_run:
            if replaced := sorted({key for (cluster, key), edit in old.items() if new.get((cluster, key)) != edit}):
                self.confirm(f"Replace the local version of {', '.join(replaced)}?", yes=yes)
            store.save(old, new, f"{getpass.getuser()} (command line)", "Imported a file")
        verdicts = f"{foreseen.changed:,} of {counted(foreseen.examined, 'verdict')}"
        effect = f"{counted(len(foreseen.rules), 'rule')}, and {verdicts}"
        self.say(f"This would change {effect}. Nothing was saved." if dry_run else f"This changes {effect}.")

    def _reclassify(self) -> None:
        for run in reclassify.progress():
            while step(run.cluster):
                pass
        for run in reclassify.progress():
            self.say(
                f"{run.cluster}: {counted(run.done, 'application')} read, {counted(run.changed, 'verdict')} changed"
            )
