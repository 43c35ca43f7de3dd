"""Parts YARN's own words from the job's in a diagnostics text, so that only YARN's can decide a verdict."""

from datetime import datetime
from functools import lru_cache

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Fact, Statement

RECOVERED = "Attempt recovered after RM restart"
NOT_ACTIVATED = "Application is added to the scheduler and is not yet activated"
DATED = regex.compile(r"\[(\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4})\] ")
GAVE_UP = regex.compile(r"(?:Unmanaged a|A)pplication \S+ failed (?:(\d{1,9}) times.{0,120}? )?due to ")
MASTER_EXIT = regex.compile(r"AM Container for \S+ exited with +exitCode: (-?\d{1,9})")
TRUNCATED = "Diagnostic messages truncated"
# What follows any of these was written by the job, or quotes its command line.
JOB_OUTPUT = regex.compile(
    r"Last \d+ bytes of |Dump of the process-tree|Exception message:|Shell (?:error )?output:|Stack trace:"
)
OUTPUT_TAIL = regex.compile(r"Last \d+ bytes of (\S+) :\n")
AFTER_OUTPUT = regex.compile(r"\n\[\d{4}-\d\d-\d\d |For more detailed")
# An application's own report counts only where it passes on a refusal by the ResourceManager.
RELAYED_REFUSAL = regex.compile(r"InvalidResourceRequestException\)?: (Invalid resource request.*)")
MAX_TEXT = 2000
MAX_OUTPUT = 400
SIGNALS = range(129, 160)


def read_statement(diagnostics: str, scheduler_state: str, state: State, *, capacity: bool) -> Statement | None:
    text = diagnostics.removeprefix(RECOVERED).strip()
    if state in (State.WAITING, State.RUNNING):
        return _live(text, capacity) if text else None
    if scheduler_state == "KILLED":
        return Statement(families=("kill",), text=text[:MAX_TEXT])
    if scheduler_state == "FINISHED":
        return declared(text) if state == State.FAILED else None
    if gave_up := GAVE_UP.match(text):
        return of_attempt(text[gave_up.end() :], {"attempts": int(gave_up[1])} if gave_up[1] else {})
    return Statement(families=("refusal", "request", "exit"), text=_before_output(text))


def of_attempt(text: str, facts: dict[str, Fact]) -> Statement:
    text = text.removeprefix(RECOVERED)
    if text.startswith(TRUNCATED):
        return Statement(families=("exit",), text=TRUNCATED, facts=facts)
    # 3.2 and later put a refused request before the attempt's ending.
    exited = MASTER_EXIT.search(own_words := _before_output(text))
    code = int(exited[1]) if exited else None
    if code is not None:
        facts = {**facts, "exit_code": code, **({"signal": code - 128} if code in SIGNALS else {})}
    return Statement(families=("exit",), text=own_words, exit_code=code, facts=facts, output=_stderr(text))


def _stderr(text: str) -> str:
    tail = next((found for found in OUTPUT_TAIL.finditer(text) if not found[1].startswith("prelaunch")), None)
    return AFTER_OUTPUT.split(text[tail.end() :], maxsplit=1)[0].strip()[-MAX_OUTPUT:] if tail else ""


def declared(text: str) -> Statement:
    relayed = RELAYED_REFUSAL.search(text)
    refusal = relayed[1][:MAX_TEXT] if relayed else ""
    return Statement(families=("request", "declared"), text=refusal, output=text[:MAX_OUTPUT])


def _live(text: str, capacity: bool) -> Statement:
    at = None
    if text.startswith("[") and (dated := DATED.match(text)):
        text, at = text[dated.end() :], _moment(dated[1])
    # The Fair Scheduler says "not yet activated" of every wait, and never takes it back.
    current = capacity and text.startswith(NOT_ACTIVATED)
    return Statement(families=("request", "wait"), text=text[:MAX_TEXT], at=at, current=current)


@lru_cache(maxsize=16384)
def _moment(text: str) -> datetime | None:
    """A waiting application has the same one at every poll."""
    try:
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")
    except ValueError:
        return None


def _before_output(text: str) -> str:
    return JOB_OUTPUT.split(text[:MAX_TEXT], maxsplit=1)[0]
