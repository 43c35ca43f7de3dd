"""The tests run on SQLite, or with TEST_DATABASE=postgres on a throwaway PostgreSQL."""

import atexit
import os
import shutil
import tempfile

from .support.services import Postgres

home = os.environ["SCHEDULER_INSIGHT_HOME"] = tempfile.mkdtemp(prefix="scheduler-insight-tests-")
os.environ.pop("REDIS_URL", None)
atexit.register(shutil.rmtree, home, ignore_errors=True)

# Processes that the tests start find the server's address here, and start no second one.
if os.environ.get("TEST_DATABASE") == "postgres" and "TEST_POSTGRES_URL" not in os.environ:
    server = Postgres()
    atexit.register(server.close)
    server.start()
    os.environ["TEST_POSTGRES_URL"] = server.url
os.environ["DATABASE_URL"] = os.environ.get("TEST_POSTGRES_URL", "")

from scheduler_insight.settings import *  # noqa: E402, F403

# In a file, so that a live server's threads each have a connection of their own.
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):  # noqa: F405
    DATABASES["default"]["TEST"] = {"NAME": f"{home}/test.sqlite3"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
RATES_PER_MINUTE = {}
