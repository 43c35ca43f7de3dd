"""`qstat -xml -j`: what the listing leaves out of each job, and the scheduler's messages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from xml.etree.ElementTree import Element, tostring

from msgspec import Struct
from msgspec.structs import replace

from . import amounts
from .amounts import MEGABYTE, moment, whole
from .documents import parse, pieces, text_of, texts_of

ROOTS = ("detailed_job_info", "unknown_jobs")
# All that is read of a job, and so all that a recording keeps.
FIELDS = {
    *("JB_job_number", "JB_submission_time", "JB_execution_time", "JB_group", "JB_reserve", "JB_ar"),
    *("JB_ja_task_concurrency", "JB_ja_tasks", "JB_soft_resource_list"),
    *("JB_cwd", "JB_merge_stderr", "JB_stderr_path_list", "JB_stdout_path_list"),
}
TURNED_OFF = "(Collecting of scheduler job information is turned off"
FINISHED = "65536"


class JobDetails(Struct, frozen=True, omit_defaults=True):
    submitted: datetime | None = None
    not_before: datetime | None = None
    group: str = ""
    reserves: bool = False
    reservation: int = 0
    task_cap: int = 0
    # By task number.
    errors: dict[int, str] = {}
    # As name=value.
    soft_requests: tuple[str, ...] = ()
    # All its started tasks have ended. Open Cluster Scheduler can be set to go on showing such a job.
    finished: bool = False
    # Its working folder and its -e, or with -j its -o, as they were given.
    folder: str = ""
    errors_to: str = ""
    merged: bool = False
    # By task number: its CPU time so far, and its peak of memory.
    usage: dict[int, tuple[float, float]] = {}


@dataclass(frozen=True)
class Details:
    jobs: dict[str, JobDetails] = field(default_factory=dict)
    # By job number. Those about queue instances, which hold for all jobs, are under "".
    messages: dict[str, list[str]] = field(default_factory=dict)


class KeptDetails(Struct, frozen=True):
    """What a later poll needs if its `qstat -j` fails. Most jobs have nothing to keep but their owner's group."""

    groups: dict[str, str] = {}
    jobs: dict[str, JobDetails] = {}

    @classmethod
    def of(cls, details: Details, owners: Mapping[str, str]) -> "KeptDetails":
        """`owners` is by job number."""
        kept = cls()
        for number, job in details.jobs.items():
            usual = kept.groups.setdefault(owners.get(number, ""), job.group)
            if (undated := replace(job, submitted=None, folder="", errors_to="", merged=False, usage={})) != JobDetails(
                group=usual
            ):
                kept.jobs[number] = undated
        return kept

    def details(self, owners: Mapping[str, str]) -> Details:
        """Without the scheduler's messages, which are about one of its runs."""
        usual = {user: JobDetails(group=self.groups.get(user, "")) for user in set(owners.values())}
        return Details({number: self.jobs.get(number) or usual[user] for number, user in owners.items()})


def read_details(text: str) -> Details:
    details = Details()
    for piece in pieces(text, "qstat -j", *ROOTS):
        details.jobs.update((text_of(job, "JB_job_number"), _job(job)) for job in _having(piece, "JB_job_number"))
        for message in _having(piece, "MES_message"):
            if not (said := text_of(message, "MES_message")).startswith(TURNED_OFF):
                for number in texts_of(message, ".//ULNG_value") or ("",):
                    details.messages.setdefault(number, []).append(said)
    return details


def without_secrets(text: str) -> str:
    root = parse(text, "qstat -j", *ROOTS)
    for job in _having(root, "JB_job_number"):
        job[:] = [child for child in job if child.tag in FIELDS]
    return tostring(root, encoding="unicode")


def _having(root: Element, tag: str) -> list[Element]:
    """List items have arbitrary names, and in Univa's output no element at all."""
    found, stack = [], [root] * _holds(root, tag)
    while stack:
        if (element := stack.pop()).find(tag) is None:
            stack += reversed(element)
        else:
            found.append(element)
    return found


def _holds(element: Element, tag: str) -> bool:
    return next(element.iter(tag), None) is not None


def _job(job: Element) -> JobDetails:
    started = job.find("JB_ja_tasks")
    troubled = _having(started, "JAT_task_number") if started is not None and _holds(started, "QIM_message") else ()
    tasks = [(task, texts_of(task, ".//QIM_message")) for task in troubled]
    wishes = job.find("JB_soft_resource_list")
    soft = [] if wishes is None else [texts_of(wishes, f".//{tag}") for tag in ("CE_name", "CE_stringval")]
    merged = text_of(job, "JB_merge_stderr") == "true"
    paths = job.find("JB_stdout_path_list" if merged else "JB_stderr_path_list")
    return JobDetails(
        folder=text_of(job, "JB_cwd"),
        errors_to="" if paths is None else next(iter(texts_of(paths, ".//PN_path")), ""),
        merged=merged,
        usage={} if started is None else dict(_usage(started)),
        submitted=moment(text_of(job, "JB_submission_time")),
        not_before=moment(text_of(job, "JB_execution_time")),
        group=text_of(job, "JB_group"),
        reserves=text_of(job, "JB_reserve") == "true",
        reservation=whole(job.findtext("JB_ar")),
        task_cap=whole(job.findtext("JB_ja_task_concurrency")),
        errors={whole(task.findtext("JAT_task_number")): said[-1] for task, said in tasks if said},
        soft_requests=tuple(map("=".join, zip(*soft, strict=False))),
        finished=started is not None and {text_of(status) for status in started.iter("JAT_status")} == {FINISHED},
    )


def _usage(started: Element) -> Iterator[tuple[int, tuple[float, float]]]:
    for task in started:
        used = {
            one.findtext("UA_name"): one.findtext("UA_value", "") for one in task.findall("JAT_scaled_usage_list/*")
        }
        # The tasks of a parallel job report their use apart.
        if "cpu" in used and task.find("JAT_task_list") is None:
            cpu, peak = (amounts.number(used.get(name, "")) or 0 for name in ("cpu", "maxvmem"))
            yield whole(task.findtext("JAT_task_number")), (cpu, peak / MEGABYTE)
