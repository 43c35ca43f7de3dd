import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from tqdm import tqdm

from scheduler_insight.cli import base
from scheduler_insight.cli.backups import BackupError, restore_backup
from scheduler_insight.domain.wording import counted


class Command(base.Command):
    help = "Load a backup into an empty database, of either kind."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="as backup wrote it, or - for standard input")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        try:
            with (
                nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source,
                tqdm(bar_format="{desc}", leave=False, disable=None) as bar,
            ):
                counts = restore_backup(source, bar.set_description_str)
        except BackupError as error:
            raise CommandError(error) from error
        except OSError as error:
            sentence = (
                base.failed_write(error) or f"Cannot use {error.filename or file} ({error.strerror}); check the path."
            )
            raise CommandError(sentence) from error
        self.say(f"Restored {counted(counts.total(), 'row')}, with {counted(counts['history_cluster'], 'cluster')}.")
