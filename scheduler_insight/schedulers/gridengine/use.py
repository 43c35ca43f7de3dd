"""What a running job uses, from the figures that its host reports."""

from datetime import datetime, timedelta

from scheduler_insight.domain.snapshot import Application, Use

EVIDENCE = "From what its host last reported, which it does about every 40 seconds."
# Long enough for a copy or a slow start.
STANDS_STILL = timedelta(minutes=15)
# An idle interpreter still ticks.
TICKS_S = 2


def use_of(app: Application, cpu_s: float, peak_mb: float, before: Use | None, now: datetime) -> Use:
    if before and before.busy_at and cpu_s <= before.cpu_s + TICKS_S:
        counted_s, busy_at = before.cpu_s, before.busy_at
    else:
        counted_s, busy_at = cpu_s, now
    ran_s = (now - app.started).total_seconds() if app.started else 0
    return Use(
        evidence=EVIDENCE,
        mean_cpus=round(cpu_s / ran_s, 1) if ran_s > STANDS_STILL.total_seconds() else None,
        peak_memory_mb=round(peak_mb),
        idle_since=busy_at if now - busy_at >= STANDS_STILL else None,
        cpu_s=counted_s,
        busy_at=busy_at,
    )
