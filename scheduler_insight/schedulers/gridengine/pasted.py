"""Grid Engine in pasted text: qstat, qacct, accounting lines, mails, refusals and the daemons' logs."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.paste import Passage, PastedJob, Section
from scheduler_insight.domain.regex import Span
from scheduler_insight.domain.snapshot import Statement

from . import pasted_amounts as amounts
from .exit_states import FAILED, SIGNALS, statement_of
from .pasted_xml import as_plain_text

MARKS = regex.compile(
    r"\bq(?:sub|stat|acct|alter|rsh|login|master|del)\b|Unable to run job|queue instance|scheduling info|job_number|"
    r"jobnumber|ru_wallclock|maxvmem|Max vmem|error reason|[Ss]hepherd|execd|\[\d+:\d+\]: |\|[WEI]\||\.q@|QERROR|"
    r"job-ID|cannot run (?:in|at|globally|because it)|verification: |DRMAA|drmaa|failed \d+ exit_status|Wallclock Time|"
    r"Job \d+ caused action|has registered the job|Your job|exit_status of |add_grp_id|wallclock time|job hard limit|"
    r"^(?:exit_status|failed):? \d+\b"
)
ROW = regex.compile(r"(?:^| )(\d{1,10}) \d+\.\d{5} (\S+) (\S+) ([dEhRrqwsStT]{1,5}) \d\d/\d\d/\d{4}")
# The line of qstat -f that comes before an instance's own messages and its jobs.
INSTANCE_ROW = regex.compile(r"[\w.-]+@[\w.-]* [BIPCN]{1,5} \d+/\d+/\d+(?: \S+ \S+ ([aAcCdDEosSuP]{1,8})\b)?")
RECORD = regex.compile(
    r"(?:^|[ \"'])(?P<qname>[\w.-]+):(?P<hostname>[\w.-]+):[^:\s]+:(?P<owner>[^:\s]+):(?P<jobname>[^:\s]+):"
    r"(?P<jobnumber>\d+):[^:\s]*:-?\d+:\d+:\d+:\d+:(?P<failed>\d{1,9}):(?P<exit_status>\d{1,9}):(?P<ru_wallclock>[\d.]+):"
)
REST_OF_RECORD = regex.compile(
    r"(?:[^:\s]*:){20}(?P<slots>\d+):(?P<taskid>\d+):(?P<cpu>[\d.]+):[^:\s]*:[^:\s]*:(?P<category>.*?):"
    r"[\d.]+:(?P<pe_taskid>NONE|\d+\.[^:\s]+):(?P<maxvmem>[\d.]+):\d"
)
LONGEST_RECORD = 2500
# A block of qacct starts with its queue, and names its job within this many characters.
QACCT = regex.compile(r"\bqname \S+ |jobnumber (\d+)(?: taskid (\d+))?")
QACCT_REACH = 800
MENTION = regex.compile(
    r"""(?:job_?number"?:? ?|q(?:stat|acct) -j |\b[Jj]ob(?:-array task)? "?)(\d{1,10})(?:\.(\d+))?\b"""
)
# What the submitter chose.
OWN_WORDS = Section(
    regex.compile(r"(?:job_?name|job_args|env_list|context|script_file|submit_cmd|account|cwd|sge_o_\w+):? "),
    regex.compile(r" (?:jobnumber|jobshare|script_file|error reason|scheduling info|usage|parallel environment)\b"),
)
MAILED = regex.compile(
    r"\bJob(?:-array task)? [\d.]+ \((\S+)\) (Started|Complete|Aborted|Killed|Set in error state|Resched)"
)
JOB_NAME = regex.compile(r'\bjob_?name"?:? ?"?([^\s",]+)')
WORD = r"""(?:": ?"?|:? )([^\s",]+)"""
NUMBER = r"""(?:": ?|:? )(\d[^\s",]*)"""
FIELDS = {
    "qname": regex.compile(rf"\b(?:qname|Queue =|hard_queue_list){WORD}"),
    "hostname": regex.compile(rf"\b(?:hostname|Host =|failed on host){WORD}"),
    "owner": regex.compile(rf"\b(?:owner|User =){WORD}"),
    "failed": regex.compile(r'\bfailed(?:": ?|:? )(\d+)(?: ?:|,| exit_status| deleted_by|$)'),
    "exit_status": regex.compile(rf"\b(?:exit_status|Exit Status =){NUMBER}"),
    "ru_wallclock": regex.compile(rf"\b(?:ru_wallclock|Wallclock Time =){WORD}"),
    "cpu": regex.compile(rf"\b(?:cpu|CPU =){NUMBER}"),
    "maxvmem": regex.compile(rf"\b(?:maxvmem|Max vmem =){WORD}"),
    "slots": regex.compile(rf"\bslots{NUMBER}"),
    "deleted_by": regex.compile(rf"\bdeleted_by{WORD}"),
}
PE_TASK = regex.compile(r"pe_taskid (?:[^N\s]|N[^O])")
FAILURES = "|".join(map(regex.escape, FAILED.values()))
FAILED_IN_WORDS = regex.compile(rf"failed (?:on host \S+ )?(?:general )?({FAILURES})(?: because)? ?:")
FAILED_WITH_CODE = regex.compile(rf"failed:? \d+ ?: (?:{FAILURES})")
CODES = {text: code for code, text in FAILED.items()}
DIED = regex.compile(r"died through signal \w+ \((\d{1,2})\)")
RUNS = regex.compile(r"\busage \d+: cpu=|job_state \d+: r\b")
DROPPED = regex.compile(
    r'queue instance "([^"@]+)@([^"]+)" dropped because it is \w+|All queues dropped|'
    "Collecting of scheduler job information is turned off"
)
PARALLEL = regex.compile(r"parallel environment: (\S+) range: (\d{1,9})")
# These codes put the job back to wait, so the record does not say how it ends.
AGAIN = (24, 25)


class Record(NamedTuple):
    """A line of the accounting file, or the head of a block of qacct."""

    span: Span
    job: str
    fields: dict[str, str]


def read(paste: Passage) -> Iterator[PastedJob]:
    paste = as_plain_text(paste)
    outline = _without_own_words(paste)
    text, blocks = outline.flat, list(_qacct_blocks(outline.flat))
    rows = [(found.start(1), found[1]) for found in ROW.finditer(text)]
    records = [(record.span[0], record.job) for record in _records(text)]
    # Neither what follows a listing of several jobs nor a queue instance's message is about the job above it.
    others = list(_instances(text)) if rows else []
    if len(rows) > 1 and (last := outline.last(ROW)):
        others.append((last.end(), ""))
    named = MENTION.finditer(outline.without(block.span for block in blocks).flat)
    certain = bool(
        rows or records or any(mark.search(paste.flat) for mark in (MARKS, FAILED_IN_WORDS, FAILED_WITH_CODE))
    )
    for job, passage in paste.by_job(
        rows,
        records,
        sorted(others),
        ((block.span[0], block.job) for block in blocks),
        ((found.start(), _job(found[1], found[2])) for found in named),
    ):
        yield _sighting(job, passage, certain)


def _instances(text: str) -> Iterator[tuple[int, str]]:
    """An instance's state bears on a job that runs there only if its host does not answer."""
    for found, following in _with_ends(INSTANCE_ROW, text):
        row = ROW.search(text[found.end() : following]) if "u" in (found[1] or "") else None
        yield found.start(), row[1] if row and "q" not in row[4] else ""


def _with_ends(pattern: regex.Pattern, text: str) -> Iterator[tuple[regex.Match, int]]:
    """Each match, with where the next one starts."""
    matches = pattern.finditer(text)
    found = next(matches, None)
    while found:
        following = next(matches, None)
        yield found, following.start() if following else len(text)
        found = following


def _records(text: str) -> Iterator[Record]:
    for head, following in _with_ends(RECORD, text):
        end = min(following, head.end() + LONGEST_RECORD)
        rest = REST_OF_RECORD.match(text[head.end() : end])
        fields = head.groupdict() | (rest.groupdict() if rest else {})
        span = head.start("qname"), head.end() + (rest.end() if rest else 0)
        yield Record(span, _job(fields["jobnumber"], fields.get("taskid")), fields)


def _qacct_blocks(text: str) -> Iterator[Record]:
    for queue, job in pairwise(QACCT.finditer(text)):
        if job[1] and not queue[1] and job.start() - queue.end() <= QACCT_REACH:
            yield Record((queue.start(), job.end()), _job(job[1], job[2]), {})


def _job(number: str, task: str | None) -> str:
    """Logs call a plain job 123.1, and accounting gives it task 0."""
    return number if task in (None, "0", "1") else f"{number}.{task}"


def _without_own_words(passage: Passage) -> Passage:
    passage = passage.without(OWN_WORDS.spans(passage.text))
    return passage.without(passage.spans(MAILED, 1))


def _last_run(passage: Passage) -> Passage:
    """Of qacct's records for one job, the last that is the job's own and not a parallel task's."""
    starts = [block.span[0] for block in _qacct_blocks(passage.flat)]
    runs = list(pairwise([0, *starts[1:], len(passage.text)]))
    own = (run for run in reversed(runs) if not PE_TASK.search(passage.flat[slice(*run)]))
    return passage.part(*next(own, runs[-1])) if len(runs) > 1 else passage


def _sighting(job: str, whole: Passage, certain: bool) -> PastedJob:
    whole = _last_run(whole)
    passage = _without_own_words(whole)
    found = {
        name: match for name, pattern in FIELDS.items() if certain and (match := passage.last(pattern, (":", "-")))
    }
    # A figure at the very end that lacks its unit or its three decimals may have been cut short.
    cut = [name for name in ("maxvmem", "cpu", "ru_wallclock") if name in found and _may_be_cut(found[name])]
    fields = {name: match[1] for name, match in found.items() if name not in cut}
    spans = [match.span(1) for name in ("failed", "exit_status") if (match := found.get(name))]
    own = (record for record in _records(passage.flat) if record.fields.get("pe_taskid", "NONE") == "NONE")
    for record in deque(own, maxlen=1):
        fields = {name: value for name, value in record.fields.items() if value}
        spans.append(record.span)
    row, mail, worded = passage.last(ROW), whole.last(MAILED), passage.last(FAILED_IN_WORDS)
    named = JOB_NAME.search(whole.flat) or mail
    spans += [*([(row.start(1), row.end())] if row else []), *([worded.span()] if worded else [])]

    failed = CODES[worded[1]] if worded else 0 if mail and mail[2] == "Complete" else None
    failed = amounts.whole(fields.get("failed", ""), failed)
    died = passage.last(DIED)
    status = amounts.whole(fields.get("exit_status", ""), 128 + int(died[1]) if died else None)
    certain = certain or failed is not None
    letters = row[4] if row else ""
    runs = bool(RUNS.search(passage.flat) or set(letters) & set("rtsST") or (mail and mail[2] == "Started"))
    if ended := failed is not None or status is not None:
        facts = amounts.of_run(fields, passage.flat)
        statement = statement_of(failed or 0, status, facts, passage.flat)
        if failed is None:
            statement = replace(statement, facts={k: v for k, v in statement.facts.items() if k != "failed_code"})
        state = _ending(failed, status)
    else:
        passage = passage.without(_beside_the_point(passage, runs, fields.get("qname", "")))
        families = ("refusal", "error", "attempt", "state") if certain else ("refusal", "attempt")
        statement = Statement(families=families, text=passage.flat, facts=amounts.of_request(passage.flat))
        if parallel := PARALLEL.search(passage.flat):
            wanted = {"parallel_environment": parallel[1], "requested_slots": int(parallel[2])}
            statement = replace(statement, facts={**statement.facts, **wanted})
        state = State.RUNNING if runs else State.WAITING if row or "scheduling info:" in passage.flat else None
    return PastedJob(
        passage=passage,
        statement=statement,
        certain=certain,
        id=job,
        name=named[1] if named else row[2] if row else fields.get("jobname", ""),
        user=fields.get("owner", row[3] if row else ""),
        queue=fields.get("qname", "").partition("@")[0],
        state=state,
        scheduler_state=letters,
        facts=({"state": letters} if letters else {}) | ({} if ended else amounts.of_offers(passage.flat)),
        spans=spans,
    )


def _may_be_cut(figure: regex.Match) -> bool:
    return figure.end() == len(figure.string) and not figure[1][-1].isalpha() and figure[1][-4:-3] != "."


def _ending(failed: int | None, status: int | None) -> State | None:
    if failed in AGAIN:
        return None
    if failed in (17, 37, 100) or status in (137, 143):
        return State.KILLED if status is None or status in SIGNALS else State.FAILED
    return State.FAILED if failed or status else State.SUCCEEDED if status == 0 else None


def _beside_the_point(passage: Passage, runs: bool, asked_for: str) -> Iterator[Span]:
    """qstat -j lists every instance that is closed: also for a running job, and those that it did not ask for."""
    queue, _, host = asked_for.partition("@")
    one_queue = queue and f"hard_queue_list: {asked_for}," not in passage.flat
    # Which hosts a group holds is not in the text, and a host may be written with or without its domain.
    hosts = host.partition(".")[0] if host and "@" not in host else "*"
    for dropped in DROPPED.finditer(passage.flat):
        elsewhere = dropped[1] and not (
            regex.fnmatchcase(dropped[1], queue) and regex.fnmatchcase(dropped[2].partition(".")[0], hosts)
        )
        if runs or (one_queue and elsewhere):
            yield dropped.span()
