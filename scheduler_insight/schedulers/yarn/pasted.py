"""YARN in pasted text: status reports, listings, REST replies, and the logs of clients and daemons."""

import re
from collections.abc import Iterator

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.paste import Passage, Sighting
from scheduler_insight.domain.rules import compiled
from scheduler_insight.domain.snapshot import Fact, Statement

from .statements import JOB_OUTPUT, MASTER_EXIT, SIGNALS

STATE = r"(NEW_SAVING|NEW|SUBMITTED|ACCEPTED|RUNNING|FINISHED|FAILED|KILLED)\b"
FINAL = r"(UNDEFINED|SUCCEEDED|FAILED|KILLED|ENDED)\b"
# As a report, a log, JSON or XML puts it between a key and its value.
IS = r"""["']? ?[:=>] ?["']?"""
NAME = r"([\w@$][\w.@$/-]{0,200})"

MARKS = re.compile(
    r"(?:application|appattempt|container(?:_e\d+)?|attempt|job)_\d{10,13}_\d|hadoop\.yarn|yarn\.Client|Final-State|"
    r"(?:Node|Resource)Manager|ApplicationMaster|AM [Cc]ontainer|vCores|YARN|Yarn[A-Z ]|final ?[sS]tatus|"
    r"Container (?:killed on request|exited with a non-zero|marked as failed)|container-launch|hadoop\.ipc|ipc\.Client|"
    r"max threshold|[Mm]ax ?[Cc]ontainer ?[Cc]apability|amIfStarted|auxService|to start container\. This token|"
    r"Total Nodes:|Retrying connect to server|allocationState|(?:local|log)-dirs "
)
JOB = re.compile(r"(?:application|appattempt|container(?:_e\d+)?|attempt|job)_(\d{10,13}_\d{4,9})")
LISTED = re.compile(
    rf"application_(\d+_\d+) ((?:(?!application_\d).){{1,400}}) (\S+) (\S+) {STATE} {FINAL} [\d.,]+ ?%(?: http\S+)?"
)
KIND = re.compile(r" (?:Apache )?\S+$")
NAMED = (
    compiled(r"(?s)Application-Name ?: ?(.{0,400}?) ?(?:Application-Type|User) ?:"),
    re.compile(r"(?:Application-Name ?:|\bName:) ?((?:(?! ?(?:Application.Type ?|User ):).){0,400})"),
    re.compile(r'(?:"name" ?: ?"|<name>|,name=)((?:(?!", ?"|",?$|" ?}|</name>|,user=).){0,400})', re.M),
)
REPORTED_DIAGNOSTICS = re.compile(r"(?<=Diagnostics :).*?(?=Unmanaged Application ?:|Application Report ?:|$)")
OUTPUT = re.compile(
    rf"(?:{JOB_OUTPUT.pattern}).*?(?=For more detailed|Failing th|Container (?:killed|exited with)|final status:|"
    r"ApplicationMaster host:|Unmanaged Application ?:|Application Report ?:|Application \S+ failed|"
    r"Application report for|Container \[pid=|$)"
)
# A container that has not ended reports the exit status -1000.
LIVE_CONTAINER = re.compile(r"[Ss]tate: (?:C_)?(?:RUNNING|NEW|SCHEDULED)\b.{0,120}?(?:exit_status|ExitStatus): -1000")
STATES = re.compile(
    rf"(?:(?<![\w-])(?<!Final )(?:[sS]tate|[yY]arn(?:App(?:lication)?)?State){IS}|with state |"
    rf"application_\d+_\d+ State change from \w+ to |(?=ACCEPTED: waiting for AM)){STATE}"
)
FINALS = re.compile(rf"(?:[fF]inal[- ]?(?:Application)?[sS]tat(?:e|us)(?: Reported by AM)?){IS}{FINAL}")
QUEUE = re.compile(rf"(?<![\w-])(?<!unknown )(?<!leaf )(?<!to )(?:[qQ]ueue|appQueue){IS}{NAME}")
USER = re.compile(rf"(?<![\w-])(?<!by )(?:[uU]ser|appUser){IS}{NAME}")
GAVE_UP = re.compile(r"pplication application_\S+ (?:failed \d+ times|finished with failed status)")
ATTEMPTS = re.compile(r"pplication \S+ failed (\d{1,9}) times")
EXIT = re.compile(r"[eE]xit ?_?(?:[sS]tatus|[cC]ode)(?: is| from container \S+ is)? ?[:=]? ?(-?\d{1,4})\b")
# What the NodeManager writes beside each status. Clients often print only that, or the 143 that follows from it.
IMPLIED = {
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
SPARK_NEEDS = re.compile(r"Required \w+ memory,? \(\d.{0,160}?is above the max threshold")
SPARK_RELAYS = re.compile(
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


def read(paste: Passage) -> Iterator[Sighting]:
    certain = bool(MARKS.search(paste.flat))
    nameless = _without_names(paste)
    rows = list(LISTED.finditer(nameless.flat))
    # An id in a job's name, diagnostics or output does not start another job's part.
    outline = _without_output(nameless.without(REPORTED_DIAGNOSTICS.finditer(nameless.flat)).without(rows, 2))
    for job, passage in paste.by_job((found.start(), found[1]) for found in JOB.finditer(outline.flat)):
        yield _sighting(job, passage, certain)


def _without_names(passage: Passage) -> Passage:
    for pattern in NAMED:
        passage = passage.without(pattern.finditer(passage.text), 1)
    return passage


def _without_output(passage: Passage) -> Passage:
    return passage.without(OUTPUT.finditer(passage.flat))


def _sighting(job: str, whole: Passage, certain: bool) -> Sighting:
    row = LISTED.search(whole.flat)
    nameless = _without_names(whole.without(LISTED.finditer(whole.flat), 2))
    passage = _without_output(nameless.without(LIVE_CONTAINER.finditer(nameless.flat)))
    fields = passage.without(REPORTED_DIAGNOSTICS.finditer(passage.flat))
    found = [fields.last(pattern) if certain else None for pattern in (USER, QUEUE, STATES, FINALS)]
    listed = row.group(3, 4, 5, 6) if row else ("",) * 4
    user, queue, word, final = (match[1] if match else cell for match, cell in zip(found, listed, strict=True))
    state = _state(word, final) or (State.FAILED if certain and GAVE_UP.search(passage.flat) else None)
    named = next(filter(None, (pattern.search(whole.text) for pattern in NAMED)), None)

    exited = _exit(passage) if certain and state != State.SUCCEEDED else None
    facts = _numbers(passage, exited) | {
        name: value for name, value in (("state", word), ("final_state", final)) if value
    }
    implied = next(((code, said) for code, text in IMPLIED.items() if (said := re.search(text, passage.flat))), None)
    code = int(exited[1]) if exited else None
    if implied and (code is None or code > 128):
        code = implied[0]
    marked = (*found[2:], row, exited, implied[1] if implied else None)
    if not job and (mentioned := JOB.search(passage.flat)):
        job = mentioned[1]
    families = _families(state, word, passage, certain)
    return Sighting(
        passage=passage,
        statement=Statement(families=families, text=passage.flat, exit_code=code, facts=facts),
        certain=certain or bool(implied),
        id=f"application_{job}" if job else "",
        name=" ".join(named[1].split()) if named else KIND.sub("", row[2]) if row else "",
        user=user,
        queue=queue,
        state=state,
        scheduler_state=word,
        spans=[match.span() for match in marked if match],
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


def _exit(passage: Passage) -> re.Match[str] | None:
    """The master's, else YARN's own negative status, else the last that is not 0."""
    others = [found for found in EXIT.finditer(passage.flat) if int(found[1])]
    return passage.last(MASTER_EXIT) or max(others, key=lambda found: (int(found[1]) < 0, found.start()), default=None)


def _numbers(passage: Passage, exited: re.Match[str] | None) -> dict[str, Fact]:
    facts: dict[str, Fact] = {}
    if exited:
        facts["exit_code"] = code = int(exited[1])
        facts |= {"signal": code - 128} if code in SIGNALS else {}
    if attempts := passage.last(ATTEMPTS):
        facts["attempts"] = int(attempts[1])
    if needs := SPARK_NEEDS.search(passage.flat):
        facts["requested_memory_mb"] = sum(map(int, re.findall(r"\d{1,9}", needs[0])))
    return facts
