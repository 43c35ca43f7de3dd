"""Slurm's notations for amounts, times and sets of nodes."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice, product

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import GPUS, MEMORY, Resources

CPUS, NODES = "cpus", "nodes"
OURS = {"cpu": CPUS, "mem": MEMORY, "gres/gpu": GPUS, "node": NODES}
THEIRS = {ours: theirs for theirs, ours in OURS.items()}
UNSET = frozenset(("", "(null)", "N/A", "None", "None assigned", "Unknown", "NONE", "n/a"))
MAX_NODES = 200_000
HOSTS = regex.compile(r"(?:[^,\[]|\[[^\]]*\])+")
BRACKETS = regex.compile(r"\[([^\]]*)\]")
PARENTHESES = regex.compile(r"\([^)]*\)")


def given(text: str) -> str:
    return "" if text in UNSET else text


def whole(amount: float) -> float:
    return int(amount) if math.isfinite(amount) and amount == int(amount) else amount


def number(text: str, unit: str = "") -> float:
    """Suffixes step by 1024. It is given in `unit`, which a bare number has too. Raises `ValueError`."""
    steps = " KMGTP"
    suffix = text[-1:].upper()
    factor = 1024.0 ** (steps.index(suffix) - steps.index(unit or " ")) if suffix in tuple(steps[1:]) else 0
    amount = float(text[:-1]) * factor if factor else float(text)
    if not abs(amount) < 2**62:
        raise ValueError(text)
    return whole(amount)


@lru_cache(maxsize=8192)
def seconds(text: str) -> float | None:
    """From minutes, `mm:ss`, `hh:mm:ss`, `days-hh` and longer forms of that. None unless it is a duration."""
    if text.upper() in ("UNLIMITED", "INFINITE", "-1"):
        return math.inf
    days, dash, clock = text.rpartition("-")
    parts = clock.split(":")
    units = (3600, 60, 1) if dash or len(parts) == 3 else (60, 1)
    with suppress(ValueError):
        total = float(days or 0) * 86400 + sum(float(part) * unit for part, unit in zip(parts, units, strict=False))
        return whole(total) if len(parts) <= 3 and 0 <= total < 2**40 else None
    return None


def clock(total_s: float) -> str:
    """As scontrol and sacctmgr take it."""
    days, rest = divmod(round(total_s), 86400)
    return f"{days}-" * bool(days) + f"{rest // 3600:02}:{rest % 3600 // 60:02}:{rest % 60:02}"


def moment(text: str) -> datetime | None:
    return datetime.fromtimestamp(int(text), UTC) if text.isdecimal() and 0 < int(text) < 2**32 - 2 else None


@lru_cache(maxsize=8192)
def tres(text: str) -> Resources:
    """From `cpu=2,mem=4G`, by our names where we have one."""
    pairs = (item.partition("=") for item in given(text).split(",") if item)
    return {OURS.get(name, name): number(amount, "M" if name == "mem" else "") for name, _, amount in pairs}


@lru_cache(maxsize=4096)
def gres(text: str) -> Resources:
    """From `gpu:a100:2(IDX:0-1)` and its kin. One of a named type also counts as one of any."""
    found: dict[str, float] = {}
    for item in PARENTHESES.sub("", given(text)).split(",") if given(text) else ():
        name, *rest = item.removeprefix("gres:").removeprefix("gres/").replace("=", ":").split(":")
        rest, count = [part for part in rest if part and part != "no_consume"], 1.0
        with suppress(ValueError, IndexError):
            count = number(rest[-1])
            rest.pop()
        for key in () if name == "cpu" else {f"gres/{name}", ":".join([f"gres/{name}", *rest])}:
            found[OURS.get(key, key)] = whole(found.get(OURS.get(key, key), 0) + count)
    return dict(sorted(found.items()))


@lru_cache(maxsize=1024)
def licences(text: str) -> Resources:
    """Of several that would each do, the first."""
    items = given(text).partition("|")[0].replace("*", ":").replace(";", ",").split(",")
    return {name: number(count or "1") for name, _, count in (item.partition(":") for item in items) if name}


def hosts(text: str) -> tuple[str, ...]:
    """From `cn[01-03,07],gpu1`."""
    if "[" in text:
        return _expanded(text)
    return tuple(text.split(",")) if given(text) else ()


@lru_cache(maxsize=16384)
def _expanded(text: str) -> tuple[str, ...]:
    names = (
        "".join(choice)
        for item in HOSTS.findall(text)
        for choice in product(*(_numbers(part) if n % 2 else [part] for n, part in enumerate(BRACKETS.split(item))))
    )
    return tuple(islice(names, MAX_NODES))


def _numbers(ranges: str) -> list[str]:
    bounds = [part.partition("-")[::2] for part in ranges.split(",")]
    each = (str(n).zfill(len(first)) for first, last in bounds for n in range(int(first), int(last or first) + 1))
    return list(islice(each, MAX_NODES))


def fields(line: str) -> dict[str, str]:
    """From `Name=value Name=value`. Free text comes late in such a line, so the first of a name counts."""
    return {name: value for name, is_, value in (word.partition("=") for word in reversed(line.split(" "))) if is_}
