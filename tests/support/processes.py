"""The installed command, in processes of its own."""

import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager


class Installation:
    def __init__(self, home, **env):
        self.home = home
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL")
        }
        self.env = inherited | {"SCHEDULER_INSIGHT_HOME": str(home / "data"), **env}
        self.command = os.environ.get("SCHEDULER_INSIGHT_COMMAND") or shutil.which("scheduler-insight")

    def run(self, *args, stdin="", check=True):
        done = subprocess.run(
            [self.command, *map(str, args)],
            env=self.env,
            cwd=self.home,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    @contextmanager
    def started(self, *args):
        """Gives a function that returns what the process has printed so far."""
        log = self.home / f"{args[0]}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [self.command, *args],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            yield log.read_text
        finally:
            process.terminate()
            process.wait(60)

    @contextmanager
    def serving(self, *args):
        """Gives the address of `serve` or `demo`, without its last slash."""
        with self.started(*args, "--port", "0") as printed:
            yield until(lambda: re.search(r"(http://\S+)/ ", printed()), printed, timeout=300)[1]


def until(condition, explain=lambda: "timed out", timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.2)
    return result
