"""Which faults a run has, and where in a poll each strikes."""

import random
from dataclasses import dataclass

# By weight. A "process" is the one in a worker's pool that runs the poll; a "worker" is all of them.
KINDS = {
    "kill process": 5,
    "kill worker": 1,
    "kill loop": 1,
    "kill beat": 1,
    "pause process": 4,
    "pause worker": 2,
    "pause loop": 1,
    "restart Redis": 3,
    "restart PostgreSQL": 3,
    "deliver twice": 3,
    "cut reply": 3,
    "stall reply": 3,
}
# Every poll of the recordings gets this far.
CALLS, STATEMENTS = 6, 25


@dataclass
class Fault:
    kind: str
    # It strikes before one of the poll's calls to the scheduler, or before a statement of its transaction.
    call: int | None
    statement: int | None
    # A paused poll wakes when the next has begun, or when that has ended.
    wakes_early: bool

    def suits(self, poller):
        target = self.kind.partition(" ")[2]
        return poller == "loop" if target == "loop" else poller != "loop" or target not in ("process", "worker")


def draw(count, seed, kinds=KINDS):
    """Every kind comes once before any comes twice."""
    rng = random.Random(seed)
    drawn = [*rng.sample(list(kinds), len(kinds)), *rng.choices(list(kinds), [KINDS[k] for k in kinds], k=count)]
    faults = []
    for kind in drawn[:count]:
        if kind.endswith("reply") or rng.random() < 0.5:
            faults.append(Fault(kind, rng.randint(1, CALLS), None, rng.random() < 0.7))
        else:
            faults.append(Fault(kind, None, rng.randint(1, STATEMENTS), rng.random() < 0.7))
    return faults
