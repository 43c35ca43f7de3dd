"""What a job asked for beside what it used. A figure that is missing is left out, and never read as no use."""

from collections.abc import Iterator

from msgspec import Struct, field

from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import MEMORY, RUNTIME, SLOTS, Resources
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Use

CPUS = "cpus"
# Figures are sampled about twice a minute, so those of a shorter run say little.
SHORTEST_S = 60


class Efficiency(Struct, frozen=True):
    """Both go by `memory_mb`, `cpus` and `runtime_s`. Used memory is the peak, and used CPUs are the mean."""

    asked: Resources
    used: Resources = field(default_factory=dict)
    evidence: tuple[str, ...] = ()

    @property
    def rows(self) -> list[tuple[str, float, float | None]]:
        return [(name, amount, self.used.get(name)) for name, amount in self.asked.items()]


def measured(record: AccountingRecord, size: Resources) -> tuple[Resources, Resources]:
    """What one run asked for and what it used, of memory and CPUs."""
    asked = {MEMORY: size.get(MEMORY, 0), CPUS: record.slots or size.get(SLOTS, 0)}
    if record.wallclock_s < SHORTEST_S:
        return asked, {}
    peak = 0 if "peak_of_one_task" in record.facts else record.peak_memory_mb
    return asked, {name: used for name, used in ((MEMORY, peak), (CPUS, record.cpu_s / record.wallclock_s)) if used > 0}


def efficiency_of(
    app: Application, record: AccountingRecord | None, size: Resources, use: Use | None
) -> Efficiency | None:
    """`size` is what it holds, or held in each second."""
    if record and not app.live and record.wallclock_s > 0:
        asked, used = measured(record, size)
        limit = app.statement.facts.get("requested_runtime_s") if app.statement else None
        asked = {**asked, RUNTIME: limit if isinstance(limit, int | float) else 0}
        asked = {name: round(amount, 2) for name, amount in asked.items() if amount}
        used = {name: round(amount, 2) for name, amount in {**used, RUNTIME: record.wallclock_s}.items()}
        return Efficiency(asked, used, tuple(_evidence(record, asked, used)))
    if not use or not (use.peak_memory_mb or use.mean_cpus is not None):
        return None
    asked = {MEMORY: use.of_memory_mb or size.get(MEMORY, 0), CPUS: size.get(SLOTS, 0) * (use.mean_cpus is not None)}
    used = {
        name: round(one, 2)
        for name, one in ((MEMORY, use.peak_memory_mb or None), (CPUS, use.mean_cpus))
        if one is not None
    }
    return Efficiency({name: amount for name, amount in asked.items() if amount}, used, (use.evidence,))


def _evidence(record: AccountingRecord, asked: Resources, used: Resources) -> Iterator[str]:
    yield "From the accounting record of its last run."
    if record.wallclock_s < SHORTEST_S:
        yield "It ran too briefly for its use to be measured."
        return
    if MEMORY in used:
        yield "Memory is sampled, so a short peak may have been missed."
    if missing := [wording.resource_name(name) for name in asked if name not in used]:
        yield f"The record does not give the whole job's use of {wording.listing(missing)}."
