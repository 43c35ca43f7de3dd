"""The `scheduler-insight` command: Django's own, with the database made ready first."""

import io
import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from importlib.metadata import version

USAGE = """\
usage: scheduler-insight COMMAND [--help]

  demo      serve recorded clusters, with no set-up and no login
  serve     serve the pages and the API, and poll
  cluster   add, list, edit or remove clusters
  poll      poll one cluster now
  why       say why an application waits, or why it ended
  explain   give a verdict on pasted scheduler output
  rules     export or import the catalogue's local edits
  record    save what the collector reads, as a recording
  replay    load a recording as a cluster
  import-accounting
            load Grid Engine's accounting history
  usage     sum the accounting records, by user or project
  user      add, list, edit, unlock or remove users
  token     create, list or revoke API tokens
  doctor    check the installation and each cluster, and say how to mend them
  backup    save the whole database to a file
  restore   load a backup into an empty database
  prune     delete old detail, keeping the shares
  worker    run a Celery worker
  beat      run Celery's scheduler

Django's own commands work too; "scheduler-insight help --commands" lists them.
"""
NEED_NO_DATABASE = {
    "check",
    "collectstatic",
    "doctor",
    "help",
    "makemigrations",
    "migrate",
    "restore",
    "showmigrations",
    "spectacular",
    "sqlmigrate",
}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        return print(USAGE, end="")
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
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(128 + signal.SIGPIPE)


def _run(arguments: list[str]) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands
    from django.db import DatabaseError

    from scheduler_insight.home import OWNERSHIP

    from .database import NO_DRIVER, migrate

    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(NO_DRIVER if "psycopg" in str(error) else str(error))
    if (
        arguments[0] in get_commands()
        and arguments[0] not in NEED_NO_DATABASE
        and not {"-h", "--help"} & set(arguments)
    ):
        try:
            migrate()
        except DatabaseError as error:
            sys.exit(f"Cannot open the database ({str(error).strip()}); check DATABASE_URL and SCHEDULER_INSIGHT_HOME.")
        except OSError as error:
            sys.exit(f"Cannot use {error.filename} ({error.strerror}); {OWNERSHIP}.")
    execute_from_command_line(["scheduler-insight", *arguments])
