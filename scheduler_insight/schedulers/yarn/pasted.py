"""YARN in pasted text: status reports, listings, REST replies, and the logs of clients and daemons."""

from collections.abc import Iterator
from typing import NamedTuple

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.paste import Passage, PastedJob, Section
from scheduler_insight.domain.regex import Span
from scheduler_insight.domain.snapshot import Fact, Statement

from .statements import JOB_OUTPUT, MASTER_EXIT, SIGNALS

STATE = r"(NEW_SAVING|NEW|SUBMITTED|ACCEPTED|RUNNING|FINISHED|FAILED|KILLED)\b"
FINAL = r"(UNDEFINED|SUCCEEDED|FAILED|KILLED|ENDED)\b"
# As a report, a log, JSON or XML puts it between a key and its value.
IS = r"""["']? ?[:=>] ?["']?"""
NAME = r"([\pL\pN_@$][\pL\pN_.@$/-]*)"
LONGEST_NAME = 400

MARKS = regex.compile(
    r"(?:application|appattempt|container(?:_e\d+)?|attempt|job)_\d{10,13}_\d|hadoop\.yarn|yarn\.Client|Final-State|"
    r"(?:Node|Resource)Manager|ApplicationMaster|AM [Cc]ontainer|vCores|YARN|Yarn[A-Z ]|final ?[sS]tatus|"
    r"Container (?:killed on request|exited with a non-zero|marked as failed)|container-launch|hadoop\.ipc|ipc\.Client|"
    r"max threshold|[Mm]ax ?[Cc]ontainer ?[Cc]apability|amIfStarted|auxService|to start container\. This token|"
    r"Total Nodes:|Retrying connect to server|allocationState|(?:local|log)-dirs "
)
JOB = regex.compile(r"(?:application|appattempt|container(?:_e\d+)?|attempt|job)_(\d{10,13}_\d{4,9})")
# A row of a listing is an id, a name and a type of any words, and then these cells.
ROW_START = regex.compile(r"application_\d+_\d+ (.+)")
ROW_END = regex.compile(rf" (\S+) (\S+) {STATE} {FINAL} [\d.,]+ ?%(?: http\S+)?")
UP_TO_LAST_ID = regex.compile(r".*(application_\d)")
KIND = regex.compile(r" (?:Apache )?\S+$")
REPORTED_NAME = regex.compile(r"(?s)Application-Name ?: ?(.{0,400}?) ?(?:Application-Type|User) ?:")
OTHER_NAMES = (
    Section(
        regex.compile(r"(?:Application-Name ?:|\bName:) ?"), regex.compile(r"Application.Type ?:|User :"), LONGEST_NAME
    ),
    Section(
        regex.compile(r'"name" ?: ?"|<name>|,name='), regex.compile(r'(?m)", ?"|",?$|" ?}|</name>|,user='), LONGEST_NAME
    ),
)
REPORTED_DIAGNOSTICS = Section(
    regex.compile("Diagnostics :"), regex.compile("Unmanaged Application ?:|Application Report ?:")
)
OUTPUT = Section(
    regex.compile(JOB_OUTPUT.pattern),
    regex.compile(
        r"For more detailed|Failing th|Container (?:killed|exited with)|final status:|"
        r"ApplicationMaster host:|Unmanaged Application ?:|Application Report ?:|Application \S+ failed|"
        r"Application report for|Container \[pid="
    ),
)
# A container that has not ended reports the exit status -1000.
LIVE_CONTAINER = regex.compile(
    r"[Ss]tate: (?:C_)?(?:RUNNING|NEW|SCHEDULED)\b.{0,120}?(?:exit_status|ExitStatus): -1000"
)
STATES = regex.compile(
    rf"(?:\b(?:[sS]tate|[yY]arn(?:App(?:lication)?)?State){IS}|with state |"
    rf"application_\d+_\d+ State change from \w+ to ){STATE}|(ACCEPTED): waiting for AM"
)
FINALS = regex.compile(rf"(?:[fF]inal[- ]?(?:Application)?[sS]tat(?:e|us)(?: Reported by AM)?){IS}{FINAL}")
QUEUE = regex.compile(rf"\b(?:[qQ]ueue|appQueue){IS}{NAME}")
USER = regex.compile(rf"\b(?:[uU]ser|appUser){IS}{NAME}")
# Each with the words after which it is not the application's field.
FIELDS = ((USER, ("-", "by ")), (QUEUE, ("-", "unknown ", "leaf ", "to ")), (STATES, ("-", "Final ")), (FINALS, ()))
GAVE_UP = regex.compile(r"pplication application_\S+ (?:failed \d+ times|finished with failed status)")
COMPLETED = regex.compile(r"Job job_\d+_\d+ completed successfully")
ATTEMPTS = regex.compile(r"pplication \S+ failed (\d{1,9}) times")
EXIT = regex.compile(r"[eE]xit ?_?(?:[sS]tatus|[cC]ode)(?: is| from container \S+ is)? ?[:=]? ?(-?\d{1,4})\b")
# What the NodeManager writes beside each status. Clients often print only that, or the 143 that follows from it.
WORDS_OF_STATUS = {
    -104: "beyond (?:the 'PHYSICAL'|physical) memory limit",
    -103: "beyond (?:the 'VIRTUAL'|virtual) memory limit",
    -109: "is logging beyond the container",
    -102: r"Container preempted by scheduler|Container \S+ (?:on host: \S+ )?was preempted",
    -101: "Most of the disks failed",
    -100: r"Container released on a \*?lost\*? node|Container expired since it was unused",
    -108: "to make room for Guaranteed Container|Opportunistic container queue is full|De-queued to meet NM queuing",
    -106: "Container Killed by ResourceManager",
    -107: "Container killed on application-finish event",
    -105: "Container killed by the ApplicationMaster",
}
IMPLIED = [(code, regex.compile(words)) for code, words in WORDS_OF_STATUS.items()]
DIGITS = regex.compile(r"\d{1,9}")
SPARK_NEEDS = regex.compile(r"Required \w+ memory,? \(\d.{0,160}?is above the max threshold")
SPARK_RELAYS = regex.compile(
    "Container killed by YARN|ExecutorLostFailure|Container marked as failed|Container from a bad node"
)

