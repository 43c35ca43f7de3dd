"""The tasks inside the web server's process, for sites without Celery."""

import threading

from django.db import connection

from . import leases, tasks
from .heartbeats import HeartbeatSender
from .models import Heartbeat

TICK_S = 0.5
AFTER_A_FAULT_S = 5


class PollLoop:
    """Each task has a thread of its own, so a slow cluster or a long import delays no other."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._threads: dict[str, threading.Thread] = {}
        self._ticker = threading.Thread(target=self._run, name="poll-loop", daemon=True)
        self._sender = HeartbeatSender(Heartbeat.Role.LOOP)

    def start(self) -> None:
        self._ticker.start()

    def stop(self) -> None:
        """Tasks under way are abandoned, and freed for the next start."""
        self._stopping.set()
        self._ticker.join()
        try:
            leases.release_all()
            self._sender.end()
        except Exception as error:
            tasks.report("Cannot free the leases", error)

    def _run(self) -> None:
        while not self._stopping.wait(TICK_S):
            try:
                self._tick()
            except Exception as error:
                tasks.report("Cannot look up what is due", error)
                connection.close()
                self._stopping.wait(AFTER_A_FAULT_S)
        connection.close()

    def _tick(self) -> None:
        self._threads = {name: thread for name, thread in self._threads.items() if thread.is_alive()}
        for name in tasks.due():
            if name not in self._threads:
                self._threads[name] = threading.Thread(target=_do, args=(name,), name=name, daemon=True)
                self._threads[name].start()
        self._sender.send()


def _do(name: str) -> None:
    try:
        tasks.do(name)
    finally:
        connection.close()
