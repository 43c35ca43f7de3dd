import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from tqdm import tqdm

from scheduler_insight.cli import base
from scheduler_insight.cli.backups import Announce, write_backup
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
    """The file appears only once it is whole. Only its owner may read it, as it holds password hashes."""
    if path.exists():
        raise CommandError(f"{path} exists, and is never overwritten; name a new file.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}-") as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with draft.open("wb") as target:
            counts = write_backup(target, announce)
            target.flush()
            os.fsync(target.fileno())
        draft.rename(path)
    return counts
