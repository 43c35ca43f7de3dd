"""Run as a script: upgrades the database, and is killed just before the commit whose number it is given."""

import os
import signal
import sys
from itertools import count

import django

django.setup()

from django.db import connection  # noqa: E402

from scheduler_insight.cli.database import migrate  # noqa: E402

commits, commit = count(1), connection.commit


def commit_or_die():
    if next(commits) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    commit()


connection.commit = commit_or_die
migrate()
