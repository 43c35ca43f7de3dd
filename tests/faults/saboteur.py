"""Carries out a fault while the poll that it was planned for waits at its step."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from kombu.exceptions import OperationalError

from scheduler_insight.worker.celery import task

LONGEST_PAUSE_S = 40
SERVICE_AWAY_S = 1


class Saboteur:
    def __init__(self, stage, crew, services, cluster_keys):
        self._stage, self._crew, self._services, self._cluster_keys = stage, crew, services, cluster_keys
        self._mending, self._mends = ThreadPoolExecutor(32), []
        self._restarting = {name: threading.Lock() for name in services}

    def strike(self, take):
        action, _, target = take.fault.kind.partition(" ")
        if target == "reply":
            take.mishap = action
        else:
            getattr(self, f"_{action}")(take, target)

    def mend_all(self):
        for mend in self._mends:
            mend.result()

    def _kill(self, take, target):
        if target == "process":
            self._crew.signal_process(take.pid, signal.SIGKILL)
        else:
            self._crew.kill("beat" if target == "beat" else take.poller)

    def _pause(self, take, target):
        def send(number):
            if target == "process":
                self._crew.signal_process(take.pid, number)
            else:
                self._crew.signal_all_of(take.poller, number)

        def wake():
            deadline = time.monotonic() + LONGEST_PAUSE_S
            while time.monotonic() < deadline:
                later = self._stage.after(take)
                if later and (take.fault.wakes_early or any(other.ended for other in later)):
                    break
                time.sleep(0.005)
            send(signal.SIGCONT)

        send(signal.SIGSTOP)
        self._mends.append(self._mending.submit(wake))

    def _restart(self, take, target):
        service, restarting = self._services[target], self._restarting[target]

        def start():
            try:
                time.sleep(SERVICE_AWAY_S)
                service.start()
            finally:
                restarting.release()

        restarting.acquire()
        service.stop()
        self._mends.append(self._mending.submit(start))

    def _deliver(self, take, target):
        """One copy meets the poll under way, and one comes as it ends."""

        def send():
            with self._restarting["Redis"]:
                try:
                    task.delay(f"poll:{self._cluster_keys[take.cluster]}")
                except OperationalError:
                    # The connection was to the Redis before a restart.
                    task.delay(f"poll:{self._cluster_keys[take.cluster]}")

        def send_late():
            deadline = time.monotonic() + LONGEST_PAUSE_S
            while not (take.ended or self._stage.after(take)) and time.monotonic() < deadline:
                time.sleep(0.005)
            send()

        send()
        self._mends.append(self._mending.submit(send_late))
