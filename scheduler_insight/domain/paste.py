"""Pasted text on its way to a verdict: tidied lines, and what a scheduler's reader finds in them."""

from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import merge
from io import StringIO
from itertools import accumulate

from .causes import State
from .regex import Match, Pattern, Span
from .snapshot import Facts, Statement

# Of each scheduler.
MAX_JOBS = 1000


@dataclass(frozen=True)
class Passage:
    """Lines with single spaces and no prefixes. `numbers` says where each stands in the paste.

    A paste may have millions of lines, so no object is kept for each.
    """

    text: str
    numbers: Sequence[int]

    @classmethod
    def of(cls, lines: Iterable[tuple[int, str]]) -> "Passage":
        text, numbers = StringIO(), array("I")
        for number, line in lines:
            text.write(line + "\n")
            numbers.append(number)
        return cls(text.getvalue()[:-1], numbers)

    @classmethod
    def joined(cls, passages: Iterable["Passage"]) -> "Passage":
        text, numbers = StringIO(), array("I")
        for passage in passages:
            if passage.numbers:
                text.write(passage.text + "\n")
                numbers.extend(passage.numbers)
        return cls(text.getvalue()[:-1], numbers)

    @cached_property
    def flat(self) -> str:
        """On one line, with the same offsets, so that it does not matter where a message was wrapped."""
        return self.text.replace("\n", " ")

    @cached_property
    def _starts(self) -> Sequence[int]:
        return array("I", accumulate(map(len, StringIO(self.text + "\n")), initial=0))

    def _lines_of(self, start: int, end: int) -> slice:
        return slice(bisect_right(self._starts, start) - 1, bisect_right(self._starts, max(start, end - 1)))

    def number_at(self, offset: int) -> int:
        return self.numbers[bisect_right(self._starts, offset) - 1]

    def numbers_of(self, *spans: Span) -> set[int]:
        return {number for span in spans for number in self.numbers[self._lines_of(*span)]}

    def whole_lines(self, span: Span) -> Span:
        lines = self._lines_of(*span)
        return self._starts[lines.start], self._starts[lines.stop] - 1

    def part(self, start: int, end: int) -> "Passage":
        return Passage(self.text[start:end].removesuffix("\n"), self.numbers[self._lines_of(start, end)])

    def spans(self, pattern: Pattern, group: int = 0) -> Iterator[Span]:
        return (found.span(group) for found in pattern.finditer(self.flat))

    def last(self, pattern: Pattern, not_after: tuple[str, ...] = ()) -> Match | None:
        matches = (
            found for found in pattern.finditer(self.flat) if not self.flat.endswith(not_after, 0, found.start())
        )
        return next(iter(deque(matches, maxlen=1)), None)

    def without(self, spans: Iterable[Span]) -> "Passage":
        """With these parts, which are in order, blanked out, and every offset as it was."""
        text, kept_from = StringIO(), 0
        for start, end in spans:
            text.write(self.text[kept_from:start])
            text.writelines(
                " " * (len(line) - 1) + ("\n" if line[-1] == "\n" else " ") for line in StringIO(self.text[start:end])
            )
            kept_from = end
        return Passage(text.getvalue() + self.text[kept_from:], self.numbers) if kept_from else self

    def by_job(self, *mentions: Iterable[tuple[int, str]]) -> Iterator[tuple[str, "Passage"]]:
        """From ascending offsets at which a job is named. Each line goes with the job that was named last.

        Gives one more than `MAX_JOBS` if there are more.
        """
        jobs: dict[str, array[int]] = {}
        for job, start, end in self._cuts(merge(*mentions)):
            if job in jobs or len(jobs) <= MAX_JOBS:
                jobs.setdefault(job, array("I")).extend((start, end))
        for job, bounds in jobs.items():
            yield job, self if len(jobs) == 1 else Passage.joined(map(self.part, bounds[::2], bounds[1::2]))

    def _cuts(self, mentions: Iterator[tuple[int, str]]) -> Iterator[tuple[str, int, int]]:
        start, (previous, current) = 0, next(mentions, (0, ""))
        for offset, job in mentions:
            if job != current:
                end = self.text.rfind("\n", previous, offset) + 1 or offset
                yield current, start, end
                start, current = end, job
            previous = offset
        yield current, start, len(self.text)


@dataclass(frozen=True)
class Section:
    """Text that runs from one pattern up to the next of another, or else to the end of its line."""

    opening: Pattern
    closing: Pattern
    longest: int | None = None

    def spans(self, text: str, *, with_opening: bool = False) -> Iterator[Span]:
        closings = (found.start() for found in self.closing.finditer(text))
        closed = end = -1
        for opened in self.opening.finditer(text):
            if opened.start() < end:
                continue
            start = opened.end()
            while closed < start:
                closed = next(closings, len(text))
            end = min(closed, start + (self.longest or len(text)))
            if (line_end := text.find("\n", start, end)) >= 0:
                end = line_end
            yield opened.start() if with_opening else start, end


@dataclass(frozen=True, kw_only=True)
class PastedJob:
    """What a paste says of one job."""

    # The scheduler's words about it, without the job's own.
    passage: Passage
    # Its text is the passage's, unless the reader has put it in the form that a collector gives.
    statement: Statement
    # Whether anything beside a rule's match shows that the text is this scheduler's.
    certain: bool
    id: str = ""
    name: str = ""
    user: str = ""
    queue: str = ""
    state: State | None = None
    scheduler_state: str = ""
    # Worked out from the whole passage, so they outrank what a rule captures from one message.
    facts: Facts = field(default_factory=dict)
    # Where its state and its exit code stand.
    spans: Sequence[Span] = ()
