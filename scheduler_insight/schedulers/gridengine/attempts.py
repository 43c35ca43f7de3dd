"""The lines of `schedd_job_info` as allocation attempts, folded by reason."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Application, Attempt, Level

PLACE = regex.compile(r'(queue instance|cluster queue|queue|host) "([^"]*)"')
# The groups are the words beside an amount, which stay.
AMOUNTS = regex.compile(r"\(-l [^)]*\)? ?|(=)[\d.]+[KMGT]?|\d+( slots)|(overloaded):.*")
# Each attempt is a row that is written at every poll.
MAX_JOBS_STORED = 300
MAX_INSTANCES_STORED = 100


def hear(apps: Iterable[Application], messages: Mapping[str, Sequence[str]], now: datetime) -> dict[str, Application]:
    """A job that waits only for queue instances has no line of its own, and takes theirs."""
    general = [_attempt(text, now) for text in messages.get("", ())]
    by_queue = {
        queue: _folded(a for a in general if queue in ("", a.queue)) for queue in {"", *(a.queue for a in general)}
    }
    heard = {}
    for app in apps:
        if app.requests:
            own = _folded(_attempt(text, now) for text in messages.get(app.array or app.id, ()))
            attempts = own or by_queue.get(app.queue, [])
            heard[app.id] = replace(app, heard=tuple(replace(attempt, application=app.id) for attempt in attempts))
    return heard


def to_store(
    waiting: Iterable[Application], messages: Mapping[str, Sequence[str]], now: datetime
) -> tuple[Attempt, ...]:
    first = sorted(waiting, key=lambda app: -app.precedence)[:MAX_JOBS_STORED]
    general = (_attempt(text, now) for text in messages.get("", ())[:MAX_INSTANCES_STORED]) if first else ()
    return (*(attempt for app in first for attempt in app.heard), *general)


def _folded(attempts: Iterable[Attempt]) -> list[Attempt]:
    return list({attempt.gist: attempt for attempt in reversed(list(attempts))}.values())


@lru_cache(maxsize=4096)
def _attempt(text: str, now: datetime) -> Attempt:
    queue = node = ""
    if place := PLACE.search(text):
        queue, _, node = ("", "", place[2]) if place[1] == "host" else place[2].partition("@")
    level: Level = "node" if node else "queue" if queue else "application"
    gist = AMOUNTS.sub(lambda found: "".join(found.groups("")), PLACE.sub(lambda found: found[1], text)).strip()
    return Attempt(at=now, level=level, outcome="skipped", text=text, queue=queue, node=node, gist=gist)
