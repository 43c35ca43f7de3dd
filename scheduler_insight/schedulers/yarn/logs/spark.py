"""What Spark's logs and its API say about executors and tasks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from scheduler_insight.domain import regex

from ..payload import Payload, text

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


def _moment(executor: Mapping[str, object]) -> datetime | None:
    try:
        return datetime.fromisoformat(text(executor.get("removeTime")).removesuffix("GMT")).replace(tzinfo=UTC)
    except ValueError:
        return None
