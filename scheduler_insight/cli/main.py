"""The `scheduler-insight` command: Django's own, with the database made ready first."""

import gc
import io
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.metadata import version

USAGE = """\
usage: scheduler-insight COMMAND [--help]

{}

Django's own commands work too; "scheduler-insight help --commands" lists them."""
NO_DRIVER = "PostgreSQL needs an extra; in the clone, run: pip install '.[postgres]'"
NEED_NO_DATABASE = {
    "check",
    "collectstatic",
    "doctor",
    "help",
    "makemigrations",
    "restore",
    "showmigrations",
    "spectacular",
    "sqlmigrate",
}
# They open no database, or in the case of doctor report the mount themselves.
RUN_ON_ANY_MOUNT = {"check", "collectstatic", "doctor", "help", "spectacular"}
# With Python's own 700, the modules and large snapshots are searched for cycles again and again.
NEW_OBJECTS_A_COLLECTION = 50_000


def main() -> None:
    gc.set_threshold(NEW_OBJECTS_A_COLLECTION)
    arguments = sys.argv[1:]
    if arguments in ([], ["--help"], ["-h"]):
        arguments = ["help"]
    if arguments == ["--version"]:
        return print(version("scheduler-insight"))
    # A job's name may hold letters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Exiting, unlike the default, lets servers and the demo clean up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with ExitStack() as stack:
        if arguments[0] == "demo":
            os.environ.update(
                SCHEDULER_INSIGHT_HOME=stack.enter_context(
                    tempfile.TemporaryDirectory(prefix="scheduler-insight-demo-")
                ),
                DJANGO_SETTINGS_MODULE="scheduler_insight.demo.settings",
                DATABASE_URL="",
                REDIS_URL="",
                SCHEDULER_INSIGHT_URL="",
                SCHEDULER_INSIGHT_PROXY_USER_HEADER="",
            )
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "scheduler_insight.settings")
        try:
            _run([arguments[0].replace("-", "_"), *arguments[1:]])
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            sys.exit(128 + signal.SIGPIPE)


def _run(arguments: list[str]) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import Error

    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(NO_DRIVER if "psycopg" in str(error) else str(error))
    from .base import failed_write
    from .mounts import network_mount_refusal

    if arguments == ["help"]:
        return print(USAGE.format("\n".join(_command_lines())))
    if not {"-h", "--help"} & set(arguments):
        if arguments[0] not in RUN_ON_ANY_MOUNT and (refusal := network_mount_refusal()):
            sys.exit(refusal)
        if _migrates_first(arguments):
            _migrate()
    try:
        execute_from_command_line(["scheduler-insight", *arguments])
        sys.stdout.flush()
    except (Error, OSError) as error:
        if not (sentence := failed_write(error)):
            raise
        sys.exit(sentence)
    finally:
        _drop_unwritten_output()


def _command_lines() -> Iterator[str]:
    from django.core.management import get_commands, load_command_class

    for name in sorted(name for name, app in get_commands().items() if app == __package__):
        purpose = load_command_class(__package__, name).help.partition(". ")[0].removesuffix(".")
        yield f"  {name.replace('_', '-'):<19}{purpose}"


def _migrates_first(arguments: list[str]) -> bool:
    from django.core.management import get_commands

    name, *rest = arguments
    if name == "migrate":
        # Django's own cannot finish a migration that was cut off.
        return set(rest) <= {"--noinput", "--no-input"}
    return name in get_commands() and name not in NEED_NO_DATABASE


def _migrate() -> None:
    from django.db import Error

    from scheduler_insight.home import cannot_use
    from scheduler_insight.storage import outages

    from .database import NoRoomToUpgrade, migrate

    try:
        migrate()
    except NoRoomToUpgrade as error:
        sys.exit(str(error))
    except Error as error:
        if outages.is_unwritable(error):
            sys.exit(f"Cannot start, as {outages.describe(error)}.")
        sys.exit(
            f"Cannot open the database ({outages.reason_of(error)}); check DATABASE_URL and SCHEDULER_INSIGHT_HOME."
        )
    except OSError as error:
        sys.exit(cannot_use(error.filename, error))


def _drop_unwritten_output() -> None:
    """Python would try again as it exits, and print the error a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
