"""What a job asks for. A request's terms are named after the options of `qsub`, and an empty one is not set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from scheduler_insight.domain import ranges

from ..reading.amounts import number
from .cell import Cell

RESOURCE = "-l "
ENVIRONMENT, SLOT_RANGE, QUEUES, PROJECT, GROUP = "-pe", "slots", "-q", "-P", "group"
HOLDS, AFTER, AFTER_TASKS, NOT_BEFORE = "-h", "-hold_jid", "-hold_jid_ad", "-a"
HOLDING = (HOLDS, AFTER, AFTER_TASKS, NOT_BEFORE)
RESERVES, ARRAY, TASK_CAP, SOFT = "-R", "array", "-tc", "-soft"
PRIORITY, MASTER_QUEUES = "-p", "-masterq"
# What is asked for only some tasks of a parallel job, as it would be typed.
SCOPED = "scoped"
DURATION_OFFSET_S = 60
# Stands for a request of INFINITY, which could be neither added up nor stored.
MAX_CONSUMED = 2.0**50
Asked = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class JobRequest:
    user: str
    terms: Mapping[str, str]

    def __getitem__(self, term: str) -> str:
        return self.terms.get(term, "")

    def listed(self, term: str) -> list[str]:
        return list(filter(None, self[term].split(",")))

    @property
    def queues(self) -> list[str]:
        """Empty for any. A master task may run where -masterq allows it and -q does not."""
        return self.listed(QUEUES) and [*self.listed(QUEUES), *self.listed(MASTER_QUEUES)]

    @cached_property
    def requests(self) -> dict[str, str]:
        return {t.removeprefix(RESOURCE): value for t, value in self.terms.items() if t.startswith(RESOURCE) and value}

    @cached_property
    def slot_counts(self) -> list[range]:
        return ranges.parse(self[SLOT_RANGE]) or [range(1, 2)]

    @property
    def slots(self) -> int:
        return self.slot_counts[0][0]

    @cached_property
    def runtime_s(self) -> float | None:
        return min(filter(None, (number(self.requests.get(name, "")) for name in ("h_rt", "s_rt"))), default=None)

    def planned_s(self, cell: Cell) -> float:
        """How long the scheduler expects it to keep its room."""
        return cell.remembered(_planned_s, self.runtime_s)

    def consumed(self, cell: Cell) -> Mapping[str, float]:
        """For one slot, host or job, as each consumable is defined. One that is not asked for takes its default."""
        return cell.remembered(_consumed, self._asked)

    def size(self, cell: Cell, slots: int, *, leads: bool = True) -> Mapping[str, float]:
        """For so many slots, by our own names. What is charged once for a job goes with the part that leads it."""
        return cell.remembered(_size, self._asked, slots, leads)

    @cached_property
    def _asked(self) -> Asked:
        return tuple(self.requests.items())


def _planned_s(cell: Cell, runtime_s: float | None) -> float:
    params = cell.settings.get("scheduler.params", "").upper().partition("DURATION_OFFSET=")[2]
    offset = number(params.replace(",", " ").partition(" ")[0])
    runtime = runtime_s or number(cell.settings.get("scheduler.default_duration", "")) or math.inf
    return runtime + (DURATION_OFFSET_S if offset is None else offset)


def _consumed(cell: Cell, asked: Asked) -> Mapping[str, float]:
    requests = dict(asked)
    amounts = {r.name: r.amount(requests.get(r.name, r.default)) for r in cell.consumables}
    return {name: min(amount, MAX_CONSUMED) for name, amount in amounts.items() if amount > 0}


def _size(cell: Cell, asked: Asked, slots: int, leads: bool) -> Mapping[str, float]:
    times = {"YES": slots, "JOB": int(leads)}
    return {
        cell.shown_as[name]: amount * count
        for name, amount in _consumed(cell, asked).items()
        if name in cell.shown_as and (count := times.get(cell.complex(name).consumable, 1))
    }
