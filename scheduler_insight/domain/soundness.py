"""What any Snapshot must meet to be explained and stored, whatever the scheduler has sent."""

import hashlib
from collections.abc import Iterator

from .snapshot import Snapshot

# Four bytes to a character still fit an entry of a PostgreSQL index.
LONGEST_KEY = 600
DIGEST = 16


class Unsound(ValueError):
    """Its message completes "the scheduler's reply ..."."""


def shortened(key: str, longest: int = LONGEST_KEY) -> str:
    """Keys that differ still do."""
    if len(key) <= longest:
        return key
    return f"{key[: longest - DIGEST - 1]}…{hashlib.sha256(key.encode()).hexdigest()[:DIGEST]}"


def check(snapshot: Snapshot) -> None:
    """Raises `Unsound`. A collector shortens the names that any user may choose, so that no job can stop the polls."""
    for what, names in _keys(snapshot):
        if len(longest := max(names, key=len, default="")) > LONGEST_KEY:
            raise Unsound(f"names {what} with more than {LONGEST_KEY} characters ({longest[:40]}…)")
    for queue in snapshot.queues.values():
        if len(queue.parent) >= len(queue.path) and not _has_a_root(snapshot, queue.path):
            raise Unsound(f"has a queue below itself ({queue.path})" if queue.path else "has a nameless queue")


def _keys(snapshot: Snapshot) -> Iterator[tuple[str, list[str]]]:
    apps = snapshot.applications.values()
    yield "a node", list(snapshot.nodes)
    yield "a queue", [*snapshot.queues, *{app.queue for app in apps}]
    yield "an application", list(snapshot.applications)
    yield "a user", [*{app.user for app in apps}, *(user for queue in snapshot.queues.values() for user in queue.users)]
    yield "a project", list({app.project for app in apps})


def _has_a_root(snapshot: Snapshot, path: str) -> bool:
    *_, top = snapshot.lineage(path)
    return top.parent not in snapshot.queues
