"""What waits and runs, as far as a new job's wait depends on it."""

import math
from collections import defaultdict
from typing import Protocol

import numpy as np

# A job without a time limit is taken to ask for this.
USUAL_LIMIT_S = 4 * 3600
# The most processors ever in use stands for the cluster's size, and is forgotten at this pace.
CAPACITY_FADES_S = 180 * 86400
# Ends of running jobs are kept to the nearest of these.
SLOT_S = 300
# The length of `QueueState.traits`.
TRAITS = 63


class Job(Protocol):
    """Times are in seconds, on any one clock."""

    @property
    def id(self) -> int | str: ...
    @property
    def user(self) -> str: ...
    @property
    def queue(self) -> str: ...
    @property
    def processors(self) -> int: ...
    @property
    def requested_s(self) -> float | None: ...
    @property
    def submitted_at(self) -> float: ...


def level(seconds: float) -> float:
    """Waits are compared on this scale, on which a minute more matters less and less."""
    return math.log(max(seconds, 0) / 60 + 1)


class Group:
    """The jobs of one user, queue or kind."""

    __slots__ = ("asked", "held", "last_start", "last_wait", "running", "usual_wait", "waiting", "work")

    def __init__(self) -> None:
        # By id, in the order of submission: when that was.
        self.waiting: dict[int | str, float] = {}
        self.asked = self.work = self.held = self.running = 0.0
        self.last_start, self.last_wait, self.usual_wait = -math.inf, -1.0, -1.0


class QueueState:
    def __init__(self) -> None:
        self.groups: defaultdict[str, Group] = defaultdict(Group)
        self.capacity, self.now = 1.0, -math.inf
        self._running: dict[int | str, float] = {}
        # By the slot in which their time limits end.
        self._ending: defaultdict[int, float] = defaultdict(float)

    def groups_of(self, job: Job) -> list[Group]:
        size, length = (job.processors.bit_length() + 1) // 2, int(math.log(_limit(job), 4))
        own = f"{job.user} {job.queue} {job.processors} {job.requested_s}"
        keys = ("", f"user {job.user}", f"job {own}", f"size {job.queue} {size}", f"kind {job.queue} {size} {length}")
        return [self.groups[key] for key in keys]

    def submitted(self, job: Job) -> None:
        for group in self.groups_of(job):
            group.waiting[job.id] = job.submitted_at
            group.asked += job.processors
            group.work += job.processors * _limit(job)

    def started(self, job: Job, at: float) -> None:
        waited = level(at - job.submitted_at)
        for group in self.runs(job, at):
            group.last_start, group.last_wait = at, waited
            group.usual_wait = waited if group.usual_wait < 0 else group.usual_wait + (waited - group.usual_wait) / 8

    def runs(self, job: Job, since: float) -> list[Group]:
        """Also for one whose wait was not seen."""
        self._leave(job, groups := self.groups_of(job))
        for group in groups:
            group.held += job.processors
            group.running += 1
        self._running[job.id] = since
        self._ending[int((since + _limit(job)) // SLOT_S)] += job.processors
        faded = self.capacity * math.exp(-min(max(since - self.now, 0), 86400) / CAPACITY_FADES_S)
        self.capacity, self.now = max(faded, groups[0].held), max(self.now, since)
        return groups

    def ended(self, job: Job) -> None:
        self._leave(job, groups := self.groups_of(job))
        if (began := self._running.pop(job.id, None)) is not None:
            for group in groups:
                group.held -= job.processors
                group.running -= 1
            self._ending[slot := int((began + _limit(job)) // SLOT_S)] -= job.processors
            if self._ending[slot] <= 0:
                del self._ending[slot]

    def _leave(self, job: Job, groups: list[Group]) -> None:
        for group in groups:
            if group.waiting.pop(job.id, None) is not None:
                group.asked -= job.processors
                group.work -= job.processors * _limit(job)

    def traits(self, job: Job) -> list[float]:
        """Of a job that is about to be submitted. Each is of the order of one."""
        now, size, (whole, *groups) = job.submitted_at, job.processors, self.groups_of(job)
        capacity = max(self.capacity, size)
        free = max(capacity - whole.held, 0)
        found = [
            math.log(size / capacity) / 3 + 1,
            level(_limit(job)) / 2 - 2,
            free / capacity * 3,
            math.tanh(math.log((free + 0.5) / size)),
            math.log((free + 0.5) / size) / 3,
            float(free >= size),
            float(free >= size + groups[0].asked),
            float(free >= size + whole.asked),
            *(
                level(self._until_free(needed - free, now)) / 3
                for needed in (size, size + groups[0].asked, size + whole.asked)
            ),
            math.sin(now / 86400 * math.tau) / 2,
            math.cos(now / 86400 * math.tau) / 2,
        ]
        for group in (whole, *groups):
            waiting = group.waiting
            found += (
                math.log1p(len(waiting)) / 2,
                math.log1p(30 * max(group.asked, 0) / capacity) / 2,
                level(group.work / capacity) / 3,
                level(now - next(iter(waiting.values()), now)) / 3,
                level(now - next(reversed(waiting.values()), now)) / 3,
                math.log1p(group.running) / 3,
                group.held / capacity * 2,
                level(min(now - group.last_start, 30 * 86400)) / 4,
                group.last_wait / 3,
                group.usual_wait / 3,
            )
        return found

    def _until_free(self, more: float, now: float) -> float:
        """By the time limits of what runs."""
        if more <= 0 or not self._ending:
            return 0
        slots = np.fromiter(self._ending, float)
        order = slots.argsort()
        enough = np.fromiter(self._ending.values(), float)[order].cumsum().searchsorted(more)
        return float(slots[order[min(int(enough), len(order) - 1)]] + 1) * SLOT_S - now


def _limit(job: Job) -> float:
    return max(job.requested_s or USUAL_LIMIT_S, 1)
