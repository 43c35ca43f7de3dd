"""Whether the background work gets done, and how to mend it if not."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings

from scheduler_insight.domain.wording import counted

from . import heartbeats, leases
from .clock import MAX_SKEW_S, shared_now
from .models import Heartbeat
from .schedule import POLL, due_clusters

LATE_AFTER = timedelta(minutes=1)
BROKER_TIMEOUT_S = 5


class Check(NamedTuple):
    name: str
    ok: bool
    text: str


def polling_is_alive() -> bool:
    """Beat and a worker have a heartbeat only while they reach the broker."""
    roles = set(heartbeats.alive().values_list("role", flat=True))
    return Heartbeat.Role.LOOP in roles or roles >= {Heartbeat.Role.BEAT, Heartbeat.Role.WORKER}


def checks() -> list[Check]:
    alive = list(heartbeats.alive())
    if settings.CELERY_BROKER_URL:
        found = [
            _broker(),
            _running("beat", alive, Heartbeat.Role.BEAT),
            _running("workers", alive, Heartbeat.Role.WORKER),
        ]
    elif polling_is_alive():
        found = [Check("polling", True, f"Running on {_hosts(alive)}.")]
    else:
        found = [Check("polling", False, "Nothing polls; start scheduler-insight serve, without --no-poll.")]
    return found + ([_clocks(alive), _backlog()] if polling_is_alive() else [])


def _broker() -> Check:
    # Imported late, so that the web server does not load it.
    import redis

    try:
        timeouts = {"socket_timeout": BROKER_TIMEOUT_S, "socket_connect_timeout": BROKER_TIMEOUT_S}
        with redis.Redis.from_url(settings.CELERY_BROKER_URL, **timeouts) as client:
            client.ping()
    except ValueError:
        return Check("broker", False, "REDIS_URL is not a Redis address; write it like redis://:PASSWORD@HOST:6379/0.")
    except redis.RedisError as error:
        return Check("broker", False, f"Cannot use Redis ({str(error).rstrip('.')}); start it, or check REDIS_URL.")
    return Check("broker", True, "Redis answers.")


def _running(name: str, alive: Sequence[Heartbeat], role: Heartbeat.Role) -> Check:
    if found := [heartbeat for heartbeat in alive if heartbeat.role == role]:
        return Check(name, True, f"{len(found)} running, on {_hosts(found)}.")
    silence = f"No {role} has been heard from in {heartbeats.SILENT_AFTER.seconds} s"
    return Check(name, False, f"{silence}; start scheduler-insight {role}, with the same DATABASE_URL and REDIS_URL.")


def _clocks(alive: Sequence[Heartbeat]) -> Check:
    worst = max(alive, key=lambda heartbeat: abs(heartbeat.clock_ahead_s), default=None)
    if not worst or abs(worst.clock_ahead_s) <= MAX_SKEW_S:
        return Check("poller clocks", True, f"Within {MAX_SKEW_S} s of the database's.")
    off = f"{abs(worst.clock_ahead_s):.0f} s {'ahead of' if worst.clock_ahead_s > 0 else 'behind'}"
    return Check("poller clocks", False, f"The clock of {worst.host} is {off} the database's; set both by NTP.")


def _backlog() -> Check:
    now = shared_now()
    under_way = leases.unavailable(now)
    if late := [c.name for c in due_clusters(now, LATE_AFTER) if f"{POLL}{c.pk}" not in under_way]:
        overdue = f"{counted(len(late), 'poll')} more than a minute late ({', '.join(late)})"
        return Check("backlog", False, f"{overdue}; read the workers' logs, raise --concurrency or add a worker.")
    return Check("backlog", True, "No poll is late.")


def _hosts(alive: Sequence[Heartbeat]) -> str:
    return ", ".join(sorted({heartbeat.host for heartbeat in alive}))
