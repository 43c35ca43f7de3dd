"""The error in a pasted log, which is more often a framework's output than the scheduler's."""

from typing import NamedTuple

from msgspec.structs import replace

from scheduler_insight.domain.causes import Basis, Cause
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.verdict import Verdict

from .. import tidy
from .root_error import RootError, Strength, has_a_summary, match_of, root_error
from .verdicts import UNEXPLAINED, explained_by, root_cause_of

# Only this much is searched, around the last of these words.
MAX_CHARACTERS = 100_000
SIGNS = ("Traceback (most", "Caused by", "Exception", "rror", "ERROR")
UNKNOWN = "An error that the catalogue does not know. Its likeliest line: "
# Mail and editors wrap at these widths.
NARROWEST, WIDEST = 60, 132
ASK_FOR_MORE = "Paste the scheduler's report on the job too, or add a rule for this message."


class PastedError(NamedTuple):
    root: RootError
    catalogue: Catalogue

    def alone(self) -> Verdict:
        """Where the text says nothing of a job."""
        error, told = self.root.error, self.added_to(Verdict(cause=Cause.OTHER, summary=""))
        if match := match_of(error.text, error.process, self.catalogue):
            return replace(told, cause=match.rule.cause, basis=told.basis if match.rule.blocks else Basis.UNKNOWN)
        if self.root.strength >= Strength.ERROR:
            return told
        return Verdict(
            cause=Cause.OTHER,
            summary=UNKNOWN + error.text,
            basis=Basis.UNKNOWN,
            next_step=ASK_FOR_MORE,
            root_cause=root_cause_of(error),
        )

    def added_to(self, verdict: Verdict) -> Verdict:
        told = explained_by(verdict, self.root.error, self.catalogue)
        root_cause = told.root_cause and replace(told.root_cause, excerpt=self.root.error.excerpt)
        return replace(told, root_cause=root_cause)

    def explains(self, verdict: Verdict) -> bool:
        """Whether it says more than the scheduler's own words in the text do."""
        if verdict.cause in (Cause.NONE, Cause.AWAITING_RESOURCES):
            # A client that crashes has last reported its job as running.
            return self.root.strength >= Strength.ERROR and not verdict.rule and bool(self.root.error.where)
        if self.root.strength == Strength.WRAPPER:
            return has_a_summary(self.root.error, self.catalogue) and verdict.cause == Cause.APPLICATION_ERROR
        return verdict.cause in UNEXPLAINED and self.root.strength != Strength.LOOKS_BAD


def pasted_error(text: str, catalogue: Catalogue) -> PastedError | None:
    end = next((at + MAX_CHARACTERS // 4 for sign in SIGNS if (at := text.rfind(sign)) >= 0), len(text))
    start = 0 if len(text) <= MAX_CHARACTERS else text.rfind("\n", 0, max(end - MAX_CHARACTERS, 0)) + 1
    start = max(start, end - 2 * MAX_CHARACTERS)
    lines = list(tidy.plain_lines(text[start : max(end, MAX_CHARACTERS)], first=text.count("\n", 0, start) + 1))
    if not (root := root_error(lines, catalogue, to_its_end=False)):
        return None
    if _known(root, catalogue) < 2 and (whole := _unwrapped(lines)):
        other = root_error(whole, catalogue, to_its_end=False)
        root = other if other and _known(other, catalogue) > _known(root, catalogue) else root
    return PastedError(root._replace(error=replace(root.error, source=f"line {root.lines[0]} of the text")), catalogue)


def _known(root: RootError, catalogue: Catalogue) -> int:
    """1 if a rule matches it, and 2 if that rule has something to say."""
    match = match_of(root.error.text, root.error.process, catalogue)
    return 1 + bool(match.rule.blocks or match.rule.summary) if match else 0


def _unwrapped(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Joins each line to the one before if its first word had no room there. Empty if the text was not wrapped."""
    width = max([NARROWEST, *(len(text) for _, text in lines if " " in text.strip("> "))])
    joined: list[tuple[int, str]] = []
    before = ""
    for number, text in lines if width <= WIDEST else ():
        words = text.lstrip("> ")
        if before and words and len(before) + 1 + len(words.partition(" ")[0]) > width:
            joined[-1] = joined[-1][0], f"{joined[-1][1]} {words}"
        else:
            joined.append((number, text))
        before = text
    return joined if len(joined) < len(lines) else []
