import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.core.management import CommandError, CommandParser

from scheduler_insight.catalogue.paste import explain_text
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.cli import base
from scheduler_insight.cli.printing import paste_lines
from scheduler_insight.explain.pasted import MAX_BYTES, TOO_LONG


class Command(base.Command):
    help = "Give a verdict on pasted scheduler output, from files or standard input. Nothing is stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
        parser.add_argument("--json", action="store_true", dest="as_json", help="one line for each file")
        parser.add_argument("--cluster", default="", help="use this cluster's own rules too")

    def handle(self, *args: Any, files: list[str], as_json: bool, cluster: str, **options: Any) -> None:
        edits, refused = stored_edits(), []
        if cluster:
            base.named_cluster(cluster)
        if not files and sys.stdin.isatty():
            self.warn("Paste the text, then press Ctrl-D.")
        for number, file in enumerate(files or ["-"]):
            try:
                found = explain_text(_read(file), edits, cluster)
            except (OSError, ValidationError) as error:
                reason = error.strerror if isinstance(error, OSError) else error.message
                refused.append(f"{file}: {reason}")
                if as_json:
                    self.stdout.write(json.dumps({"error": reason}))
                continue
            if as_json:
                self.stdout.write(json.dumps(msgspec.to_builtins(found)))
            else:
                heading = [*([""] if number else []), f"==> {file} <=="] if len(files) > 1 else []
                self.say("\n".join([*heading, *paste_lines(found)]))
        if refused:
            raise CommandError("\n".join(refused).translate(base.CONTROL))


def _read(file: str) -> str:
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValidationError(TOO_LONG)
    return data.decode("utf-8-sig", errors="ignore")
