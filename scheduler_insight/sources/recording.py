"""Recordings: one JSON line for each moment, holding what a collector read then."""

import codecs
import lzma
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from .base import JSON, Reply, Source, SourceError, Trouble

XZ_MAGIC = b"\xfd7zXZ\x00"
MAX_FRAME_MB = 512


class Frame(Struct, omit_defaults=True):
    at: Annotated[datetime, Meta(tz=True)]
    note: str = ""
    replies: dict[str, Reply] = field(default_factory=dict)
    commands: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)


StandIn = Callable[[Frame, str], Reply | None]


class RecordingError(Exception):
    """Its message is one sentence with the cause and the next step."""


def read_frames(path: Path) -> Iterator[Frame]:
    """The frames of a recording, plain or packed with xz."""
    number, last = 0, None
    try:
        with path.open("rb") as raw, lzma.LZMAFile(raw) if raw.peek().startswith(XZ_MAGIC) else raw as lines:
            while line := lines.readline(MAX_FRAME_MB << 20):
                number += 1
                if len(line) == MAX_FRAME_MB << 20:
                    raise _damaged(path, f"line {number} is longer than {MAX_FRAME_MB} MB")
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    frame = msgspec.json.decode(line, type=Frame)
                    if last and frame.at < last:
                        raise _damaged(path, f"line {number} is dated before the line above it")
                    last = frame.at
                    yield frame
    except OSError as error:
        raise RecordingError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except (EOFError, lzma.LZMAError) as error:
        raise _damaged(path, f"its xz data is cut short or corrupt after line {number}") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _damaged(path, f"line {number} is not a frame in UTF-8 JSON ({error})") from error
    if last is None:
        raise _damaged(path, "it holds no frames")


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    """Never overwrites. The file is whole after each frame's end, even if `frames` raises."""
    with path.open("xb") as raw, lzma.LZMAFile(raw, "w") if path.suffix == ".xz" else raw as lines:
        for frame in frames:
            lines.write(msgspec.json.encode(frame) + b"\n")


def _damaged(path: Path, detail: str) -> RecordingError:
    return RecordingError(f"{path} is not a whole recording: {detail}; copy or record it again.")


class ReplaySource:
    """Stands in for the scheduler at one recorded moment."""

    endpoints = ("the recorded scheduler",)

    def __init__(self, frame: Frame, stand_in: StandIn) -> None:
        self._frame = frame
        self._stand_in = stand_in

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        if reply := self._frame.replies.get(path) or self._stand_in(self._frame, path):
            return reply
        raise SourceError(Trouble.NOT_OBSERVED, f"This frame holds no reply to {path}; record the cluster again.")

    def now(self) -> datetime:
        return self._frame.at

    def wait(self, seconds: float) -> None:
        """The recording has waited already."""


class RecordingSource:
    """Passes calls on, and keeps their replies as one frame."""

    def __init__(self, inner: Source, redact: Callable[[str, Reply], Reply]) -> None:
        self._inner = inner
        self._redact = redact
        self.frame = Frame(inner.now())

    @property
    def endpoints(self) -> Sequence[str]:
        return self._inner.endpoints

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        reply = self._inner.get(endpoint, path, accept)
        self.frame.replies[path] = self._redact(path, Reply(reply.status, reply.type, reply.body))
        return reply

    def now(self) -> datetime:
        # The clock that a replay will have, so that it makes the same calls.
        return self.frame.at

    def wait(self, seconds: float) -> None:
        self._inner.wait(seconds)
