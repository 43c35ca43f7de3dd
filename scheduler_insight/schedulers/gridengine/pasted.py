"""Grid Engine in pasted text: qstat, qacct, accounting lines, mails, refusals and the daemons' logs."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.paste import Passage, Sighting
from scheduler_insight.domain.snapshot import Statement

from . import pasted_amounts as amounts
from .exit_states import FAILED, SIGNALS, statement_of

MARKS = re.compile(
    r"\bq(?:sub|stat|acct|alter|rsh|login|master|del)\b|Unable to run job|queue instance|scheduling info|job_number|"
    r"jobnumber|ru_wallclock|maxvmem|Max vmem|error reason|[Ss]hepherd|execd|\[\d+:\d+\]: |\|[WEI]\||\.q@|QERROR|"
    r"job-ID|cannot run (?:in|at|globally|because it)|verification: |DRMAA|drmaa|failed \d+ exit_status|Wallclock Time|"
    r"Job \d+ caused action|has registered the job|Your job|exit_status of |add_grp_id|wallclock time|job hard limit"
)
ROW = re.compile(r"(?<!\S)(\d{1,10}) \d+\.\d{5} (\S+) (\S+) ([dEhRrqwsStT]{1,5}) \d\d/\d\d/\d{4}")
RECORD = re.compile(
    r"(?<![^\s\"'])(?P<qname>[\w.-]{1,200}):(?P<hostname>[\w.-]+):[^:\s]+:(?P<owner>[^:\s]+):(?P<jobname>[^:\s]+):"
    r"(?P<jobnumber>\d+):[^:\s]*:-?\d+:\d+:\d+:\d+:(?P<failed>\d{1,9}):(?P<exit_status>\d{1,9}):(?P<ru_wallclock>[\d.]+):"
    r"(?:(?:[^:\s]*:){20}(?P<slots>\d+):(?P<taskid>\d+):(?P<cpu>[\d.]+):[^:\s]*:[^:\s]*:(?P<category>.{0,2000}?):"
    r"[\d.]+:(?P<pe_taskid>NONE|\d+\.[^:\s]+):(?P<maxvmem>[\d.]+):\d)?"
)
QACCT = re.compile(r"\bqname \S+ (?:(?!qname ).){0,800}?jobnumber (\d+)(?: taskid (\d+))?")
MENTION = re.compile(
    r"""(?:job_?number"?:? ?|q(?:stat|acct) -j |\b[Jj]ob(?:-array task)? "?)(\d{1,10})(?:\.(\d+))?\b"""
)
# What the submitter chose.
OWN_WORDS = re.compile(
    r"(?:job_?name|job_args|env_list|context|script_file|submit_cmd|account|cwd|sge_o_\w+):? (.*?)"
    r"(?=$| (?:jobnumber|jobshare|script_file|error reason|scheduling info|usage|parallel environment)\b)",
    re.M,
)
MAILED = re.compile(
    r"\bJob(?:-array task)? [\d.]+ \((\S+)\) (Started|Complete|Aborted|Killed|Set in error state|Resched)"
)
JOB_NAME = re.compile(r'\bjob_?name"?:? ?"?([^\s",]+)')
KEYS = {
    "qname": r"qname|Queue =|hard_queue_list",
    "hostname": r"hostname|Host =|failed on host",
    "owner": r"owner|User =",
    "failed": r"failed(?=\"?:? ?\d+(?: ?:|,| exit_status| deleted_by|$))",
    "exit_status": r"exit_status(?=\"?:? ?\d)|Exit Status =(?= \d)",
    "ru_wallclock": r"ru_wallclock|Wallclock Time =",
    "cpu": r"cpu(?=\"?:? ?\d)|CPU =",
    "maxvmem": r"maxvmem(?!=)|Max vmem =",
    "slots": r"slots(?=\"?:? ?\d)",
    "deleted_by": r"deleted_by",
}
FIELDS = {name: re.compile(rf"""(?<![\w:-])(?:{key})(?:": ?"?|:? )([^\s",]+)""") for name, key in KEYS.items()}
PE_TASK = re.compile(r"pe_taskid (?!NONE)\S")
FAILURES = "|".join(map(re.escape, FAILED.values()))
FAILED_IN_WORDS = re.compile(rf"failed (?:on host \S+ )?(?:general )?({FAILURES})(?: because)? ?:")
FAILED_WITH_CODE = re.compile(rf"failed:? \d+ ?: (?:{FAILURES})")
CODES = {text: code for code, text in FAILED.items()}
DIED = re.compile(r"died through signal \w+ \((\d{1,2})\)")
RUNS = re.compile(r"\busage \d+: cpu=|job_state \d+: r\b")
DROPPED = re.compile(r'queue instance "([^"@]+)@[^"]+" dropped because it is \w+|All queues dropped')
PARALLEL = re.compile(r"parallel environment: (\S+) range: (\d{1,9})")
# These codes put the job back to wait, so the record does not say how it ends.
AGAIN = (24, 25)


