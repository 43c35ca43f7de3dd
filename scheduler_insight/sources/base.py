"""The only door to the outside. Nothing that takes a Source opens a socket or reads the clock."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from msgspec import Struct, field

JSON = "application/json"
JOB_FILE = "job file of "


class ErrorKind(StrEnum):
    UNREACHABLE = "unreachable"
    NOT_AUTHORISED = "not-authorised"
    NOT_FOUND = "not-found"
    STANDBY = "standby"
    UNREADABLE = "unreadable"
    TOO_LARGE = "too-large"
    TOO_SLOW = "too-slow"
    NOT_OBSERVED = "not-observed"
    INTERNAL = "internal"


class SourceError(Exception):
    """Its message is one sentence with the cause and the next step."""

    def __init__(self, trouble: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.trouble = trouble


class Reply(Struct, frozen=True, omit_defaults=True):
    status: int
    type: str = ""
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


class Output(Struct, frozen=True):
    exit: int
    stdout: str = ""
    stderr: str = ""


class Piece(Struct, frozen=True):
    """A part of a file, with the size of the whole."""

    start: int
    data: bytes
    size: int


def job_file(owner: str, path: str) -> str:
    """The name under which `Source.read` opens a file that a job chose: only if it is its owner's, and no link."""
    return f"{JOB_FILE}{owner}:{path}"


def post_key(path: str, call: Mapping[str, str]) -> str:
    """What a POST is called in a recording and in a poll's list of calls."""
    return " ".join(("POST", path, *call.values()))


class Source(Protocol):
    @property
    def endpoints(self) -> Sequence[str]:
        """The managers that may answer."""

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        """Raises `SourceError` when there is no reply at all. An error status is a reply."""

    def post(self, endpoint: str, path: str, call: Mapping[str, str]) -> Reply:
        """As `get`, for a scheduler that takes its questions as JSON. The call must only read."""

    def run(self, *command: str) -> Output:
        """Raises `SourceError` unless the command ran to its end. An exit status is an output."""

    def read(self, name: str, start: int, most: int) -> Piece:
        """Up to `most` bytes of a file that the scheduler writes. A start below zero counts from the end."""

    def now(self) -> datetime: ...

    def wait(self, seconds: float) -> None: ...


class LiveSource(Source, Protocol):
    def clock_ahead_s(self) -> float | None:
        """By how much the clock of the host that last answered is ahead of ours, if that can be told."""

    def close(self) -> None: ...
