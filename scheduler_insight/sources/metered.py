"""Counts what a poll asks of the scheduler."""

import re
import time
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from .base import JSON, Reply, Source, SourceError, Trouble

IDENTIFIER = re.compile(r"[^/]*\d{4}[^/]*")


class Calls(Struct):
    """All calls of one poll to one path, whatever their ids and filters."""

    count: int = 0
    failed: int = 0
    size: int = 0
    ms: int = 0


class MeteredSource:
    def __init__(self, inner: Source) -> None:
        self._inner = inner
        self.calls: dict[str, Calls] = {}

    @property
    def endpoints(self) -> Sequence[str]:
        return self._inner.endpoints

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        began = time.monotonic()
        try:
            reply = self._inner.get(endpoint, path, accept)
        except SourceError as error:
            if error.trouble != Trouble.NOT_OBSERVED:
                self._count(path, began, Reply(0))
            raise
        self._count(path, began, reply)
        return reply

    def now(self) -> datetime:
        return self._inner.now()

    def wait(self, seconds: float) -> None:
        self._inner.wait(seconds)

    def _count(self, path: str, began: float, reply: Reply) -> None:
        calls = self.calls.setdefault(IDENTIFIER.sub("{id}", path.partition("?")[0]), Calls())
        calls.count += 1
        calls.failed += reply.status != 200
        calls.size += len(reply.body)
        calls.ms += round(1000 * (time.monotonic() - began))
