"""The product's processes. Each leads a process group of its own, and only those groups are ever signalled."""

import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.processes import Installation

LEASE_S = 3
WORKERS = ("worker-1", "worker-2")
COMMANDS = {
    **dict.fromkeys(WORKERS, ("worker", "--concurrency", "1")),
    "beat": ("beat",),
    "loop": ("serve", "--port", "0"),
}


class Crew:
    def __init__(self, folder, stage_url, database_url, redis_url):
        self._site = Installation(
            folder,
            DATABASE_URL=database_url,
            REDIS_URL=redis_url,
            DJANGO_SETTINGS_MODULE="fault_settings",
            PYTHONPATH=os.pathsep.join(filter(None, [str(Path(__file__).parent / "probe"), os.getenv("PYTHONPATH")])),
            FAULT_STAGE=stage_url,
            SCHEDULER_INSIGHT_LEASE_S=str(LEASE_S),
        )
        self._processes = {}
        self._lock = threading.RLock()

    def start_missing(self, names=COMMANDS):
        """As systemd would. A process that starts while PostgreSQL is away ends by itself."""
        with self._lock:
            for name in names:
                if name not in self._processes or self._processes[name].poll() is not None:
                    # Without REDIS_URL, serve polls beside the workers: the mistake that leases must survive.
                    env = self._site.env | ({"REDIS_URL": ""} if name == "loop" else {})
                    with (self._site.home / f"{name}.log").open("a") as log:
                        self._processes[name] = subprocess.Popen(
                            [self._site.command, *COMMANDS[name]],
                            env=env,
                            cwd=self._site.home,
                            stdin=subprocess.DEVNULL,
                            stdout=log,
                            stderr=log,
                            start_new_session=True,
                        )

    def name_of(self, pid):
        with self._lock, suppress(ProcessLookupError):
            group = os.getpgid(pid)
            return next((name for name, process in self._processes.items() if process.pid == group), None)

    def signal_process(self, pid, number):
        with self._lock, suppress(ProcessLookupError):
            if self.name_of(pid):
                os.kill(pid, number)

    def signal_all_of(self, name, number):
        with self._lock, suppress(ProcessLookupError):
            if (process := self._processes.get(name)) and process.returncode is None:
                os.killpg(process.pid, number)

    def kill(self, name):
        with self._lock:
            self.signal_all_of(name, signal.SIGKILL)
            if process := self._processes.pop(name, None):
                process.wait()

    def close(self):
        for name in COMMANDS:
            self.kill(name)
