"""Counts what a poll asks of the scheduler."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from msgspec import Struct

from scheduler_insight.domain import regex

from .base import JSON, ErrorKind, Output, Piece, Reply, Source, SourceError, post_key

IDENTIFIER = regex.compile(r"[^/]*\d{4}[^/]*")
WORDS_OF_A_COMMAND = 4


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
        with self._counting(IDENTIFIER.sub("{id}", path.partition("?")[0])) as call:
            reply = self._inner.get(endpoint, path, accept)
            call.failed, call.size = reply.status != 200, len(reply.body)
        return reply

    def post(self, endpoint: str, path: str, call: Mapping[str, str]) -> Reply:
        with self._counting(post_key(path, call)) as counted:
            reply = self._inner.post(endpoint, path, call)
            counted.failed, counted.size = reply.status != 200, len(reply.body)
        return reply

    def run(self, *command: str) -> Output:
        with self._counting(" ".join(command[:WORDS_OF_A_COMMAND])) as call:
            output = self._inner.run(*command)
            call.failed, call.size = output.exit != 0, len(output.stdout)
        return output

    def read(self, name: str, start: int, most: int) -> Piece:
        with self._counting(f"file {name}") as call:
            piece = self._inner.read(name, start, most)
            call.failed, call.size = 0, len(piece.data)
        return piece

    def now(self) -> datetime:
        return self._inner.now()

    def wait(self, seconds: float) -> None:
        self._inner.wait(seconds)

    @contextmanager
    def _counting(self, title: str) -> Iterator[Calls]:
        began, call = time.monotonic(), Calls(count=1, failed=1)
        try:
            yield call
        except SourceError as error:
            call.count = error.trouble != ErrorKind.NOT_OBSERVED
            raise
        finally:
            if call.count:
                calls = self.calls.setdefault(title, Calls())
                calls.count += 1
                calls.failed += call.failed
                calls.size += call.size
                calls.ms += round(1000 * (time.monotonic() - began))
