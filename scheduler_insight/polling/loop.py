"""The chores inside the web server's process, for sites without Celery."""

import threading

from django.db import connection

from . import chores, leases
from .models import Pulse
from .pulses import Pulser

TICK_S = 0.5
AFTER_A_FAULT_S = 5


class PollLoop:
    """Each chore has a thread of its own, so a slow cluster or a long import delays no other."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._threads: dict[str, threading.Thread] = {}
        self._ticker = threading.Thread(target=self._run, name="poll-loop", daemon=True)
        self._pulser = Pulser(Pulse.Role.LOOP)

    def start(self) -> None:
        self._ticker.start()

    def stop(self) -> None:
        """Chores under way are abandoned, and freed for the next start."""
        self._stopping.set()
        self._ticker.join()
        try:
            leases.release_all()
            self._pulser.end()
        except Exception as error:
            chores.report("Cannot free the leases", error)

    def _run(self) -> None:
        while not self._stopping.wait(TICK_S):
            try:
                self._tick()
            except Exception as error:
                chores.report("Cannot look up what is due", error)
                connection.close()
                self._stopping.wait(AFTER_A_FAULT_S)
        connection.close()

    def _tick(self) -> None:
        self._threads = {name: thread for name, thread in self._threads.items() if thread.is_alive()}
        for name in chores.due():
            if name not in self._threads:
                self._threads[name] = threading.Thread(target=_do, args=(name,), name=name, daemon=True)
                self._threads[name].start()
        self._pulser.send()


def _do(name: str) -> None:
    try:
        chores.do(name)
    finally:
        connection.close()
