"""Splits a log into incidents: an error with its stack, and the errors that caused it or wrap it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from scheduler_insight.domain import regex

from ..tidy import LEVEL, PREFIX

MAX_LINE = 2000
LEVEL_NAME = regex.compile(LEVEL)
# Airflow passes on all that a command prints as mere information.
RELAYED = regex.compile(r"\[[^\]]*\] \{[\w.:]+\} INFO - ")
LOGGER_NAME = regex.compile(r"(?:\[[^\]]*\] )?[\w.$]*[A-Z][\w$]*(?::\d+)?(?::| -) ")
PYTHON_FRAME = regex.compile(r'File "([^"]+)", line (\d+)')
JAVA_FRAME = regex.compile(r"at ([\w$./<>@-]+) ?\(([\w$. -]*)(?::(\d+))?\)|\.\.\. ?\d+ (?:more|common frames)")
LIBRARY = regex.compile(
    r"-packages/|\.(?:zip|egg)/(?:pyspark|py4j)|/python/pyspark/|/lib/python\d|^<|"
    r"^(?:java|javax|jdk|sun|scala|py4j|akka|io\.netty|com\.(?:sun|google|fasterxml|amazonaws)|org\.apache)[./]"
)
TRACEBACK = "Traceback (most recent call last)"
CLASS = r"[A-Z][\w$]*(?:Exception|Error)"
# With its package it may stand anywhere in a line. Without one it must start the line.
THROWN = regex.compile(rf"(?:\b(?:[a-z_]\w*\.)+({CLASS}|Exception|Error)|^(?:Caused by: )?({CLASS}))(:|\): |$)")
RAISED = regex.compile(r"(?:[\w.]+\.)?([A-Z]\w*|error|gaierror|timeout)(?:: |:?$)")
STAGE_FAILURE = regex.compile(r"Lost task \S+ in stage \S+ \(TID [^)]*\)(?: \([^)]*\))?: |Lost executor \S+ on \S+: ")
IN_A_TASK = regex.compile(r"TaskAttempt \d+ failed|Diagnostics report from attempt_|Task Id : attempt_|Task: attempt_")
ENDS_THE_JVM = regex.compile(r'Exception in thread "(?:main|Driver)"|User class threw exception|Uncaught exception')
R_ERROR = regex.compile(r"Error(?: in .*?)? ?:(?: |$)")
SHELL_PLACE = regex.compile(r"([\w.-]+): line (\d+): ")
LOOKS_BAD = regex.compile(
    r"(?i)\b(?:error|fatal|panic)(?:\[\w+\])?(?::| !)|\b(?:failed|unable) to \w|\bcould not \w|\bcannot \w|\bfailed:"
)
# Lines between the parts of one incident.
JOINS = ("Driver stacktrace", "An exception was thrown from", "During handling of", "The above exception was")
NEAR = 2


class Line(NamedTuple):
    number: int
    # Empty where no logger wrote it.
    level: str
    # Without its time and its logger's name.
    text: str


@dataclass
class Error:
    text: str
    line: Line
    # The innermost place in the job's own code.
    where: str = ""


@dataclass
class Incident:
    lines: list[Line] = field(default_factory=list)
    # From the wrapper to the cause.
    errors: list[Error] = field(default_factory=list)
    # The place of its last line among the log's lines.
    end: int = 0
    # It has an exception or a known message, and does not merely look bad.
    certain: bool = False
    # "executor" or "task", if another process than the log's own had it.
    process: str = ""
    ends_the_jvm: bool = False

    @property
    def level(self) -> str:
        """A task's failure is reported as mere information."""
        return "ERROR" if self.ends_the_jvm or self.process == "task" else self.lines[0].level


def line_of(number: int, raw: str) -> Line:
    text = " ".join(raw[:MAX_LINE].split()) + " "
    text = text[relayed.end() :] if (relayed := RELAYED.match(text)) else text
    start = prefix.end() if (prefix := PREFIX.match(text)) else 0
    level = found[0] if start and (found := LEVEL_NAME.search(text[:start])) else ""
    text = text[start:]
    if level and (logger := LOGGER_NAME.match(text)) and not THROWN.match(text):
        text = text[logger.end() :]
    return Line(number, level, text.strip())


def is_library_frame(line: Line) -> bool:
    frame = PYTHON_FRAME.match(line.text) or JAVA_FRAME.match(line.text)
    return bool(frame and (not frame[1] or LIBRARY.search(frame[1])))


