"""A part of a poll that cannot be read keeps its last good answer, and a notice gives that answer's age."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Answer, Snapshot
from scheduler_insight.sources.base import SourceError, Trouble

T = TypeVar("T")

CLOSED = (Trouble.NOT_AUTHORISED, Trouble.NOT_FOUND, Trouble.NOT_OBSERVED)
MAX_SHOWN = 120


class LastGood:
    """One for each poll. A part's name, such as "the node labels", is both its key and its title in a notice."""

    def __init__(self, before: Snapshot | None, now: datetime) -> None:
        self._before = before.answers if before else {}
        self._now = now
        self._answers: dict[str, Answer] = {}
        self._notices: dict[str, str] = {}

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
        if self.is_due(part, every) or (kept := self._kept(part, shape)) is None:
            try:
                found = call()
            except SourceError as error:
                self.failed(part, error, may_be_closed=may_be_closed)
                return self._kept(part, shape)
            self._answers[part] = Answer(at=self._now, value=msgspec.to_builtins(found))
            return found
        self._answers[part] = self._before[part]
        return kept

    def attempt(self, part: str, call: Callable[[], T], *, may_be_closed: bool = False) -> T | None:
        """As `read`, for a large answer that the caller can take from the snapshot before: None if `call` fails."""
        try:
            found = call()
        except SourceError as error:
            self.failed(part, error, may_be_closed=may_be_closed)
            return None
        self._answers[part] = Answer(at=self._now)
        return found

    def failed(self, part: str, error: SourceError, *, may_be_closed: bool = False) -> None:
        """Many sites never open a part that `may_be_closed`, so a refusal is news only once it has been read."""
        if error.trouble == Trouble.STANDBY:
            raise error
        if last := self._before.get(part):
            self._answers[part] = replace(last, failed=True)
            age = wording.duration((self._now - last.at).total_seconds())
            self._notices[part] = f"Could not read {part}, so the answer of {age} ago is used: {error}"
        elif not (may_be_closed and error.trouble in CLOSED):
            self._notices[part] = f"Could not read {part}: {error}"

    def is_due(self, part: str, every: timedelta) -> bool:
        last = self._before.get(part)
        return not last or last.failed or not timedelta() <= self._now - last.at < every

    def records(self, noun: str, unreadable: Mapping[str, str], before: Mapping[str, T]) -> dict[str, T]:
        """Stands in for single records. `unreadable` says, by id, what is wrong with each; gives those seen before."""
        part = f"every {noun}"
        if not unreadable:
            self._answers[part] = Answer(at=self._now)
            return {}
        kept = {id_: before[id_] for id_ in unreadable if id_ in before}
        id_, why = next(iter(unreadable.items()))
        fate = "It is left out." if len(unreadable) == 1 else "They are left out."
        if last := self._before.get(part):
            self._answers[part] = replace(last, failed=True)
        if kept:
            age = f", up to {wording.duration((self._now - last.at).total_seconds())} ago" if last else ""
            fate = f"What was seen before is shown as it was then{age}."
        self._notices[part] = (
            f"Could not read {wording.counted(len(unreadable), noun)} ({id_[:MAX_SHOWN] or 'no id'}: "
            f"{why[:MAX_SHOWN]}). {fate} Report it with a recording."
        )
        return kept

    def noted_in(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot with the notices, and with the answers that the next poll may need."""
        return replace(snapshot, answers=self._answers, notices=(*snapshot.notices, *self._notices.values()))

    def _kept(self, part: str, shape: type[T]) -> T | None:
        value: Any = self._before[part].value if part in self._before else None
        try:
            return None if value is None else msgspec.convert(value, shape)
        except msgspec.ValidationError:
            # Another release stored it in another shape.
            return None
