import sys
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from tqdm import tqdm

from scheduler_insight.cli import base
from scheduler_insight.cli.backups import Announce, write_backup
from scheduler_insight.cli.files import new_private_file
from scheduler_insight.domain.wording import counted


class Command(base.Command):
    help = "Save the whole database to a file, which either kind of database can load. Polls may go on meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a new file, or - for standard output")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        if file == "-" and sys.stdout.isatty():
            raise CommandError("A backup is not for a terminal; name a file, or redirect the output.")
        try:
            with tqdm(bar_format="{desc}", leave=False, disable=None) as bar:
                announce = bar.set_description_str
                counts = write_backup(sys.stdout.buffer, announce) if file == "-" else _save(Path(file), announce)
        except OSError as error:
            raise CommandError(f"Cannot write {file} ({error.strerror}); no backup was made.") from error
        saved = f"Saved {counted(counts.total(), 'row')}, with {counted(counts['history_cluster'], 'cluster')}."
        (self.warn if file == "-" else self.say)(saved)


def _save(path: Path, announce: Announce) -> Counter[str]:
    try:
        with new_private_file(path) as target:
            return write_backup(target, announce)
    except FileExistsError as error:
        raise CommandError(f"{path} exists, and is never overwritten; name a new file.") from error
