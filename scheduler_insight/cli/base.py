import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import Error
from tqdm import tqdm

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.home import NO_ROOM
from scheduler_insight.sources.recording import RecordingError
from scheduler_insight.storage import outages

T = TypeVar("T")
CONTROL = dict.fromkeys([*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)], "?")


class Command(BaseCommand):
    requires_system_checks = ()
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except RecordingError as error:
            raise CommandError(error) from error
        except (Error, OSError) as error:
            if sentence := failed_write(error):
                raise CommandError(sentence) from error
            raise
        except ValidationError as error:
            by_field = getattr(error, "message_dict", {"": error.messages})
            messages = (f"{field}: {text}".removeprefix(": ") for field, texts in by_field.items() for text in texts)
            raise CommandError(" ".join(messages)) from error

    def say(self, text: str) -> None:
        """A job's name must not be able to drive the terminal."""
        self.stdout.write(text.translate(CONTROL))
        self.stdout.flush()

    def warn(self, text: str) -> None:
        self.stderr.write(text.translate(CONTROL), style_func=str)

    def confirm(self, question: str, *, yes: bool) -> None:
        """Call it before deleting, with a question that names all that will go. Raises unless the answer is yes.

        Only a person at a terminal is asked: a script has asked for the deletion by naming the command.
        """
        if yes or not (sys.stdin and sys.stdin.isatty()):
            return
        self.stderr.write(f"{question.translate(CONTROL)} [y/N] ", style_func=str, ending="")
        self.stderr.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was changed.")


def failed_write(error: BaseException) -> str:
    """One sentence, if a disk is full or the database is away. Empty for any other error."""
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return f"Cannot write {error.filename or 'the output'} ({error.strerror}); make room, and try again."
    return f"This was not finished, as {outages.describe(error)}." if outages.is_outage(error) else ""


def add_yes_option(parser: ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="on a terminal, do not ask before deleting")


def named_cluster(name: str) -> Cluster:
    if cluster := Cluster.objects.filter(name=name).first():
        return cluster
    known = ", ".join(Cluster.objects.values_list("name", flat=True))
    raise CommandError(
        f"There is no cluster called {name}; {f'there is {known}' if known else 'add one with: cluster add'}."
    )


def named_user(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    raise CommandError(f"There is no user called {name}; add one with: user add {name} --role viewer")


def live_cluster(name: str) -> Cluster:
    if (cluster := named_cluster(name)).recording:
        raise CommandError(f"{name} is a recording, with no scheduler behind it; name a live cluster.")
    return cluster


def progress(items: Iterable[T], total: int, title: str) -> Iterable[T]:
    return tqdm(items, title, total, leave=False, unit="frame", delay=1, mininterval=0.5)


def between(least: int, most: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise ArgumentTypeError(f"give a whole number from {least} to {most}")
        return int(text)

    return whole_number
