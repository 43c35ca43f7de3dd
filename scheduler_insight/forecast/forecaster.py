"""Learns from each wait that ends, and corrects its bound from its own misses."""

import heapq
import math
from collections import deque
from collections.abc import Sequence

import msgspec
import numpy as np

from .network import NETWORKS, QUANTILES, Array, QuantileNetwork
from .queue import TRAITS, Job, QueueState, level

# No forecast is made from fewer waits.
MIN_WAITS = 100
KEPT_WAITS, RECENT_WAITS, SCORED = 6000, 200, 2000
STEP_EVERY, BATCH, NOISE = 8, 64, 0.1
# At first there is much to learn from little.
EARLY_WAITS, EARLY_STEPS = 1500, 4
# How far one miss moves the bound, and how much of that each quantile gets.
CORRECTION, CORRECTED = 0.004, np.array([0, 0, 0, 0.3, 0.6, 1, 1])
MEDIAN, BOUND = 2, 5
# So that what is stored stays small on a cluster where thousands wait.
MAX_FOLLOWED, MAX_GROUPS = 3000, 3000
LONGEST = level(365 * 86400)


class _Stored(msgspec.Struct):
    network: bytes
    steps: int
    waits: bytes
    count: int
    correction: float
    hits: bytes
    capacity: float
    followed: dict[str, tuple[bytes, float | None]]
    groups: dict[str, tuple[float, float, float]]


class WaitForecaster:
    def __init__(self) -> None:
        self.queue, self._network = QueueState(), QuantileNetwork(TRAITS)
        # A ring of past jobs: the traits, and then the wait.
        self._waits, self._count = np.zeros((KEPT_WAITS, TRAITS + 1), dtype=np.float16), 0
        self._correction, self._hits = 0.0, deque[bool](maxlen=SCORED)
        # By id: the traits at submission, and the first bound.
        self._followed: dict[str, tuple[Array, float | None]] = {}
        self._latest: tuple[int | str | None, list[float] | None] = None, None

    def submitted(self, job: Job) -> None:
        traits = np.array(self.queue.traits(job), dtype=np.float32)
        self._latest = job.id, (quantiles := self._quantiles(traits))
        if len(self._followed) < MAX_FOLLOWED:
            self._followed[str(job.id)] = traits, quantiles[BOUND] if quantiles else None
        self.queue.submitted(job)

    def started(self, job: Job, at: float) -> None:
        self.queue.started(job, at)
        if followed := self._followed.pop(str(job.id), None):
            self._learn(*followed, max(at - job.submitted_at, 0))

    def ended(self, job: Job, at: float) -> None:
        self.queue.ended(job)
        self._followed.pop(str(job.id), None)

    def wait(self, job: Job) -> tuple[float, float] | None:
        """The median, and the bound within which nine in ten start. None with too little history."""
        return (found[MEDIAN], found[BOUND]) if (found := self.quantiles(job)) else None

    def quantiles(self, job: Job) -> list[float] | None:
        """In seconds. Of the job that was just submitted, or of one that would be."""
        if self._latest[0] == job.id:
            return self._latest[1]
        return self._quantiles(np.array(self.queue.traits(job), dtype=np.float32))

    @property
    def is_ready(self) -> bool:
        return self._count >= MIN_WAITS

    @property
    def score(self) -> tuple[float | None, int]:
        """The part of the last forecasts whose jobs started within the bound, and their number."""
        return round(sum(self._hits) / len(self._hits), 3) if self._hits else None, len(self._hits)

    def follow_only(self, ids: set[str]) -> None:
        self._followed = {id_: one for id_, one in self._followed.items() if id_ in ids}

    def _quantiles(self, traits: Array) -> list[float] | None:
        if not self.is_ready:
            return None
        levels = self._network.predict(traits[None]) + self._correction * CORRECTED
        found: list[float] = (60 * np.expm1(np.maximum.accumulate(levels.clip(0, LONGEST)))).tolist()
        return found

    def _learn(self, traits: Array, bound: float | None, waited_s: float) -> None:
        if bound is not None:
            self._hits.append(waited_s <= bound)
            # On an idle cluster every bound holds, which must not wear the correction down without end.
            self._correction = max(self._correction + CORRECTION * ((waited_s > bound) - 0.1), -0.5)
        self._waits[self._count % KEPT_WAITS] = (*traits, level(waited_s))
        self._count += 1
        if self._count % STEP_EVERY:
            return
        random = np.random.default_rng(self._count)
        for _ in range(EARLY_STEPS if self._count < EARLY_WAITS else 1):
            ages = random.integers(0, min(self._count, KEPT_WAITS), (NETWORKS, BATCH))
            ages[:, : BATCH // 4] %= min(self._count, RECENT_WAITS)
            batch = self._waits[(self._count - 1 - ages) % KEPT_WAITS].astype(np.float32)
            noise = random.standard_normal((NETWORKS, BATCH, TRAITS), dtype=np.float32) * NOISE
            self._network.learn(batch[..., :-1] + noise, batch[..., -1])

    def saved(self) -> bytes:
        """All that it has learned. What waits and runs is left out, and must be told again to its `queue`."""
        known = (item for item in self.queue.groups.items() if item[1].last_wait >= 0)
        groups = heapq.nlargest(MAX_GROUPS, known, key=lambda item: item[1].last_start)
        stored = _Stored(
            self._network.state.tobytes(),
            self._network.steps,
            self._waits[: self._count].tobytes(),
            self._count,
            self._correction,
            bytes(self._hits),
            self.queue.capacity,
            {id_: (traits.astype(np.float16).tobytes(), bound) for id_, (traits, bound) in self._followed.items()},
            {key: (group.last_start, group.last_wait, group.usual_wait) for key, group in groups},
        )
        return msgspec.msgpack.encode(stored)

    @classmethod
    def restored(cls, saved: bytes) -> "WaitForecaster":
        stored, new = msgspec.msgpack.decode(saved, type=_Stored), cls()
        new._network.state = np.frombuffer(stored.network, np.float32).reshape(new._network.state.shape).copy()
        new._network.steps, new._count, new._correction = stored.steps, stored.count, stored.correction
        new._waits[: stored.count] = np.frombuffer(stored.waits, np.float16).reshape(-1, TRAITS + 1)
        new._hits.extend(map(bool, stored.hits))
        for id_, (traits, bound) in stored.followed.items():
            new._followed[id_] = np.frombuffer(traits, np.float16).astype(np.float32), bound
        new.queue.capacity = stored.capacity
        for key, past in stored.groups.items():
            group = new.queue.groups[key]
            group.last_start, group.last_wait, group.usual_wait = past
        return new


def time_left(quantiles: Sequence[float], waited_s: float) -> tuple[float, float]:
    """The median and the bound of what is left, given that it has waited so long."""
    levels = np.array([level(seconds) for seconds in quantiles]) + np.arange(len(quantiles)) * 1e-6
    # On this scale a tail is a straight line, and the past wait is simply added.
    surprises = -np.log1p(-QUANTILES)
    slope = max((levels[-1] - levels[-2]) / (surprises[-1] - surprises[-2]), 0.5)
    levels, surprises = np.r_[-1e-6, levels, levels[-1] + 50 * slope], np.r_[0, surprises, surprises[-1] + 50]
    so_far = np.interp(level(waited_s), levels, surprises) if waited_s > 0 else 0
    ends = np.interp([so_far + math.log(2), so_far + math.log(10)], surprises, levels).clip(0, LONGEST)
    median, bound = (max(60 * math.expm1(end) - waited_s, 0) for end in ends)
    return median, bound
