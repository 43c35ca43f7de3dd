"""Sizes, durations and moments as Grid Engine spells them."""

import math
from datetime import UTC, datetime
from functools import lru_cache

from scheduler_insight.domain import regex

MEGABYTE = 2**20
SIZE = regex.compile(r"(-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)([kmgtKMGT]?)")
CLOCK = regex.compile(r"(\d*):(\d*):(\d*)")
FACTORS = {"": 1} | {u: 1000**n for n, u in enumerate("kmgt", 1)} | {u: 1024**n for n, u in enumerate("KMGT", 1)}
WORDS = {"infinity": math.inf, "true": 1.0, "false": 0.0}
# Seconds since 1970 stay below this for three thousand years, so a larger count is of finer units.
MAX_SECONDS = 1e11
# Anything larger stands for no limit, and would fit no column.
ENDLESS = 2**62
EXACT_DIGITS = 16


@lru_cache(maxsize=65536)
def number(text: str) -> float | None:
    """Bytes for a size and seconds for a duration. A resource map such as `2(0 1)` counts as its amount."""
    value = _spelt(text.partition("(")[0].strip())
    return math.copysign(math.inf, value) if value and abs(value) >= ENDLESS else value


def _spelt(text: str) -> float | None:
    if found := SIZE.fullmatch(text):
        return float(found[1]) * FACTORS[found[2]]
    if found := CLOCK.fullmatch(text):
        return sum(float(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1), strict=True))
    return WORDS.get(text.lower())


def whole(text: str | None) -> int:
    if text and text.isdecimal() and len(text) < EXACT_DIGITS:
        return int(text)
    value = number(text or "")
    return int(value) if value is not None and math.isfinite(value) else 0


def spell_size(megabytes: float) -> str:
    if megabytes != int(megabytes):
        return str(round(megabytes * MEGABYTE))
    return f"{int(megabytes)}M" if megabytes % 1024 else f"{int(megabytes) // 1024}G"


def spell_duration(seconds: float) -> str:
    return f"{int(seconds) // 3600}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


def spell_number(value: float) -> str:
    return f"{value:.6f}".rstrip("0").removesuffix(".")


@lru_cache(maxsize=4096)
def epoch(count: float) -> datetime | None:
    """From seconds, milliseconds or microseconds, to the whole second. Zero means none."""
    for per_second in (1, 1e3, 1e6):
        if 0 < count / per_second < MAX_SECONDS:
            return datetime.fromtimestamp(count // per_second, UTC)
    return None


def moment(text: str | None) -> datetime | None:
    """A time without a zone is in UTC, because the commands are run so."""
    if not text or text.isdecimal():
        return epoch(float(text or 0))
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC, microsecond=0)
    except ValueError:
        return None
