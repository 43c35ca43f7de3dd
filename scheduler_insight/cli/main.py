"""The `scheduler-insight` command: Django's own, with the database made ready first."""

import fcntl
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
  user      add a user
  token     create an API token
  worker    run a Celery worker
  beat      run Celery's scheduler

Django's own commands work too; "scheduler-insight help --commands" lists them.
"""
NEED_NO_DATABASE = {
    "check",
    "collectstatic",
    "help",
    "makemigrations",
    "migrate",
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
    from django.core.management import execute_from_command_line, get_commands
    from django.db import DatabaseError

    django.setup()
    if (
        arguments[0] in get_commands()
        and arguments[0] not in NEED_NO_DATABASE
        and not {"-h", "--help"} & set(arguments)
    ):
        try:
            _migrate()
        except DatabaseError as error:
            sys.exit(f"Cannot open the database ({str(error).strip()}); check DATABASE_URL and SCHEDULER_INSIGHT_HOME.")
    execute_from_command_line(["scheduler-insight", *arguments])


def _migrate() -> None:
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    # Commands are often started together, as `serve` and `cluster add` are.
    with (settings.HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
