"""What each waiting job's priority is made of, and the fair-share tree."""

import math
from functools import lru_cache

from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import FairShare

# In the order of `commands.PRIORITIES`.
FACTORS = ("age", "association", "fair share", "job size", "partition", "QOS", "nice", "TRES")


def read_priorities(text: str) -> dict[str, Resources]:
    """By job number. Of a job that waits in several partitions, the first counts."""
    rows = (line.split("|", 3) for line in reversed(text.splitlines()))
    return {row[0].strip(): _factors(row[3]) for row in rows if len(row) == 4}


@lru_cache(maxsize=4096)
def _factors(text: str) -> Resources:
    values = [sum(float(part.rpartition("=")[2] or 0) for part in cell.split(",")) for cell in text.split("|")]
    named = zip(FACTORS, values, strict=False)
    return {name: round(-value if name == "nice" else value) for name, value in named if value}


def read_fair_shares(text: str) -> tuple[FairShare, ...]:
    rows = [row for line in text.splitlines()[1:] if len(row := line.split("|")) == 10]
    return tuple(
        FairShare(
            project=account.strip(),
            user=user,
            depth=len(account) - len(account.lstrip()) - 1,
            entitled=_figure(entitled),
            used=_figure(used),
            factor=_figure(factor),
        )
        for account, user, _, _, entitled, _, _, used, factor, _ in rows
        if account.startswith(" ")
    )


def _figure(text: str) -> float | None:
    return float(text) if text and math.isfinite(float(text)) else None
