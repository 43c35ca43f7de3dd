"""Slurm in pasted text: scontrol, squeue, sacct, seff and sinfo, and the messages of its commands and daemons."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.paste import MAX_JOBS, Passage, PastedJob
from scheduler_insight.domain.regex import Span
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Fact, Statement

from .endings.runs import STATES, statement_of
from .endings.sacct import job_id
from .jobs import RUNNING, WAITING
from .reading.values import NODES, given, number, seconds, tres

SHORT_STATES = {
    **{"PD": "PENDING", "R": "RUNNING", "CG": "COMPLETING", "CF": "CONFIGURING", "S": "SUSPENDED", "ST": "STOPPED"},
    **{"CD": "COMPLETED", "F": "FAILED", "CA": "CANCELLED", "TO": "TIMEOUT", "OOM": "OUT_OF_MEMORY", "NF": "NODE_FAIL"},
    **{
        "PR": "PREEMPTED",
        "DL": "DEADLINE",
        "BF": "BOOT_FAIL",
        "RH": "REQUEUE_HOLD",
        "RQ": "REQUEUED",
        "SE": "SPECIAL_EXIT",
    },
}
LONG_STATES = {name: name for name in SHORT_STATES.values()} | {
    "OUT_OF_ME+": "OUT_OF_MEMORY",
    "CANCELLED+": "CANCELLED",
}
MARKS = regex.compile(
    r"(?i)\b(?:sbatch|srun|salloc|slurmstepd[\w.-]*|slurmctld|slurmd): "
    r"|\* (?:JOB|STEP) \d|\bStepId=\w|REASON USER TIMESTAMP"
)
TABLES = regex.compile(r"(?i)\bJOBID(?:RAW)?\b.{0,200}?\b(?:ST|STATE)\b|\b(?:sacct|squeue)\b")
MENTION = regex.compile(r"\* (?:JOB|STEP) (\d+(?:_\d+)?)|\bStepId=(\d+)")
ROW = regex.compile(r"""(?m)^['"]?(\d{1,10}(?:_(?:\d+|\[[\d,:%-]+\]?)|\+\d+)?)(\.[\w+]+)?[ |]([^\n]{1,600})""")
QUEUE_ROW = regex.compile(r" (?:PD|R|CG) [\d:-]+ \d+ (?:\(\w|[a-z])")
REASON = regex.compile(r"""\(([A-Za-z][^()]*)(?:\)["',}\]]*)?$""")
EXIT = regex.compile(r"(\d{1,3}):(\d{1,3})")
CANCELLED_BY = regex.compile(r"CANCELLED by (\d+)")
SHOWN = regex.compile(r"\bJobId=(\d+)(?: ArrayJobId=(\d+) ArrayTaskId=(\d+))?")
SHOWN_STATE = regex.compile(r"(QOS=\S+ (?:WCKey=\S+ )?)?\bJobState=([A-Z_]+) Reason=(\S+)")
SHOWN_FIELD = regex.compile(r"\b(UserId|Partition|ExitCode|RunTime|TimeLimit|NodeList|(?:Req|Alloc)?TRES)=([^\s(]+)")
SHOWN_NAME = regex.compile(r"JobName=(.{0,300}?) UserId=")
NEVER_KEPT = regex.compile(r"(?m)\b(?:\w*Comment|SubmitLine|Command)=[^\n]*|--export[= ][^\n]*")
EFFICIENCY = regex.compile(r"Job ID: (\d+)\b.{0,300}?State: ([A-Z_]+)(?: \(exit code (\d+)\))?")
EFFICIENCY_FIGURES = {
    "wallclock_s": regex.compile(r"Wall-clock time: ([\d:-]+)"),
    "limit_memory_mb": regex.compile(r"Memory Efficiency: [\d.]+% of ([\d.]+ [KMGT])B"),
    "sampled_memory_mb": regex.compile(r"Memory Utilized: ([\d.]+ [KMGT])B"),
}
TIMES = {
    **dict.fromkeys(("TIMELIMIT", "TIME_LIMIT"), "requested_runtime_s"),
    **dict.fromkeys(("RUNTIME", "ELAPSED"), "wallclock_s"),
}
MAX_ROWS = 20 * MAX_JOBS


@dataclass
class Seen:
    """What a report says of one job."""

    id: str
    state: str
    span: Span
    reason: str = ""
    exit_code: str = ""
    name: str = ""
    user: str = ""
    facts: dict[str, Fact] = field(default_factory=dict)


def read(paste: Passage) -> Iterator[PastedJob]:
    text = paste.flat
    has_messages = bool(MARKS.search(text))
    has_rows = bool(TABLES.search(text) or QUEUE_ROW.search(text))
    if not (has_messages or has_rows or "JobState=" in text or "Job ID: " in text):
        return
    paste = paste.without(found.span() for found in NEVER_KEPT.finditer(paste.text))
    reports = {one.id: one for one in (*(_rows(paste) if has_rows else ()), *_efficiency(paste), *_shown(paste))}
    mentions = ((found.start(), found[1] or found[2]) for found in MENTION.finditer(paste.flat))
    for id_, passage in paste.by_job(mentions) if has_messages else ():
        # A report of its state says more than a message does, unless that state is only that it failed.
        report = reports.get(id_) or (next(iter(reports.values())) if len(reports) == 1 and not id_ else None)
        if not report or report.state in ("FAILED", "CANCELLED"):
            statement = _statement(report) if report else Statement(families=())
            yield PastedJob(
                passage=passage,
                statement=Statement(
                    families=("message", *statement.families),
                    text=passage.flat,
                    exit_code=statement.exit_code,
                    facts=statement.facts,
                ),
                certain=True,
                id=report.id if report else id_,
                state=STATES.get(report.state, State.FAILED) if report else None,
            )
            reports.pop(report.id if report else "", None)
    yield from (_job(paste, one) for one in reports.values())


def _statement(seen: Seen) -> Statement:
    if seen.state in WAITING - {"REQUEUED"}:
        return Statement(families=("reason",), text=seen.reason, facts={"state": seen.state, "reason": seen.reason})
    if seen.state in RUNNING:
        return Statement(families=(), facts={"state": seen.state})
    status, _, signal = seen.exit_code.partition(":")
    facts = seen.facts | ({"signal": int(signal)} if signal not in ("", "0") and seen.state == "FAILED" else {})
    facts |= {"never_started": 1} if seen.reason == "BadConstraints" else {}
    telling = status and (status != "0" or seen.state == "COMPLETED")
    return statement_of(seen.state, int(status) if telling else None, facts)


def _job(paste: Passage, seen: Seen) -> PastedJob:
    statement = _statement(seen)
    live = State.WAITING if statement.families == ("reason",) else State.RUNNING if seen.state in RUNNING else None
    passage = paste.part(*paste.whole_lines(seen.span))
    return PastedJob(
        passage=passage,
        statement=statement,
        certain=True,
        id=seen.id,
        name=seen.name,
        user=seen.user,
        queue=str(seen.facts.get("partition", "")),
        state=live or STATES.get(seen.state, State.FAILED),
        scheduler_state=seen.state,
        facts=seen.facts,
        spans=[(0, len(passage.text))],
    )


def _shown(paste: Passage) -> Iterator[Seen]:
    """The name comes before the state and is not quoted, so a state that follows the QOS is preferred."""
    text = paste.flat
    starts = list(islice(SHOWN.finditer(text), MAX_JOBS + 1))
    bounds = [found.start() for found in starts] or [0]
    for head, start, end in zip([*starts, None][: len(bounds)], bounds, [*bounds[1:], len(text)], strict=True):
        record = text[start : min(end, start + 8000)]
        if not (state := max(SHOWN_STATE.finditer(record), key=lambda found: bool(found[1]), default=None)):
            continue
        name = SHOWN_NAME.search(record)
        shown = dict(reversed(SHOWN_FIELD.findall(record[name.end(1) if name else 0 :])))
        id_ = (f"{head[2]}_{head[3]}" if head[2] else head[1]) if head else ""
        reason = given(state[3]).replace("_", " ") if "_" in state[3] else given(state[3])
        facts = _figures({key.removeprefix("Req").upper(): value for key, value in shown.items()}, state[2])
        span = (start + state.start(2), start + state.end())
        yield Seen(
            id_,
            state[2],
            span,
            reason,
            _exit_code(shown.get("ExitCode", "")),
            name[1] if name else "",
            shown.get("UserId", ""),
            facts,
        )


def _exit_code(text: str) -> str:
    return text if EXIT.fullmatch(text) else ""


def _figures(cells: dict[str, str], state: str) -> dict[str, Fact]:
    """By the names of columns, in capitals. One that was cut short gives nothing."""
    cells = {name: cell for name, cell in cells.items() if given(cell) and not cell.endswith("+")}
    facts: dict[str, Fact] = {"partition": cells["PARTITION"]} if "PARTITION" in cells else {}
    for column, fact in TIMES.items():
        if (time := seconds(cells.get(column, ""))) and time < 2**31:
            facts[fact] = time
    if (node := cells.get("NODELIST", "")) and not {"[", ","} & set(node):
        facts["node"] = node
    with suppress(ValueError):
        size = tres(cells.get("TRES", cells.get("ALLOCTRES", "")))
        if state == "OUT_OF_MEMORY" and (memory := size.get(MEMORY) or cells.get("REQMEM", "").removesuffix("n")):
            facts["limit_memory_mb"] = number(str(memory), "M") / (size.get(NODES) or 1)
    return facts


def _rows(paste: Passage) -> Iterator[Seen]:
    """Columns may be any, so a row is a job's number and a state. The header names the rest where it has as many."""
    jobs: dict[str, Seen] = {}
    heading = next((line for line in paste.text[:20000].split("\n") if line.upper().startswith("JOBID")), "")
    names = heading.upper().split("|" if "|" in heading else " ")
    for row in islice(ROW.finditer(paste.text), MAX_ROWS):
        words = [row[1], *row[3].split("|" if "|" in row[0] else " ")]
        cells = dict(zip(names, words, strict=False)) if len(words) == len(names) or "(" in row[3] else {}
        plain = [word.partition(" ")[0] for word in words[1:]]
        stated = cells.get("STATE", cells.get("ST", "")).partition(" ")[0]
        states = [LONG_STATES[word] for word in (*plain, stated) if word in LONG_STATES]
        states = states or [SHORT_STATES[word] for word in (*plain, stated) if word in SHORT_STATES]
        if not states:
            continue
        code = _exit_code(cells.get("EXITCODE", "")) or next(
            (word for word in reversed(plain) if _exit_code(word) and "ST" not in names and heading != heading.upper()),
            "",
        )
        if row[2]:
            _add_step(jobs.get(job_id(row[1])), f"{row[1]}{row[2]}", states[-1], code)
            continue
        reason, by = REASON.search(row[3]), CANCELLED_BY.search(row[3])
        cells["NODELIST"] = cells.get("NODELIST", "" if reason else cells.get("NODELIST(REASON)", ""))
        facts = _figures(cells, states[-1]) | ({"deleted_by": "root" if by[1] == "0" else f"uid {by[1]}"} if by else {})
        said = reason[1] if reason else cells.get("REASON", "")
        name = cells.get("JOBNAME", cells.get("NAME", ""))
        jobs[job_id(row[1])] = Seen(
            job_id(row[1]), states[-1], row.span(), given(said), code, name, cells.get("USER", ""), facts
        )
    return islice(jobs.values(), MAX_JOBS + 1)


def _add_step(job: Seen | None, id_: str, state: str, code: str) -> None:
    if job and state == "OUT_OF_MEMORY":
        job.facts["step_out_of_memory"] = 1
    if job and state in ("FAILED", "OUT_OF_MEMORY") and id_[-1].isdecimal():
        job.facts = {"failed_step": id_, "step_ending": f"{state} {code}".strip(), **job.facts}


def _efficiency(paste: Passage) -> Iterator[Seen]:
    for found in islice(EFFICIENCY.finditer(paste.flat), MAX_JOBS + 1):
        rest, facts = paste.flat[found.end() : found.end() + 600].partition("Job ID: ")[0], dict[str, Fact]()
        for name, pattern in EFFICIENCY_FIGURES.items():
            with suppress(ValueError):
                if figure := pattern.search(rest):
                    facts[name] = (
                        (seconds(figure[1]) or 0) if name.endswith("_s") else number(figure[1].replace(" ", ""), "M")
                    )
        if found[2] in LONG_STATES:
            yield Seen(found[1], found[2], (found.start(2), found.end()), exit_code=found[3] or "", facts=facts)
