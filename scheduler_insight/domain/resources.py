"""Amounts of several resources at once, as plain mappings that are never changed in place."""

from collections.abc import Iterable, Mapping

Resources = Mapping[str, float]

MEMORY = "memory_mb"
DISK = "disk_mb"
VCORES = "vcores"
GPUS = "gpus"
JOBS = "jobs"
SLOTS = "slots"
RUNTIME = "runtime_s"
WEIGHTED_SHARE = "weighted_share_percent"
# What every job needs. To be out of these is a full cluster, and to be out of another is a special shortage.
COMMON_RESOURCES = {MEMORY, VCORES, "cpus", SLOTS}
NOTHING: Resources = {}


def add(left: Resources, right: Resources, times: float = 1) -> Resources:
    result = dict(left)
    for name, amount in right.items():
        result[name] = result.get(name, 0) + amount * times
    return result


def subtract(left: Resources, right: Resources) -> Resources:
    return add(left, right, -1)


def total(parts: Iterable[Resources]) -> Resources:
    result: dict[str, float] = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = result.get(name, 0) + amount
    return result


def scale(resources: Resources, factor: float) -> Resources:
    return {name: amount * factor for name, amount in resources.items()}


def only(resources: Resources, names: Iterable[str]) -> Resources:
    return {name: resources.get(name, 0) for name in names}


def positive(resources: Resources) -> Resources:
    return {name: amount for name, amount in resources.items() if amount > 0}


def least(left: Resources, right: Resources) -> Resources:
    """The smaller amount of each resource on the left. One that the right does not name is not capped."""
    return {name: min(amount, right.get(name, amount)) for name, amount in left.items()}


def lacking(wanted: Resources, room: Resources) -> tuple[str, ...]:
    """The resources of which there is too little room."""
    return tuple(name for name, amount in wanted.items() if amount > 0 and amount > room.get(name, 0))


def fits(wanted: Resources, room: Resources) -> bool:
    # This is the innermost loop of a trial, and a generator would treble its time.
    for name, amount in wanted.items():  # noqa: SIM110
        if amount > 0 and amount > room.get(name, 0):
            return False
    return True
