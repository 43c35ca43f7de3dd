"""Plays the demo's recordings in other processes, so that pages are served meanwhile."""

import gc
import logging
import multiprocessing
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from multiprocessing.pool import Pool
from pathlib import Path

import django
from django.db import connection

from scheduler_insight.clusters.models import Revision
from scheduler_insight.worker.recordings import open_replay

log = logging.getLogger(__name__)

# SQLite has one writer, and writing is about half of a poll.
PROCESSES = 2
# By the name of a cluster, in the order of playing. Each is set when nothing more will be stored for it.
finished: dict[str, threading.Event] = {}


def unfinished() -> list[str]:
    return [name for name, event in finished.items() if not event.is_set()]


@contextmanager
def playing(files: Iterable[Path]) -> Iterator[None]:
    """The shortest first, so that there is soon something to see. Enter it before any thread is started."""
    ordered = sorted(files, key=lambda file: file.stat().st_size)
    finished.update({_name_of(file): threading.Event() for file in ordered})
    with _pool() as pool:
        threading.Thread(target=_play_all, args=(pool, ordered), name="playback", daemon=True).start()
        yield


def _pool() -> Pool:
    # A connection must not cross a fork.
    connection.close()
    gc.freeze()
    # The children inherit this, and leave Ctrl-C to their parent.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        # Forking saves importing everything again, but is not safe on macOS.
        return multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn").Pool(PROCESSES, django.setup)
    finally:
        signal.signal(signal.SIGINT, on_interrupt)


def _play_all(pool: Pool, files: list[Path]) -> None:
    try:
        for name in pool.imap_unordered(_play, files):
            finished[name].set()
            # Open pages say that it is still loading.
            Revision.advance()
        pool.close()
    finally:
        for event in finished.values():
            event.set()
        connection.close()


def _play(file: Path) -> str:
    try:
        for _ in open_replay(file, _name_of(file)).polls():
            pass
    except Exception:
        log.exception("Cannot play %s", file.name)
    return _name_of(file)


def _name_of(file: Path) -> str:
    return file.name.partition(".")[0]
