import atexit
import os
import shutil
import tempfile

home = os.environ["SCHEDULER_INSIGHT_HOME"] = tempfile.mkdtemp(prefix="scheduler-insight-tests-")
os.environ.pop("REDIS_URL", None)
atexit.register(shutil.rmtree, home, ignore_errors=True)

from scheduler_insight.settings import *  # noqa: E402, F403

# In a file, so that a live server's threads each have a connection of their own.
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):  # noqa: F405
    DATABASES["default"]["TEST"] = {"NAME": f"{home}/test.sqlite3"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