def read(paste: Passage) -> Iterator[Sighting]:
    outline = _without_own_words(paste)
    rows, records = list(ROW.finditer(outline.flat)), list(RECORD.finditer(outline.flat))
    blocks = list(QACCT.finditer(outline.flat))
    mentions = [(found.start(), _job(found[1], found[2])) for found in blocks]
    mentions += [(found.start(), _job(found["jobnumber"], found["taskid"])) for found in records]
    mentions += [(found.start(), found[1]) for found in rows]
    # What follows a listing of several jobs is not about its last one.
    mentions += [(rows[-1].end(), "")] if len(rows) > 1 else []
    mentions += [(found.start(), _job(*found.groups())) for found in MENTION.finditer(outline.without(blocks).flat)]
    certain = bool(
        rows or records or any(mark.search(paste.flat) for mark in (MARKS, FAILED_IN_WORDS, FAILED_WITH_CODE))
    )
    for job, passage in paste.by_job(mentions):
        yield _sighting(job, passage, certain)


def _job(number: str, task: str | None) -> str:
    """Logs call a plain job 123.1, and accounting gives it task 0."""
    return number if task in (None, "0", "1") else f"{number}.{task}"


def _without_own_words(passage: Passage) -> Passage:
    passage = passage.without(OWN_WORDS.finditer(passage.text), 1)
    return passage.without(MAILED.finditer(passage.flat), 1)


def _last_run(passage: Passage) -> Passage:
    """Of qacct's records for one job, the last that is the job's own and not a parallel task's."""
    starts = [found.start() for found in QACCT.finditer(passage.flat)]
    runs = [run for _, run in passage.by_job((start, str(start)) for start in starts)]
    return next((run for run in reversed(runs) if not PE_TASK.search(run.flat)), runs[-1])


def _sighting(job: str, whole: Passage, certain: bool) -> Sighting:
    whole = _last_run(whole)
    passage = _without_own_words(whole)
    found = {name: match for name, pattern in FIELDS.items() if certain and (match := passage.last(pattern))}
    fields = {name: match[1] for name, match in found.items()}
    own = [record for record in RECORD.finditer(passage.flat) if record["pe_taskid"] in (None, "NONE")]
    if own:
        fields = {name: value for name, value in own[-1].groupdict().items() if value}
    row, mail, worded = passage.last(ROW), whole.last(MAILED), passage.last(FAILED_IN_WORDS)
    named = JOB_NAME.search(whole.flat) or mail
    marked = (found.get("failed"), found.get("exit_status"), row, worded, *own[-1:])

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
    return Sighting(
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
        spans=[match.span() for match in marked if match],
    )


def _ending(failed: int | None, status: int | None) -> State | None:
    if failed in AGAIN:
        return None
    if failed in (17, 37, 100) or status in (137, 143):
        return State.KILLED if status is None or status in SIGNALS else State.FAILED
    return State.FAILED if failed or status else State.SUCCEEDED if status == 0 else None


def _beside_the_point(passage: Passage, runs: bool, asked_for: str) -> Iterator[re.Match[str]]:
    """qstat -j lists every instance that is closed: also for a running job, and in queues that it did not name."""
    queue = asked_for.partition("@")[0]
    one_queue = queue and passage.flat.count(f"hard_queue_list: {asked_for},") == 0
    for dropped in DROPPED.finditer(passage.flat):
        if runs or (one_queue and dropped[1] and not fnmatchcase(dropped[1], queue)):
            yield dropped