ENDING = ("request", "refusal", "kill", "exit", "client")
ANY = (*ENDING, "health", "wait", "attempt")
FAMILIES = {
    State.RUNNING: ("request", "exit", "client"),
    State.SUCCEEDED: (),
    State.KILLED: ("request", "kill", "client"),
    State.FAILED: ENDING,
    State.UNKNOWN: (),
}
ENDS = {"SUCCEEDED": State.SUCCEEDED, "ENDED": State.SUCCEEDED, "FAILED": State.FAILED, "KILLED": State.KILLED}


class Row(NamedTuple):
    span: Span
    name: Span
    # User, queue, state and final state.
    cells: tuple[str, ...]


def read(paste: Passage) -> Iterator[PastedJob]:
    certain = bool(MARKS.search(paste.flat))
    nameless, _ = _without_names(paste)
    # An id in a job's name, diagnostics or output does not start another job's part.
    outline = _without_output(_without_diagnostics(nameless).without(row.name for row in _rows(nameless.flat)))
    for job, passage in paste.by_job((found.start(), found[1]) for found in JOB.finditer(outline.flat)):
        yield _sighting(job, passage, certain)


def _rows(text: str) -> list[Row]:
    """A name may look like the end of a row, so the last end after an id counts."""
    rows: dict[int, Row] = {}
    for end in ROW_END.finditer(text):
        reach = max(end.start() - LONGEST_NAME - len("application_1614670000123_000000000 "), 0)
        if not (before := UP_TO_LAST_ID.match(text[reach : end.start()])):
            continue
        start = reach + before.start(1)
        if found := ROW_START.match(text[start : end.start()]):
            rows[start] = Row((start, end.end()), (start + found.start(1), end.start()), end.groups())
    return list(rows.values())


