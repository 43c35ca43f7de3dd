"""`qstat -xml -f`: every queue instance and every job."""

from dataclasses import dataclass, field
from datetime import datetime
from xml.etree.ElementTree import Element

from scheduler_insight.domain.snapshot import Instance, Offer
from scheduler_insight.sources.base import ErrorKind, SourceError

from .amounts import moment, number, whole
from .documents import pieces, text_of, texts_of

MAX_DIGITS = 20
INSTANCE_LETTERS = frozenset("aAuEdDsCScoP")
REASONS = ("load-alarm-reason", "suspend-alarm-reason", "message")
# Hard requests for only some tasks of a parallel job, with the options that make them.
SCOPED = {
    "master_hard_req_queue": "-masterq",
    "slave_hard_req_queue": "-scope slave -q",
    "master_hard_request": "-scope master -l",
    "slave_hard_request": "-scope slave -l",
}


@dataclass(frozen=True)
class ListedInstance:
    queue: str
    host: str
    slots: int
    reserved: int
    # With the offers of its host and of the cluster among its own.
    instance: Instance


@dataclass(slots=True)
class ListedJob:
    number: str
    tasks: str
    letters: str
    name: str
    user: str
    project: str
    priority: int
    precedence: float
    submitted: datetime | None
    started: datetime | None
    requests: dict[str, str]
    # What it was charged without asking.
    defaults: dict[str, str]
    queues: tuple[str, ...]
    environment: str
    slot_range: str
    predecessors: tuple[str, ...]
    array_predecessors: tuple[str, ...]
    # By queue instance. Empty while it waits.
    slots: dict[str, int] = field(default_factory=dict)
    master_queues: tuple[str, ...] = ()
    # Each of `SCOPED` that it has, as typed in qsub.
    scoped: tuple[str, ...] = ()


@dataclass(frozen=True)
class Listing:
    instances: list[ListedInstance]
    jobs: list[ListedJob]


def read_listing(text: str) -> Listing:
    instances, running, waiting = [], dict[tuple[str, str], ListedJob](), list[ListedJob]()
    for piece in pieces(text, "qstat", "job_info"):
        for element in piece.iter("Queue-List"):
            instances.append(_instance(element))
            name = text_of(element, "name")
            for entry in element.iter("job_list"):
                # A parallel job is listed once for each of its instances.
                job = _job(entry)
                job = running.setdefault((job.number, job.tasks), job)
                job.slots[name] = job.slots.get(name, 0) + whole(entry.findtext("slots"))
        waiting += map(_job, piece.iterfind("job_info/job_list"))
    return Listing(instances, [*running.values(), *waiting])


def _instance(element: Element) -> ListedInstance:
    queue, _, host = text_of(element, "name").partition("@")
    letters = text_of(element, "state")
    instance = Instance(
        state=letters if INSTANCE_LETTERS.issuperset(letters) else "",
        kind=text_of(element, "qtype"),
        slots_used=whole(element.findtext("slots_used")),
        reasons=tuple(" ".join(reason.split()) for tag in REASONS for reason in texts_of(element, tag)),
        offers={r.get("name", ""): Offer(r.get("type", ""), text_of(r)) for r in element.findall("resource")},
    )
    return ListedInstance(
        queue, host, whole(element.findtext("slots_total")), whole(element.findtext("slots_resv")), instance
    )


def _job(entry: Element) -> ListedJob:
    def named(tag: str) -> dict[str, str]:
        return {element.get("name", ""): text_of(element) for element in entry.findall(tag)}

    job_number = text_of(entry, "JB_job_number")
    if not (job_number.isascii() and job_number.isdecimal() and len(job_number) <= MAX_DIGITS):
        message = f"qstat lists a job with the number {job_number[:40]!r}; check that it is Grid Engine's, and --bin."
        raise SourceError(ErrorKind.UNREADABLE, message)
    environment, slot_range = next(iter((named("granted_pe") or named("requested_pe")).items()), ("", ""))
    return ListedJob(
        number=job_number,
        tasks=text_of(entry, "tasks"),
        letters=text_of(entry, "state"),
        name=text_of(entry, "full_job_name") or text_of(entry, "JB_name"),
        user=text_of(entry, "JB_owner"),
        project=text_of(entry, "JB_project"),
        priority=whole(entry.findtext("JB_priority")),
        precedence=number(text_of(entry, "JAT_prio")) or 0,
        # The second is Open Cluster Scheduler's name for it.
        submitted=moment(text_of(entry, "JB_submission_time") or text_of(entry, "JAT_submission_time")),
        started=moment(text_of(entry, "JAT_start_time")),
        requests=named("hard_request"),
        defaults=named("def_hard_request"),
        queues=texts_of(entry, "hard_req_queue"),
        environment=environment,
        slot_range=slot_range,
        predecessors=texts_of(entry, "predecessor_jobs"),
        array_predecessors=texts_of(entry, "ad_predecessor_jobs"),
        master_queues=texts_of(entry, "master_hard_req_queue"),
        scoped=_scoped(entry),
    )


def _scoped(entry: Element) -> tuple[str, ...]:
    def typed(element: Element) -> str:
        return "=".join(filter(None, [element.get("name"), text_of(element)]))

    return tuple(
        f"{option} {','.join(map(typed, found))}" for tag, option in SCOPED.items() if (found := entry.findall(tag))
    )
