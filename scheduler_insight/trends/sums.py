"""What a bucket holds. Everything in it can be added up, the waits too."""

import math
from collections.abc import Iterable

import msgspec

FIVE_MINUTES, HOUR, DAY = LENGTHS = (300, 3600, 86400)
WHOLE_CLUSTER = ""

# Started jobs, by the class of their wait.
WAITS = "waits"
# Seconds that jobs have waited: by cause, and by the resource in which there was no room.
LOST, SHORT = "lost", "short"
# Resource-seconds.
USED, CAPACITY = "used", "capacity"
# Ended jobs by state, and failed ones by cause.
ENDED, FAILED = "ended", "failed"
# Of the whole cluster: the seconds that were polled, and how many stored jobs were added later.
KNOWN, POLLED, FROM_RECORDS = "known", "polled", "records"
# A class of waits is 9% wide.
CLASSES_TO_DOUBLE = 8

# By one of the measures above, and then by its key.
Sums = dict[str, dict[str, float]]
unpacked = msgspec.msgpack.Decoder(Sums).decode
packed = msgspec.msgpack.encode


def subject_of(by: str, name: str) -> str:
    return f"{by} {name}"


def kept_for(length_s: int, subject: str) -> float:
    """In seconds. Longer buckets stand in for those that are older."""
    return 2 * DAY if length_s == FIVE_MINUTES else 15 * DAY if length_s == HOUR and subject else math.inf


def add(sums: Sums, more: Sums, times: float = 1) -> Sums:
    """Changes the first, and gives it."""
    for measure, amounts in more.items():
        summed = sums.setdefault(measure, {})
        for key, amount in amounts.items():
            summed[key] = summed.get(key, 0) + amount * times
    return sums


def total(parts: Iterable[Sums]) -> Sums:
    sums: Sums = {}
    for part in parts:
        add(sums, part)
    return sums


def wait_class(seconds: float) -> str:
    return str(round(CLASSES_TO_DOUBLE * math.log2(1 + max(seconds, 0))))


def wait_within(sums: Sums, part: float) -> int | None:
    """The seconds within which that part of the jobs started. None if none did."""
    classes = sums.get(WAITS, {})
    left = part * sum(classes.values())
    for name in sorted(classes, key=int):
        if (left := left - classes[name]) <= 1e-9:
            return round(math.pow(2, int(name) / CLASSES_TO_DOUBLE) - 1)
    return None
