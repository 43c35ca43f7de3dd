"""Signs of life from beat, the workers and the embedded loop."""

import math
import os
import socket
import time
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from .clock import MAX_SKEW, shared_now
from .models import Heartbeat

EVERY_S = 5
SILENT_AFTER = timedelta(seconds=30)
FORGOTTEN_AFTER = timedelta(days=1)


class HeartbeatSender:
    def __init__(self, role: Heartbeat.Role) -> None:
        self._role = role
        self._sent = -math.inf

    def send(self) -> None:
        """Call it as often as is handy."""
        if time.monotonic() - self._sent < EVERY_S:
            return
        self._sent, now = time.monotonic(), shared_now()
        values = {"at": now, "clock_ahead_s": (timezone.now() - now).total_seconds()}
        if not Heartbeat.objects.filter(**self._identity).update(**values):
            Heartbeat.objects.bulk_create([Heartbeat(**self._identity, **values)], ignore_conflicts=True)
            Heartbeat.objects.exclude(at__range=(now - FORGOTTEN_AFTER, now + FORGOTTEN_AFTER)).delete()

    def end(self) -> None:
        Heartbeat.objects.filter(**self._identity).delete()

    @property
    def _identity(self) -> dict[str, object]:
        return {"role": self._role, "host": socket.gethostname(), "pid": os.getpid()}


def alive() -> QuerySet[Heartbeat]:
    """A heartbeat from the future was sent before the clock stepped back, and says nothing about now."""
    now = shared_now()
    return Heartbeat.objects.filter(at__gt=now - SILENT_AFTER, at__lte=now + MAX_SKEW).order_by("role", "host")


def alive_here(role: Heartbeat.Role) -> bool:
    return alive().filter(role=role, host=socket.gethostname()).exists()
