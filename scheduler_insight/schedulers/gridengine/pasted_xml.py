"""Rewrites pasted `qstat -xml` as the same command prints without `-xml`, so that both give one verdict.

A paste may be cut short, quoted or unescaped, which no XML parser takes, so the elements that matter are picked out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from scheduler_insight.domain import regex
from scheduler_insight.domain.paste import MAX_JOBS, Passage, Section

DOCUMENT = Section(
    regex.compile(r"<(?:detailed_job_info|job_info|Queue-List|job_list|JB_job_number)\b"),
    regex.compile(r"</(?:detailed_job_info|job_info)>"),
)
# These hold whatever the submitter chose, which may look like any other element.
OWN_WORDS = Section(
    regex.compile(r"<JB_(?:env_list|context|job_args|submission_command_line)>"),
    regex.compile(r"</JB_(?:env_list|context|job_args|submission_command_line)>"),
)
ELEMENT = regex.compile(
    r"<(JB_(?:job_number|owner|job_name|name|pe|submission_time)|JAT_(?:status|task_number|prio|start_time)|state|"
    r"/?(?:JB|JRS)_hard_(?:resource|queue)_list|/?JB_pe_range|CE_name|CE_stringval|QR_name|RN_min|QIM_message|"
    r"ULNG_value|MES_message|message|load-alarm-reason|Queue-List|name|qtype|slots_\w+|load_avg|arch)"
    r">([^<]*)"
)
# Bits of JAT_status: running, or on its way to its host.
STARTED = 0x80 | 0x200
LONGEST_VALUE = 1000


class Line(NamedTuple):
    number: int
    text: str


@dataclass
class Row:
    """A job or a queue instance, with the first of each of its elements."""

    id: Line
    values: dict[str, Line] = field(default_factory=dict)

    def text_of(self, tag: str) -> str:
        return self.values[tag].text if tag in self.values else ""


@dataclass
class Job(Row):
    requests: list[str] = field(default_factory=list)
    queues: list[str] = field(default_factory=list)
    started: Line | None = None
    errors: list[Line] = field(default_factory=list)
    messages: list[Line] = field(default_factory=list)


def as_plain_text(paste: Passage) -> Passage:
    if "<JB_job_number>" not in paste.flat and "<Queue-List>" not in paste.flat:
        return paste
    return Passage.joined(_parts(paste))


def _parts(paste: Passage) -> Iterator[Passage]:
    kept_from = 0
    for start, end in DOCUMENT.spans(paste.flat, with_opening=True):
        yield paste.part(kept_from, start)
        document = paste.part(start, end)
        public = document.without(OWN_WORDS.spans(document.flat))
        listed = "<Queue-List>" in public.flat or ("<JAT_prio>" in public.flat and "<state>" in public.flat)
        plain = Passage.of(_listing(public) if listed else _all_details(public))
        yield plain if plain.numbers else document
        kept_from = end
    yield paste.part(kept_from, len(paste.text))


def _elements(document: Passage) -> Iterator[tuple[str, Line]]:
    for found in ELEMENT.finditer(document.flat):
        yield found[1], Line(document.number_at(found.start()), found[2].strip()[:LONGEST_VALUE])


def _listing(document: Passage) -> Iterator[Line]:
    row, explanations = Row(Line(0, "")), list[Line]()
    for tag, line in chain(_elements(document), [("Queue-List", Line(0, ""))]):
        if tag in ("Queue-List", "JB_job_number"):
            if row.values:
                yield _job_row(row) if row.id.text else _instance_row(row)
            yield from explanations
            row, explanations = Row(line), []
        elif tag in ("message", "load-alarm-reason"):
            explanations.append(line)
        else:
            row.values.setdefault(tag, line)


def _job_row(job: Row) -> Line:
    year, _, rest = (job.text_of("JAT_start_time") or job.text_of("JB_submission_time")).partition("-")
    cells = (job.id.text, *map(job.text_of, ("JAT_prio", "JB_name", "JB_owner", "state")))
    return Line(job.values.get("state", job.id).number, f"{' '.join(cells)} {rest[:5].replace('-', '/')}/{year}")


def _instance_row(instance: Row) -> Line:
    name, kind, load, arch, state = map(instance.text_of, ("name", "qtype", "load_avg", "arch", "state"))
    slots = "/".join(instance.text_of(f"slots_{which}") or "0" for which in ("resv", "used", "total"))
    cells = (name, kind, slots, load or "-NA-", arch or "-NA-", state)
    return Line(instance.values.get("state", instance.id).number, " ".join(cells).strip())


def _all_details(document: Passage) -> Iterator[Line]:
    jobs: dict[str, Job] = {}
    # Those about queue instances name no job.
    common: list[Line] = []
    about: list[str] = []
    job, inside = None, ""
    for tag, line in _elements(document):
        if tag == "JB_job_number":
            job, inside = Job(line), ""
            if len(jobs) <= MAX_JOBS:
                jobs[line.text] = job
        elif tag == "ULNG_value":
            about.append(line.text)
        elif tag == "MES_message":
            for messages in [jobs[id_].messages for id_ in about if id_ in jobs] if about else [common]:
                messages.append(line)
            about = []
        elif tag.endswith(("_list", "_range")):
            inside = "" if tag[0] == "/" else tag
        elif job:
            _add(job, tag, line, inside)
    for job in jobs.values():
        # Each repeats the common messages, so the text could otherwise grow by a factor of the number of jobs.
        yield from _details(job, common, room=len(document.text) // len(jobs))


def _add(job: Job, tag: str, line: Line, inside: str) -> None:
    """`inside` is the list that the element stands in; soft requests and task ranges have the same elements."""
    if tag == "JAT_status":
        status = int(line.text) if line.text.isdecimal() else 0
        job.started = job.started or (line if status & STARTED else None)
    elif tag == "QIM_message":
        job.errors.append(line)
    elif tag == "CE_name" and inside:
        job.requests.append(line.text)
    elif tag == "CE_stringval" and inside and job.requests and "=" not in job.requests[-1]:
        job.requests[-1] += f"={line.text}"
    elif tag == "QR_name" and inside:
        job.queues.append(line.text)
    elif tag != "RN_min" or inside:
        job.values.setdefault(tag, line)


def _details(job: Job, common: list[Line], room: int) -> Iterator[Line]:
    first = job.id.number
    yield Line(first, f"job_number: {job.id.text}")
    fields = {
        "owner": job.text_of("JB_owner"),
        "hard resource_list": ",".join(job.requests),
        "job_name": job.text_of("JB_job_name"),
        "hard_queue_list": ",".join(job.queues),
        "parallel environment": job.text_of("JB_pe") and f"{job.text_of('JB_pe')} range: {job.text_of('RN_min')}",
    }
    yield from (Line(first, f"{name}: {value}") for name, value in fields.items() if value)
    task = job.text_of("JAT_task_number") or "1"
    if job.started:
        yield Line(job.started.number, f"job_state {task}: r")
    yield from (Line(error.number, f"error reason {task}: {error.text}") for error in job.errors)
    if not (job.started or job.messages or common):
        yield Line(first, "scheduling info:")
    for place, message in enumerate(chain(job.messages, common)):
        yield Line(message.number, message.text if place else f"scheduling info: {message.text}")
        if (room := room - len(message.text) - 1) < 0:
            return
