"""Pasted text on its way to a verdict: tidied lines, and what a scheduler's reader finds in them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise

from .causes import State
from .snapshot import Facts, Statement

Span = tuple[int, int]


@dataclass(frozen=True)
class Passage:
    """Lines with single spaces and no prefixes. `numbers` says where each stands in the paste."""

    text: str
    numbers: Sequence[int]

    @classmethod
    def of(cls, lines: Sequence[tuple[int, str]]) -> "Passage":
        return cls("\n".join(line for _, line in lines), [number for number, _ in lines])

    @cached_property
    def flat(self) -> str:
        """On one line, with the same offsets, so that it does not matter where a message was wrapped."""
        return self.text.replace("\n", " ")

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    def _lines_of(self, start: int, end: int) -> slice:
        return slice(bisect_right(self._starts, start) - 1, bisect_right(self._starts, max(start, end - 1)))

    def numbers_of(self, *spans: Span) -> set[int]:
        return {number for span in spans for number in self.numbers[self._lines_of(*span)]}

    def whole_lines(self, span: Span) -> Span:
        lines = self._lines_of(*span)
        return self._starts[lines.start], self._starts[lines.stop] - 1

    def last(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return max(pattern.finditer(self.flat), key=lambda found: found.start(), default=None)

    def without(self, matches: Iterable[re.Match[str]], group: int | str = 0) -> "Passage":
        """With these parts blanked out, and every offset as it was."""
        parts, kept_from = [], 0
        for start, end in (match.span(group) for match in matches):
            blank = "\n".join(" " * len(line) for line in self.text[start:end].split("\n"))
            parts += [self.text[kept_from:start], blank]
            kept_from = end
        return Passage("".join(parts) + self.text[kept_from:], self.numbers)

    def by_job(self, mentions: Iterable[tuple[int, str]]) -> Iterator[tuple[str, "Passage"]]:
        """From offsets at which a job is named. Each line goes with the job that was named last."""
        cuts: list[tuple[int, str]] = []
        previous = 0
        for offset, job in sorted(mentions):
            if not cuts:
                cuts.append((0, job))
            elif job != cuts[-1][1]:
                line_start = self.whole_lines((offset, offset))[0]
                cuts.append((line_start if line_start > previous else offset, job))
            previous = offset
        jobs: dict[str, list[Span]] = {}
        for (start, job), (end, _) in pairwise([*(cuts or [(0, "")]), (len(self.text), "")]):
            jobs.setdefault(job, []).append((start, end))
        for job, spans in jobs.items():
            pieces = (
                zip(self.numbers[self._lines_of(a, b)], self.text[a:b].split("\n"), strict=False) for a, b in spans
            )
            yield job, Passage.of([line for piece in pieces for line in piece])


@dataclass(frozen=True, kw_only=True)
class Sighting:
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
