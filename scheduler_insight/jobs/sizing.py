"""What a job that recurs should ask for, by its own earlier runs."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import MEMORY, RUNTIME
from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.explain.plans import round_values

from . import store
from .efficiency import measured
from .recurring import earlier_runs
from .verdicts import DatedVerdict
from .view import JobView

MIN_RUNS, MAX_RUNS = 5, 30
HEADROOM = {MEMORY: 1.25, RUNTIME: 1.5}
KILLED_FOR = {MEMORY: Cause.MEMORY_LIMIT, RUNTIME: Cause.TIME_LIMIT}
LEAST = {MEMORY: 512, RUNTIME: 900}


class Peaks(NamedTuple):
    """Of memory or of run time, over a job's last successful runs."""

    runs: int
    most: float
    record: AccountingRecord

    def enough(self, resource: str) -> float:
        return max(next(round_values(self.most * HEADROOM[resource], resource)), LEAST[resource])

    def in_words(self, resource: str) -> str:
        if resource == MEMORY:
            return f"Its last {self.runs} runs peaked at {wording.memory(round(self.most))}."
        return f"Its last {self.runs} runs took at most {wording.duration(self.most)}."


def peaks_of(state: ClusterState, job: JobView) -> dict[str, Peaks]:
    """Leaves out a resource of which too few runs were measured, or for which one of them was killed."""
    if not state.cluster.scheduler.accounting:
        return {}
    runs = [*([] if job.live else [(job.key, job.cause)]), *earlier_runs(state, job)][:MAX_RUNS]
    good = [key for key, cause in runs if cause == Cause.SUCCEEDED]
    if len(good) < MIN_RUNS:
        return {}
    records = [one.records[-1] for one in store.with_keys(state.cluster, good) if one.records]
    seen = {
        MEMORY: [used[MEMORY] for record in records if MEMORY in (used := measured(record, {})[1])],
        RUNTIME: [record.wallclock_s for record in records],
    }
    causes = {cause for _, cause in runs}
    return {
        name: Peaks(len(amounts), max(amounts), records[0])
        for name, amounts in seen.items()
        if len(amounts) >= MIN_RUNS and KILLED_FOR[name] not in causes
    }


def next_requests(state: ClusterState, job: JobView) -> Iterator[Fix]:
    """What to ask for next time: more after a kill, and less where at most half is needed."""
    options, asked = state.cluster.scheduler.request_options, _asked(job)
    if not options or state.at:
        return
    peaks = peaks_of(state, job)
    for name in filter(asked.get, HEADROOM):
        if job.cause == KILLED_FOR[name] and job.stored.records:
            advised, record, why = (
                next(round_values(2 * asked[name], name)),
                job.stored.records[-1],
                "It was killed at its limit.",
            )
        elif name in peaks and 2 * (advised := peaks[name].enough(name)) <= asked[name]:
            record, why = peaks[name].record, peaks[name].in_words(name)
        else:
            continue
        new, old = (wording.amount(name, amount) for amount in (advised, asked[name]))
        option = options.memory(record, advised) if name == MEMORY else options.time(advised)
        cost = "A larger request may wait longer." if advised > asked[name] else "Nobody pays, and it may start sooner."
        yield Fix(
            f"{why} Ask for {new} and not {old}.", ({"request": {name: advised}},), option, True, "owner", "none", cost
        )


def with_own_history(verdict: DatedVerdict, peaks: dict[str, Peaks]) -> DatedVerdict:
    """A cut that its earlier runs show to be safe costs nothing, and one that they show to be fatal is dropped."""
    safe, rest = [], []
    for fix in verdict.fixes:
        cuts = [
            {n: a for n, a in change.get("request", {}).items() if n in (*HEADROOM, "cpus", "slots")}
            for change in fix.changes
        ]
        asked = resources.total(cuts)
        if any(name in peaks and amount < peaks[name].most for name, amount in asked.items()):
            continue
        if (
            fix.risk == "may-fail"
            and all(cuts)
            and all(n in peaks and a >= peaks[n].most * HEADROOM[n] for n, a in asked.items())
        ):
            cost = " ".join(["Nobody pays.", *(peaks[name].in_words(name) for name in asked)])
            safe.append(replace(fix, risk="none", harmful=False, cost=cost))
        else:
            rest.append(fix)
    soon = verdict.forecast and rest and rest[0].summary.startswith("Do nothing")
    free = [fix for fix in rest if fix.risk == "none" and (fix.by != "nobody" or soon)] if safe else []
    return replace(verdict, fixes=(*free, *safe, *(fix for fix in rest if fix not in free)))


def _asked(job: JobView) -> resources.Resources:
    if job.efficiency and not job.live:
        return job.efficiency.asked
    limit = job.verdict.facts.get("requested_runtime_s", 0)
    size = job.held or resources.scale(job.asking, 1 / job.task_count)
    return {MEMORY: size.get(MEMORY, 0), RUNTIME: 0 if isinstance(limit, str) else limit}
