"""Numbers and names as they read in a sentence."""

from collections.abc import Iterable, Sequence

from .resources import DISK, GPUS, JOBS, MEMORY, RUNTIME, VCORES, WEIGHTED_SHARE, Resources

UNITS = {VCORES: "vcore", GPUS: "GPU", JOBS: "application", "cpus": "CPU", "slots": "slot"}
RESOURCE_NAMES = {
    MEMORY: "memory",
    DISK: "disk",
    GPUS: "GPUs",
    JOBS: "applications",
    "cpus": "CPUs",
    WEIGHTED_SHARE: "share",
}


def number(value: float) -> str:
    return f"{round(value, 2):,}".removesuffix(".0")


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def memory(megabytes: float) -> str:
    if abs(megabytes) >= 1024**2:
        return f"{number(megabytes / 1024**2)} TB"
    return f"{number(megabytes / 1024)} GB" if abs(megabytes) >= 1024 or not megabytes else f"{number(megabytes)} MB"


def resource_name(name: str) -> str:
    return RESOURCE_NAMES.get(name, name.removesuffix("_mb"))


def amount(name: str, value: float) -> str:
    if name == MEMORY:
        return memory(value)
    if name.endswith("_mb"):
        return f"{memory(value)} of {resource_name(name)}"
    if name == WEIGHTED_SHARE:
        return f"{number(value)}%"
    if name == RUNTIME:
        return exact_duration(value)
    return counted(value, UNITS[name]) if name in UNITS else f"{number(value)} {name}"


def amounts(resources: Resources, names: Iterable[str] | None = None) -> str:
    return listing([amount(name, resources.get(name, 0)) for name in names or resources]) or "nothing"


def at_most(allowed: Resources) -> str:
    """Completes "Ask for ..."."""
    some = {name: most for name, most in allowed.items() if most > 0}
    none = [f"no {resource_name(name)}" for name in allowed if name not in some]
    return listing([*none, *([f"at most {amounts(some)} in one container"] if some else [])])


def listing(items: Sequence[str], most: int = 4) -> str:
    shown = [*items[: most - 1], f"{len(items) - most + 1} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def partition_name(partition: str) -> str:
    return f"partition {partition}" if partition else "the default partition"


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{round(seconds / size):,} {unit}"
    return f"{max(round(seconds), 0)} s"


def exact_duration(seconds: float) -> str:
    """A limit must not be rounded."""
    hours, rest = divmod(round(seconds), 3600)
    parts = ((hours, "h"), (rest // 60, "min"), (rest % 60, "s"))
    return " ".join(f"{count:,} {unit}" for count, unit in parts if count) or "0 s"
