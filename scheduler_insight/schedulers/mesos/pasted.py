"""Mesos in pasted text: status updates in any notation, and the logs of masters, agents and frameworks."""

from collections import deque
from collections.abc import Iterator

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.paste import Passage, PastedJob
from scheduler_insight.domain.snapshot import Fact, Statement

STATES = {
    **dict.fromkeys(("TASK_STAGING", "TASK_STARTING"), State.WAITING),
    **dict.fromkeys(("TASK_RUNNING", "TASK_KILLING"), State.RUNNING),
    **dict.fromkeys(("TASK_FAILED", "TASK_ERROR", "TASK_DROPPED", "TASK_LOST"), State.FAILED),
    **dict.fromkeys(("TASK_GONE", "TASK_GONE_BY_OPERATOR"), State.FAILED),
    **dict.fromkeys(("TASK_UNREACHABLE", "TASK_UNKNOWN"), State.UNKNOWN),
    "TASK_FINISHED": State.SUCCEEDED,
    "TASK_KILLED": State.KILLED,
}
FINAL = ("TASK_FINISHED", "TASK_FAILED", "TASK_KILLED", "TASK_ERROR")
STATE = regex.compile(rf"\b({'|'.join(STATES)})\b")
REASON = regex.compile(r"\b(REASON_[A-Z_]{4,60})\b")
MARKS = regex.compile(
    r"[Mm]esos|[Mm]arathon|\b(?:master|slave|sorter|hierarchical|containerizer|docker|mem|sched)\.[ch]pp:\d+\]|"
    r"\bREASON_(?:CONTAINER|EXECUTOR|SLAVE|AGENT|TASK|COMMAND|RECONC|INVALID|FRAMEWORK|MASTER|MAX_COMP|"
    r"GC_|IO_SW|RESOURCES_)|"
    r"NOT SATISFIED \(|Maximum Used: |of framework \S{20}|"
    r"Incompatible (?:slave|agent) info|master's --roles|Command exited with status \d+ \(pid|"
    r"Check failed: \S*(?:slaveId|clientPath|Quantities|quantitiesTo|oldAllocation)|"
    r"Abnormal executor termination|Failed to launch container: |Executor did not re"
)
# The kernel, Tez and others have task states of the same names.
ABOUT_A_TASK = regex.compile(
    r"(?i)status ?update|\b(?:state|status|slave|agent|framework|executor)\b|task.?id|exited with|^TASK_"
)
NOT_MESOS = regex.compile(r"hadoop|\btez\b|attempt_\d|kernel|TASK_(?:UN)?INTERRUPTIBLE")
TASK_ID = r"""["']?([\pL\pN_.:/-]*[\pL\pN_])"""
TASKS = (
    regex.compile(rf"(?:\b(?:for|of) task|task_id \{{ value:|\bTask id) {TASK_ID}"),
    regex.compile(rf"\bTask {TASK_ID}\S* is in state"),
)
TASK_KEY = regex.compile(r'"task_?[iI]d" ?: ?(?:\{ ?"value" ?: ?)?"([^"]{1,300})"')
NAME = regex.compile(r'"(?:name|appId)" ?: ?"([^"]{0,300})"')
EXIT = regex.compile(r"exited with status:? (\d{1,3})\b")
SHORTFALL = regex.compile(
    r"Check failed: \S+ (?:Resources )?(.+?)(?: at agent \S+)? does not contain "
    r"((?:[^;]{1,300}; )*.{1,300})"
)
# A name, perhaps its role, reservations and volume in brackets, and an amount.
SCALAR = regex.compile(r"(?:^|; )([\w-]{1,60})(?:[(\[][^;]{0,300}?[)\]])?:(\d{1,15}(?:\.\d{1,9})?(?:e\+\d\d?)?)")
# How far a JSON object may reach from its id, and a failed check from its middle.
REACH = 4000


def read(paste: Passage) -> Iterator[PastedJob]:
    text = paste.flat
    certain = bool(
        MARKS.search(text) or (STATE.search(text) and ABOUT_A_TASK.search(text) and not NOT_MESOS.search(text))
    )
    logged = (((found.start(), found[1]) for found in pattern.finditer(text)) for pattern in TASKS)
    for job, passage in paste.by_job(*logged, sorted(_objects(text))) if certain else paste.by_job():
        yield _sighting(job, passage, certain)


def _objects(text: str) -> Iterator[tuple[int, str]]:
    """Where each JSON object with a task's id begins, and that id."""
    unclosed: deque[int] = deque(maxlen=REACH)
    read_to = 0
    for found in TASK_KEY.finditer(text):
        start, reach = found.start(), found.start() - REACH
        read_to = max(read_to, reach)
        for offset, character in enumerate(text[read_to:start], read_to):
            if character == "{":
                unclosed.append(offset)
            elif character == "}" and unclosed:
                unclosed.pop()
        read_to = start
        yield unclosed[-1] if unclosed and unclosed[-1] >= reach else start, found[1]


def _sighting(job: str, whole: Passage, certain: bool) -> PastedJob:
    passage = whole
    for pattern in (NAME, *TASKS, TASK_KEY):
        passage = passage.without(passage.spans(pattern, 1))
    words = STATE.finditer(passage.flat) if certain else ()
    # An ending is final, though a log or a list of statuses may name earlier states after it.
    word = max(words, key=lambda found: (found[1] in FINAL, found.start()), default=None)
    reason, exited = (passage.last(pattern) if certain else None for pattern in (REASON, EXIT))
    facts: dict[str, Fact] = {name: found[1] for name, found in (("state", word), ("reason", reason)) if found}
    code = int(exited[1]) if exited and "Failed to " not in passage.flat[: exited.start()][-REACH:] else None
    facts |= ({} if code is None else {"exit_code": code}) | _shortfall(passage.flat)
    named = NAME.search(whole.flat)
    return PastedJob(
        passage=passage,
        statement=Statement(
            families=("check", "status", "offer") if certain else (), text=passage.flat, exit_code=code, facts=facts
        ),
        certain=certain,
        id=job,
        name=named[1] if named else "",
        state=STATES[word[1]] if word else None,
        scheduler_state=word[1] if word else "",
        spans=[found.span() for found in (word, reason, exited) if found],
    )


def _shortfall(text: str) -> dict[str, Fact]:
    """The first resource of which a failed check found less than it needed."""
    middle = text.find(" does not contain ", max(text.find("Check failed: "), 0))
    if not (found := SHORTFALL.search(text[max(middle - REACH, 0) : middle + REACH])):
        return {}
    held, needed = _scalars(found[1]), _scalars(found[2])
    for name, amount in needed.items():
        if amount > (has := held.get(name, 0)):
            sums = {"requested": amount, "held": has, "short_by": round(amount - has, 3)}
            return {"resource": name} | {
                key: int(value) if value == int(value) else value for key, value in sums.items()
            }
    return {}


def _scalars(text: str) -> dict[str, float]:
    sums: dict[str, float] = {}
    for name, amount in SCALAR.findall(text):
        sums[name] = sums.get(name, 0) + float(amount)
    return sums
