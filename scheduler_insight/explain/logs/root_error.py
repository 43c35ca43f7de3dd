"""Chooses the error that ended a program: not a wrapper, one that it survived, or noise from its shutdown."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.rules import Catalogue, Match
from scheduler_insight.domain.snapshot import LoggedError, Statement

from .incidents import Error, Incident, Line, Splitter, is_library_frame, line_of

FAMILY = "log"
MAX_LINES = 3000
MAX_TEXT = 400
MAX_EXCERPT_LINES, MAX_EXCERPT_BYTES = 20, 4096
# A program that goes on to write this many ordinary lines has survived the error.
SURVIVED_AFTER = 30
SHUTS_DOWN = regex.compile(r"Final app status|Shutdown hook called|RECEIVED SIGNAL|Driver commanded a shutdown")
GOES_ON = regex.compile(
    r"(?i)\b(?:retrying|will retry|recovered|continuing|carrying on|falling back|ignor(?:ed|ing))\b"
)
# It differs for each container, and would keep like errors apart.
CONTAINER_FOLDER = regex.compile(r"/[^\s\"']*/container_[\w]+/")


class Strength(IntEnum):
    # A message that only says that something else failed.
    WRAPPER = 0
    # A known message that was logged as a warning.
    WARNING = 1
    LOOKS_BAD = 2
    ERROR = 3
    UNCAUGHT = 4


class RootError(NamedTuple):
    strength: Strength
    # Its `excerpt` is the text itself.
    error: LoggedError
    lines: tuple[int, ...]


def match_of(text: str, process: str, catalogue: Catalogue) -> Match | None:
    return catalogue.match(Statement(families=(FAMILY,), text=text, facts={"process": process or "program"}))


def root_error(
    numbered: Iterable[tuple[int, str]], catalogue: Catalogue, process: str = "", *, to_its_end: bool = True
) -> RootError | None:
    """`process` says whose log it is. Unless it runs `to_its_end`, what follows an error does not clear that error."""
    lines = [line for pair in list(numbered)[-MAX_LINES:] if (line := line_of(*pair)).text]
    incidents = Splitter(lambda text: catalogue.could_match(FAMILY, text)).incidents(lines)
    first_end = incidents[0].end if incidents else 0
    shutdown = next((n for n in range(first_end + 1, len(lines)) if SHUTS_DOWN.search(lines[n].text)), len(lines))
    taken = {line for incident in incidents for line in incident.lines}
    found: list[RootError] = []
    for incident in incidents:
        if incident.end - len(incident.lines) >= shutdown and not incident.ends_the_jvm and to_its_end:
            continue
        after = [line for line in lines[incident.end + 1 : shutdown][: 20 * SURVIVED_AFTER] if line not in taken]
        if incident.ends_the_jvm or not _survived(incident, after if to_its_end else after[:1]):
            found += filter(None, [_root_of(incident, catalogue, process)])
    # Of wrappers, one whose rule has something to say is worth more than the others.
    telling = [root for root in found if root.strength or has_a_summary(root.error, catalogue)]
    return max(reversed(telling or found), key=lambda root: root.strength, default=None)


def has_a_summary(error: LoggedError, catalogue: Catalogue) -> bool:
    return bool((match := match_of(error.text, error.process, catalogue)) and match.rule.summary)


def _survived(incident: Incident, after: Sequence[Line]) -> bool:
    around = (*incident.lines[: bool(incident.lines[0].level)], *(one for one in after[:2] if one.level != "INFO"))
    return len(after) > SURVIVED_AFTER or any(GOES_ON.search(line.text) for line in around)


def _root_of(incident: Incident, catalogue: Catalogue, process: str) -> RootError | None:
    process = incident.process or process
    read = [(error, match_of(error.text, process, catalogue)) for error in reversed(incident.errors)]
    if any(match and match.rule.cause == Cause.NONE for _, match in read):
        return None
    # The words that announce an exception are no error beside it.
    causes = [(error, match) for error, match in read if not match or match.rule.blocks]
    error, match = (causes or read)[0]
    if not causes or (
        len(read) > 1 and not match and error.line is incident.lines[0] and error.text == error.line.text
    ):
        strength = Strength.WRAPPER
    elif incident.level.startswith(("WARN", "INFO", "DEBUG")):
        if not match:
            return None
        strength = Strength.WARNING
    elif incident.ends_the_jvm:
        strength = Strength.UNCAUGHT
    else:
        strength = Strength.ERROR if match or (incident.certain and _is_exception(incident)) else Strength.LOOKS_BAD
    shown = _excerpt(incident, error)
    logged = LoggedError(
        text=_plain(error.text)[:MAX_TEXT].removesuffix(":"),
        where=error.where or next((other.where for other, _ in read if other.where), ""),
        process=process,
        excerpt="\n".join(_plain(line.text)[:MAX_TEXT] for line in shown)
        .encode()[:MAX_EXCERPT_BYTES]
        .decode(errors="ignore"),
    )
    return RootError(strength, logged, (error.line.number,))


def _is_exception(incident: Incident) -> bool:
    """One that no rule knows is an error all the same. A line that only resembles a rule's pattern is not."""
    first = incident.errors[0].text.partition(":")[0]
    return (
        len(incident.lines) > 1
        or (first != "Error" and first.endswith(("Error", "Exception")))
        or first[:9] == "Error in "
    )


def _excerpt(incident: Incident, error: Error) -> list[Line]:
    """The lines that lead up to the error and a few after it, without the frames of libraries."""
    lines = [line for line in incident.lines if not is_library_frame(line) and line.text.strip("^~ ")]
    end = lines.index(error.line) + 4
    return lines[max(end - MAX_EXCERPT_LINES, 0) : end]


def _plain(text: str) -> str:
    return "".join(filter(str.isprintable, CONTAINER_FOLDER.sub("", text)))
