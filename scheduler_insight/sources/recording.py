"""Recordings: one JSON line for each moment, holding what a collector read then."""

import codecs
import json
import lzma
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct, field

from .base import JOB_FILE, JSON, ErrorKind, Output, Piece, Reply, Source, SourceError, post_key
from .nesting import bounded_line

XZ_MAGIC = b"\xfd7zXZ\x00"
MAX_FRAME_MB = 512


class Frame(Struct, omit_defaults=True):
    at: Annotated[datetime, Meta(tz=True)]
    note: str = ""
    replies: dict[str, Reply] = field(default_factory=dict)
    commands: dict[str, Output] = field(default_factory=dict)
    # A whole file as text, or an `Excerpt` of it. A byte that is not UTF-8 is a lone surrogate.
    files: dict[str, Any] = field(default_factory=dict)


class Excerpt(Struct):
    size: int
    # By the offset at which each starts.
    pieces: dict[str, str] = field(default_factory=dict)


# From a path, or from a command line.
StandIn = Callable[[Frame, str], Reply | Output | None]


class Redaction(NamedTuple):
    """Takes the secrets out of each kind of answer. A file's bytes must keep their length."""

    reply: Callable[[str, Reply], Reply] = lambda path, reply: reply
    output: Callable[[str, Output], Output] = lambda command, output: output
    piece: Callable[[str, bytes], bytes] = lambda name, data: data


class RecordingError(Exception):
    """Its message is one sentence with the cause and the next step."""


def read_frames(path: Path) -> Iterator[Frame]:
    """The frames of a recording, plain or packed with xz."""
    number, last = 0, None
    try:
        with path.open("rb") as raw, lzma.LZMAFile(raw) if raw.peek().startswith(XZ_MAGIC) else raw as lines:
            while (line := bounded_line(lines, MAX_FRAME_MB)) != b"":
                number += 1
                if line is None:
                    raise _damaged(path, f"line {number} is longer than {MAX_FRAME_MB} MB")
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    # Unlike msgspec, json reads lone surrogates.
                    frame = msgspec.convert(json.loads(line.decode()), Frame)
                    if last and frame.at < last:
                        raise _damaged(path, f"line {number} is dated before the line above it")
                    last = frame.at
                    yield frame
    except OSError as error:
        raise RecordingError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except (EOFError, lzma.LZMAError) as error:
        raise _damaged(path, f"its xz data is cut short or corrupt after line {number}") from error
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise _damaged(path, f"line {number} is not a frame in UTF-8 JSON ({error})") from error
    if last is None:
        raise _damaged(path, "it holds no frames")


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    """Never overwrites. The file is whole after each frame's end, even if `frames` raises."""
    with path.open("xb") as raw, lzma.LZMAFile(raw, "w") if path.suffix == ".xz" else raw as lines:
        for frame in frames:
            lines.write(json.dumps(msgspec.to_builtins(frame)).encode() + b"\n")


def _damaged(path: Path, detail: str) -> RecordingError:
    return RecordingError(f"{path} is not a whole recording: {detail}; copy or record it again.")


def _key(source: Source, endpoint: str, path: str) -> str:
    """A path on a manager, and a whole address elsewhere."""
    return path if endpoint in source.endpoints or "://" not in endpoint else endpoint + path


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class ReplaySource:
    """Stands in for the scheduler at one recorded moment."""

    endpoints = ("the recorded scheduler",)

    def __init__(self, frame: Frame, stand_in: StandIn) -> None:
        self._frame = frame
        self._stand_in = stand_in

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        path = _key(self, endpoint, path)
        if isinstance(reply := self._frame.replies.get(path) or self._stand_in(self._frame, path), Reply):
            return reply
        raise SourceError(ErrorKind.NOT_OBSERVED, f"This frame holds no reply to {path}; record the cluster again.")

    def post(self, endpoint: str, path: str, call: Mapping[str, str]) -> Reply:
        return self.get(endpoint, post_key(path, call))

    def run(self, *command: str) -> Output:
        line = " ".join(command)
        if not isinstance(output := self._frame.commands.get(line) or self._stand_in(self._frame, line), Output):
            raise SourceError(
                ErrorKind.NOT_OBSERVED, f"This frame holds no output of {line}; record the cluster again."
            )
        return Output(output.exit, _bytes(output.stdout).decode(errors="replace"), output.stderr)

    def read(self, name: str, start: int, most: int) -> Piece:
        recorded = self._frame.files.get(name)
        if isinstance(recorded, str):
            excerpt = Excerpt(len(_bytes(recorded)), {"0": recorded})
        else:
            excerpt = msgspec.convert(recorded or Excerpt(0), Excerpt)
        start = max(excerpt.size + start, 0) if start < 0 else start
        found = [_bytes(text)[start - int(at) :][:most] for at, text in excerpt.pieces.items() if int(at) <= start]
        if not found:
            kind = ErrorKind.NOT_OBSERVED if name.startswith(JOB_FILE) else ErrorKind.NOT_FOUND
            raise SourceError(kind, f"This frame holds no file {name}.")
        return Piece(start, max(found, key=len), excerpt.size)

    def now(self) -> datetime:
        return self._frame.at

    def wait(self, seconds: float) -> None:
        """The recording has waited already."""


class RecordingSource:
    """Passes calls on, and keeps their replies as one frame."""

    def __init__(self, inner: Source, redact: Redaction) -> None:
        self._inner = inner
        self._redact = redact
        self.frame = Frame(inner.now())

    @property
    def endpoints(self) -> Sequence[str]:
        return self._inner.endpoints

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        return self._kept(_key(self, endpoint, path), self._inner.get(endpoint, path, accept))

    def post(self, endpoint: str, path: str, call: Mapping[str, str]) -> Reply:
        return self._kept(post_key(path, call), self._inner.post(endpoint, path, call))

    def _kept(self, key: str, reply: Reply) -> Reply:
        self.frame.replies[key] = self._redact.reply(key, Reply(reply.status, reply.type, reply.body))
        return reply

    def run(self, *command: str) -> Output:
        output, line = self._inner.run(*command), " ".join(command)
        self.frame.commands[line] = self._redact.output(line, output)
        return output

    def read(self, name: str, start: int, most: int) -> Piece:
        piece = self._inner.read(name, start, most)
        excerpt = self.frame.files.setdefault(name, Excerpt(piece.size))
        excerpt.size = piece.size
        data = piece.data if name.startswith(JOB_FILE) else self._redact.piece(name, piece.data)
        excerpt.pieces[str(piece.start)] = data.decode(errors="surrogateescape")
        return piece

    def now(self) -> datetime:
        # The clock that a replay will have, so that it makes the same calls.
        return self.frame.at

    def wait(self, seconds: float) -> None:
        self._inner.wait(seconds)
