"""What Spark's logs and its API say about executors and tasks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Use

from ..payload import Payload, items, text

KIND = "SPARK"
CLIENT_MODE = regex.compile(r"Driver terminated or disconnected|Waiting for Spark driver to be reachable")
LAUNCHED = regex.compile(r"Launching container (\S+) on host (\S+) for executor with ID (\d+)")
FAILED = regex.compile(r"(?:bad node|marked as failed): (container_\w+) on host: ([\w.-]*\w)")
TASK = regex.compile(r"(Running|Finished|Exception in) task (\d+)\.(\d+) in stage (\d+)")
# Spark gives a task up after its fourth attempt, unless told otherwise.
LAST_ATTEMPT = 3
# The driver or YARN took these away, and nothing failed.
GIVEN_BACK = regex.compile(
    r"(?i)killed by driver|idle|preempted|decommission|exited from explicit termination|\*lost\*"
)
LOSSES, WITHIN = 2, timedelta(minutes=10)


def executors(log: str) -> list[tuple[str, str, str]]:
    """Container, host and title of each, the one that failed last or else started last first."""
    launched = {container: (container, host, f"executor {id_}") for container, host, id_ in LAUNCHED.findall(log)}
    failed = [launched.get(container, (container, host, "an executor")) for container, host in FAILED.findall(log)]
    return list(dict.fromkeys([*reversed(failed), *reversed(launched.values())]))


def gave_up_a_task(logs: Iterable[str], *, all_were_read: bool) -> bool:
    """Whether a task of the last stage was tried again and again, and never finished."""
    events = [
        (what, int(stage), task, int(attempt)) for log in logs for what, task, attempt, stage in TASK.findall(log)
    ]
    finished = {(stage, task) for what, stage, task, _ in events if what == "Finished"}
    last_stage = max((stage for _, stage, _, _ in events), default=0)
    return any(
        attempt >= LAST_ATTEMPT if not all_were_read else attempt > 0 or what == "Exception in"
        for what, stage, task, attempt in events
        if stage == last_stage and (stage, task) not in finished
    )


def recent_losses(listed: Iterable[Payload], now: datetime) -> tuple[int, str]:
    """How many executors have failed lately, and the latest reason of the commonest kind. 0 if too few have."""
    lost = sorted(
        (at, reason)
        for one in listed
        if (reason := text(one.get("removeReason"))) and not GIVEN_BACK.search(reason)
        if (at := _moment(one)) and now - at <= WITHIN
    )
    if len(lost) < LOSSES:
        return 0, ""
    ((commonest, _),) = Counter(reason[:20] for _, reason in lost).most_common(1)
    return len(lost), next(reason for _, reason in reversed(lost) if reason.startswith(commonest))


def has_tasks(executors: Iterable[Payload]) -> bool:
    """A dead executor can go on showing a task."""
    return any(one.get("isActive") and one.get("activeTasks") for one in executors)


def heap_mb(environment: Payload) -> float:
    """Only this is read of the environment, which holds whatever the user has set."""
    profile = next(iter(items(environment, "resourceProfiles")), {})
    asked = profile.get("executorResources")
    amount = asked.get("memory", {}).get("amount") if isinstance(asked, dict) else None
    return amount if isinstance(amount, int) and 0 < amount < 2**31 else 0


def use_of(listed: Sequence[Payload], jobs: Sequence[Payload] | None, heap: float) -> Use | None:
    """`jobs` is None unless they were read. The peaks leave out Python, so they speak for the heap alone."""
    executors = [one for one in listed if one.get("id") != "driver"]
    metrics = (one.get("peakMemoryMetrics") for one in executors if one.get("totalTasks"))
    peaks = [peak for one in metrics if isinstance(one, dict) and isinstance(peak := one.get("JVMHeapMemory"), int)]
    idle_since = None
    if jobs is not None and not any(job.get("status") == "RUNNING" for job in jobs):
        ends = (*(_moment(job, "completionTime") for job in jobs), *(_moment(one, "addTime") for one in listed))
        idle_since = max(filter(None, ends), default=None)
    peak_mb = round(min(max(peaks, default=0), 2**50) / 2**20) if heap else 0
    if not (peak_mb or idle_since):
        return None
    return Use(
        evidence="From Spark's samples of its executors' heaps. They leave out Python and other overhead.",
        peak_memory_mb=peak_mb,
        of_memory_mb=heap,
        each=" of heap in each executor",
        setting="spark.executor.memory",
        idle_since=idle_since,
    )


def _moment(record: Mapping[str, object], name: str = "removeTime") -> datetime | None:
    try:
        return datetime.fromisoformat(text(record.get(name)).removesuffix("GMT")).replace(tzinfo=UTC)
    except ValueError:
        return None