def _without_names(passage: Passage) -> tuple[Passage, str | None]:
    """With the first name that was taken out."""
    first = None
    for section in (None, *OTHER_NAMES):
        text = passage.text
        spans = list(section.spans(text) if section else (found.span(1) for found in REPORTED_NAME.finditer(text)))
        if spans and first is None:
            first = " ".join(text[slice(*spans[0])].split())
        passage = passage.without(spans)
    return passage, first


def _without_diagnostics(passage: Passage) -> Passage:
    return passage.without(REPORTED_DIAGNOSTICS.spans(passage.flat))


def _without_output(passage: Passage) -> Passage:
    return passage.without(OUTPUT.spans(passage.flat, with_opening=True))


def _sighting(job: str, whole: Passage, certain: bool) -> PastedJob:
    rows = _rows(whole.flat)
    nameless, name = _without_names(whole.without(row.name for row in rows))
    if rows and name is None:
        name = KIND.sub("", whole.flat[slice(*rows[0].name)])
    passage = _without_output(nameless.without(nameless.spans(LIVE_CONTAINER)))
    fields = _without_diagnostics(passage)
    found = [fields.last(pattern, not_after) if certain else None for pattern, not_after in FIELDS]
    user, queue, word, final = (
        "".join(match.groups(""))[:LONGEST_NAME] if match else cell
        for match, cell in zip(found, rows[0].cells if rows else ("",) * 4, strict=True)
    )
    final = final or ("SUCCEEDED" if certain and COMPLETED.search(passage.flat) else "")
    state = _state(word, final) or (State.FAILED if certain and GAVE_UP.search(passage.flat) else None)

    exited = _exit(passage) if certain and state != State.SUCCEEDED else None
    facts = _numbers(passage, exited) | {
        name: value for name, value in (("state", word), ("final_state", final)) if value
    }
    implied = next(((code, said) for code, words in IMPLIED if (said := words.search(passage.flat))), None)
    code = int(exited[1]) if exited else None
    if implied and (code is None or code > 128):
        code = implied[0]
    marked = (*found[2:], exited, implied[1] if implied else None)
    if not job and (mentioned := JOB.search(passage.flat)):
        job = mentioned[1]
    families = _families(state, word, passage, certain)
    return PastedJob(
        passage=passage,
        statement=Statement(families=families, text=passage.flat, exit_code=code, facts=facts),
        certain=certain or bool(implied),
        id=f"application_{job}" if job else "",
        name=name or "",
        user=user,
        queue=queue,
        state=state,
        scheduler_state=word,
        spans=[*(match.span() for match in marked if match), *(row.span for row in rows[:1])],
    )


def _state(word: str, final: str) -> State | None:
    """The state says whether it is over. The final status is only what its master declared."""
    if word in ("FINISHED", ""):
        return ENDS.get(final, State.UNKNOWN if word else None)
    return ENDS.get(word) or (State.RUNNING if word == "RUNNING" else State.WAITING)


def _families(state: State | None, word: str, passage: Passage, certain: bool) -> tuple[str, ...]:
    if state == State.FAILED and word == "FINISHED":
        # The text is the application's own, and counts only where it passes on what YARN told it.
        return (
            ("request", "client", "exit", "declared") if SPARK_RELAYS.search(passage.flat) else ("request", "declared")
        )
    families = FAMILIES.get(state, ANY) if state else ANY
    return families if certain else tuple(family for family in families if family != "client")


def _exit(passage: Passage) -> regex.Match | None:
    """The master's, else YARN's own negative status, else the last that is not 0."""
    others = (found for found in EXIT.finditer(passage.flat) if int(found[1]))
    return passage.last(MASTER_EXIT) or max(others, key=lambda found: (int(found[1]) < 0, found.start()), default=None)


def _numbers(passage: Passage, exited: regex.Match | None) -> dict[str, Fact]:
    facts: dict[str, Fact] = {}
    if exited:
        facts["exit_code"] = code = int(exited[1])
        facts |= {"signal": code - 128} if code in SIGNALS else {}
    if attempts := passage.last(ATTEMPTS):
        facts["attempts"] = int(attempts[1])
    if needs := SPARK_NEEDS.search(passage.flat):
        facts["requested_memory_mb"] = sum(map(int, DIGITS.findall(needs[0])))
    return facts
