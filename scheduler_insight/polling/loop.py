"""Polling and reclassifying inside the web server's process, for sites without Celery."""

import logging
import threading

from django.db import connection

from scheduler_insight.history.models import Cluster

from .reclassify import behind, reclassify_awhile
from .schedule import due, poll_if_due

log = logging.getLogger(__name__)

TICK_S = 0.5


class PollLoop:
    """Each poll has a thread of its own, so a slow cluster delays no other."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._polls: dict[int, threading.Thread] = {}
        self._ticker = threading.Thread(target=self._run, name="poll-loop", daemon=True)
        self._reclassifier = threading.Thread(target=self._reclassify, name="reclassify", daemon=True)

    def start(self) -> None:
        self._ticker.start()
        self._reclassifier.start()

    def stop(self) -> None:
        """Polls under way are abandoned, and their clusters freed for the next start."""
        self._stopping.set()
        self._ticker.join()
        self._reclassifier.join()
        Cluster.objects.filter(pk__in=[pk for pk, poll in self._polls.items() if poll.is_alive()]).update(
            leased_until=None
        )

    def _run(self) -> None:
        while not self._stopping.wait(TICK_S):
            try:
                for pk in due().values_list("pk", flat=True):
                    if pk not in self._polls or not self._polls[pk].is_alive():
                        self._polls[pk] = threading.Thread(
                            target=self._poll, args=(pk,), name=f"poll-{pk}", daemon=True
                        )
                        self._polls[pk].start()
            except Exception:
                log.exception("Cannot look up which clusters are due")
                connection.close()
        connection.close()

    def _reclassify(self) -> None:
        while not self._stopping.wait(TICK_S):
            try:
                for name in behind():
                    if not self._stopping.is_set():
                        reclassify_awhile(name)
            except Exception:
                log.exception("History could not be read again")
                connection.close()
        connection.close()

    def _poll(self, pk: int) -> None:
        try:
            poll_if_due(pk)
        except Exception:
            log.exception("A poll could not be stored")
        finally:
            connection.close()
