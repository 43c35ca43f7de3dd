"""Accounting records as runs, and the runs under one id as jobs. A requeued job has a record for each run."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Fact, Run, Statement
from scheduler_insight.schedulers.base import SoleRun

from ..reading.values import CPUS, NODES, tres, whole

FAMILIES = ("ending",)
STATES = {"COMPLETED": State.SUCCEEDED, **dict.fromkeys(("CANCELLED", "REQUEUED", "REVOKED", "RESIZING"), State.KILLED)}
MAY_RUN_AGAIN = ("REQUEUED", "NODE_FAIL", "PREEMPTED", "RESIZING", "BOOT_FAIL")
# A requeue resets the submit time to that moment.
REQUEUED_WITHIN = timedelta(minutes=10)
MAX_RUNS = 100
# A shell reports a child's death by a signal as 128 and its number.
BY_SIGNAL = range(129, 160)


def incarnation(submitted: datetime | None) -> str:
    return str(int(submitted.timestamp())) if submitted else ""


@lru_cache(maxsize=8192)
def size_of(text: str) -> Resources:
    """What nodes have. `billing` is a weighted sum, and a GPU of a named type is counted already."""
    named = tres(text).items()
    return {n: a for n, a in named if a and ":" not in n and (n in (CPUS, MEMORY, "gpus") or n.startswith("gres/"))}


def statement_of(state: str, exit_code: int | None, known: Mapping[str, Fact]) -> Statement:
    facts: dict[str, Fact] = {**known, "state": state}
    if exit_code is not None:
        facts["exit_code"] = exit_code
        if exit_code in BY_SIGNAL:
            facts.setdefault("signal", exit_code - 128)
    return Statement(families=FAMILIES, text=state, exit_code=exit_code, facts=facts)


def run_of(record: AccountingRecord, number: int, settings: Mapping[str, str]) -> Run:
    state, facts = str(record.facts["state"]), dict(record.facts)
    facts["wallclock_s"] = whole(record.wallclock_s)
    if not record.started:
        facts["never_started"] = 1
    if uid := record.deleted_by:
        facts["deleted_by"] = "root" if uid == "0" else settings.get(f"uid.{uid}", f"uid {uid}")
    if record.peak_memory_mb:
        facts["sampled_memory_mb"] = round(record.peak_memory_mb)
    if (state == "OUT_OF_MEMORY" or "step_out_of_memory" in facts) and MEMORY in (size := tres(record.request)):
        facts["limit_memory_mb"] = whole(size[MEMORY] / (size.get(NODES) or 1))
    # Slurm writes 0:0 after a kill, which is no success.
    telling = record.exit_code > 0 or (state == "COMPLETED" and not record.exit_code)
    return Run(
        number=number,
        id=record.key,
        # Which of several nodes has failed is not in the record.
        node=str(facts.get("node", "" if state == "NODE_FAIL" and "node_list" in facts else record.node)),
        state=State.FAILED if "prolog_failed" in facts else STATES.get(state, State.FAILED),
        started=record.started,
        ended=record.ended,
        statement=statement_of(state, record.exit_code if telling and record.started else None, facts),
    )


def with_run(runs: Sequence[Run], record: AccountingRecord, settings: Mapping[str, str]) -> tuple[Run, ...]:
    """It takes the place of the run that began at the same time, or else follows the others."""
    same = next((run for run in runs if run.started == record.started and (run.started or run.id == record.key)), None)
    others = [run for run in runs if run is not same]
    later = [run for run in others if run.started and run.started > (record.started or record.at)]
    earlier = [run for run in others if run not in later]
    new = run_of(record, same.number if same else earlier[-1].number + 1 if earlier else 1, settings)
    moved = (replace(run, number=max(run.number, new.number + n)) for n, run in enumerate(later, 1))
    return (*earlier, new, *moved)[-MAX_RUNS:]


def ended_job(record: AccountingRecord, runs: tuple[Run, ...], earlier: Application | None) -> Application:
    """`record` is that of the last run."""
    last, (array, is_task, _) = runs[-1], record.application.partition("_")
    wallclock_s = sum(float(run.statement.facts["wallclock_s"]) for run in runs if run.statement)
    submitted = earlier.submitted if earlier else record.submitted
    return Application(
        id=record.application,
        incarnation=earlier.incarnation if earlier else incarnation(submitted),
        state=last.state,
        name=earlier.name if earlier else record.name,
        user=record.user,
        project=record.project,
        queue=record.queue.partition(",")[0],
        array=array if is_task else "",
        submitted=submitted,
        started=last.started,
        ended=last.ended,
        statement=last.statement,
        runs=runs,
        resource_seconds=resources.scale(size_of(record.request), wallclock_s) if wallclock_s else {},
    )


def goes_on(app: Application, user: str, submitted: datetime | None) -> bool:
    """Whether this is a further run of a job that has ended once. Otherwise its id has come round again."""
    if app.user != user:
        return False
    if not submitted or not app.ended or submitted == app.submitted:
        return True
    return abs(submitted - app.ended) < REQUEUED_WITHIN or bool(
        app.statement and app.statement.text in MAY_RUN_AGAIN and submitted < app.ended
    )


class History:
    """Makes jobs of imported records."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._settings = settings

    def sole_run(self, record: AccountingRecord) -> SoleRun:
        array, is_task, _ = record.application.partition("_")
        return SoleRun(run_of(record, 1, self._settings), array if is_task else "", size_of(record.request))

    def __call__(self, records: Sequence[AccountingRecord]) -> Iterable[Application]:
        jobs: list[Application] = []
        for record in records:
            last = jobs.pop() if jobs and goes_on(jobs[-1], record.user, record.submitted) else None
            jobs.append(ended_job(record, with_run(last.runs if last else (), record, self._settings), last))
        return {job.incarnation: job for job in jobs}.values()