class Splitter:
    def __init__(self, is_known: Callable[[str], bool]) -> None:
        """`is_known` says whether a rule of the catalogue could match a line."""
        self._is_known = is_known
        self._found: list[Incident] = []
        # While within a Python traceback: its innermost frame so far in the job's own code.
        self._traceback: str | None = None
        # Python prints a cause before its wrapper, where Java prints it after.
        self._wraps_the_last = False

    def incidents(self, lines: Iterable[Line]) -> list[Incident]:
        for place, line in enumerate(lines):
            self._read(place, line)
        return [incident for incident in self._found if incident.errors]

    def _read(self, place: int, line: Line) -> None:
        text, last = line.text, self._found[-1] if self._found else None
        near = last if last and not line.level and place - last.end <= NEAR else None
        if line.level:
            self._traceback = None
        if TRACEBACK in text:
            self._add(near if near and _leads_on(near) else None, place, line)
            self._traceback = ""
        elif frame := PYTHON_FRAME.match(text):
            self._add(last if self._traceback is not None else None, place, line)
            self._traceback = (self._traceback or "") if LIBRARY.search(frame[1]) else _place(frame[1], frame[2])
        elif self._traceback is not None:
            self._in_traceback(self._add(last, place, line), line)
        elif frame := JAVA_FRAME.match(text):
            if near and self._add(near, place, line).errors and frame[3] and not LIBRARY.search(frame[1]):
                near.errors[-1].where = near.errors[-1].where or _place(frame[2], frame[3])
        elif near and text.startswith(JOINS):
            self._add(near, place, line)
            self._wraps_the_last = text.startswith("The above")
        elif THROWN.search(text) or STAGE_FAILURE.search(text):
            chained = last if text.startswith(("Caused by", ": ")) else near if near and _leads_on(near) else None
            self._note(
                self._add(None if text.startswith("Exception in thread") else chained, place, line),
                Error(_innermost(text), line),
            )
        elif near and near.end == place - 1 and near.errors and near.errors[-1].text.endswith(" :"):
            self._add(near, place, line).errors[-1].text += f" {text}"
        elif (known := self._is_known(text) or R_ERROR.match(text)) or line.level in ("ERROR", "FATAL"):
            self._plain(place, line, certain=bool(known))
        elif line.level.startswith("WARN") or IN_A_TASK.search(text):
            # An exception may follow, which is then only a warning.
            self._add(None, place, line)
        elif not line.level and LOOKS_BAD.search(text):
            self._plain(place, line, certain=False)

    def _in_traceback(self, incident: Incident, line: Line) -> None:
        if raised := RAISED.match(line.text):
            self._note(incident, Error(line.text[raised.start(1) :], line, self._traceback or ""))
            self._traceback = None

    def _plain(self, place: int, line: Line, *, certain: bool) -> None:
        shell, incident = SHELL_PLACE.search(line.text), self._add(None, place, line)
        text, where = (line.text[shell.end() :], _place(shell[1], shell[2])) if shell else (line.text, "")
        incident.errors.append(Error(text, line, where))
        incident.certain = certain

    def _note(self, incident: Incident, error: Error) -> None:
        incident.errors.insert(0 if self._wraps_the_last else len(incident.errors), error)
        incident.certain, self._wraps_the_last = True, False

    def _add(self, incident: Incident | None, place: int, line: Line) -> Incident:
        if incident is None:
            self._found.append(incident := Incident())
            self._wraps_the_last = False
        incident.lines.append(line)
        incident.end = place
        if not line.text.startswith(("at ", "File ")):
            incident.ends_the_jvm |= bool(ENDS_THE_JVM.search(line.text))
            process = "executor" if STAGE_FAILURE.search(line.text) else "task" if IN_A_TASK.search(line.text) else ""
            incident.process = incident.process or process
        return incident


def _leads_on(incident: Incident) -> bool:
    """Whether an error that follows belongs to it: it has only been announced, or its last line points to one."""
    last = incident.lines[-1]
    return bool(last.level) or last.text.endswith(":") or last.text.startswith(JOINS)


def _innermost(text: str) -> str:
    """Of the exceptions that quote one another in one line, without its package."""
    if stage := STAGE_FAILURE.search(text):
        text = text[stage.end() :]
    thrown = list(THROWN.finditer(text))
    if not (inner := next((one for one in reversed(thrown) if one[3]), thrown[-1] if thrown else None)):
        return text
    return f"{inner[1] or inner[2]}{':' if inner[3] else ''} {text[inner.end() :].strip()}".strip()


def _place(path: str, line: str) -> str:
    return f"{path.rpartition('/')[2]}, line {line}"
