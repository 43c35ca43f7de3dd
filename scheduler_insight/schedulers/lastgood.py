"""A part of a poll that cannot be read keeps its last good answer, and a notice gives that answer's age."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Answer, Snapshot
from scheduler_insight.sources.base import ErrorKind, SourceError

T = TypeVar("T")

CLOSED = (ErrorKind.NOT_AUTHORISED, ErrorKind.NOT_FOUND, ErrorKind.NOT_OBSERVED)
MAX_SHOWN = 120


def as_stored(value: object) -> Any:
    """As it will be read back from a stored snapshot."""
    return msgspec.json.decode(msgspec.json.encode(value))


class LastGood:
    """One for each poll. A part's name, such as "the node labels", is both its key and its title in a notice."""

    def __init__(self, before: Snapshot | None, now: datetime) -> None:
        self._before = dict(before.answers) if before else {}
        self._now = now
        self._answers: dict[str, Answer] = {}
        self._notices: dict[str, str] = {}
        self._partial = False

    def read(
        self,
        part: str,
        shape: type[T],
        call: Callable[[], T],
        *,
        every: timedelta = timedelta(),
        may_be_closed: bool = False,
    ) -> T | None:
        """What `call` gives. If that raises `SourceError`, what it last gave, or None if it never gave anything.

        The answer is stored in the snapshot as JSON, and read back as `shape`. One that is younger than `every` is
        used without a call.
        """
        if not self.is_due(part, every) and ((kept := self._kept(part, shape)) is not None or not self.was_read(part)):
            self._answers[part] = self._before[part]
            return kept
        try:
            found = call()
        except SourceError as error:
            self.failed(part, error, may_be_closed=may_be_closed)
            return self._kept(part, shape)
        self._answers[part] = Answer(at=self._now, value=as_stored(found))
        return found

    def attempt(self, part: str, call: Callable[[], T], *, may_be_closed: bool = False) -> T | None:
        """As `read`, for a large answer that the caller can take from the snapshot before: None if `call` fails."""
        try:
            found = call()
        except SourceError as error:
            self.failed(part, error, may_be_closed=may_be_closed)
            return None
        self.succeeded(part)
        return found

    def succeeded(self, part: str) -> None:
        self._answers[part] = Answer(at=self._now)

    def failed(self, part: str, error: SourceError, *, may_be_closed: bool = False) -> None:
        """Many sites never open a part that `may_be_closed`, so a refusal is news only once it has been read."""
        if error.trouble == ErrorKind.STANDBY:
            raise error
        if self.was_read(part):
            self._answers[part] = last = replace(self._before[part], failed=True)
            age = wording.duration((self._now - last.at).total_seconds())
            self._notices[part] = f"Could not read {part}, so the answer of {age} ago is used: {error}"
        elif may_be_closed and error.trouble in CLOSED:
            self._answers[part] = Answer(at=self._now, closed=True)
        else:
            self._notices[part] = f"Could not read {part}: {error}"

    def forget(self, part: str) -> None:
        """For an answer that is known to hold no longer."""
        self._before.pop(part, None)

    def was_read(self, part: str) -> bool:
        """In an earlier poll."""
        return part in self._before and not self._before[part].closed

    def is_due(self, part: str, every: timedelta) -> bool:
        last = self._before.get(part)
        return not last or last.failed or not timedelta() <= self._now - last.at < every

    def records(
        self, noun: str, unreadable: Mapping[str, str], before: Mapping[str, T], *, public: bool = False
    ) -> dict[str, T]:
        """Stands in for single records. `unreadable` says, by id, what is wrong with each; gives those seen before.

        Every user reads the notice, so it names a record only if that is `public`, as a node is.
        """
        part = f"every {noun}"
        if not unreadable:
            self.succeeded(part)
            return {}
        self._partial = True
        kept = {id_: before[id_] for id_ in unreadable if id_ in before}
        id_, why = next(iter(unreadable.items()))
        fate = "It is left out." if len(unreadable) == 1 else "They are left out."
        if last := self._before.get(part):
            self._answers[part] = replace(last, failed=True)
        if kept:
            age = f", up to {wording.duration((self._now - last.at).total_seconds())} ago" if last else ""
            fate = f"What was seen before is shown as it was then{age}."
        example = f"{id_[:MAX_SHOWN]}: " * bool(public and id_) + why[:MAX_SHOWN]
        what = wording.counted(len(unreadable), noun)
        self._notices[part] = f"Could not read {what} ({example}). {fate} Report it with a recording."
        return kept

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(self._notices.values())

    def noted_in(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot with the notices, and with the answers that the next poll may need."""
        notices = (*snapshot.notices, *self.notices)
        return replace(snapshot, answers=self._answers, notices=notices, partial=snapshot.partial or self._partial)

    def _kept(self, part: str, shape: type[T]) -> T | None:
        value: Any = self._before[part].value if part in self._before else None
        try:
            return None if value is None else msgspec.convert(value, shape, str_keys=True)
        except msgspec.ValidationError:
            # Another release stored it in another shape.
            return None
