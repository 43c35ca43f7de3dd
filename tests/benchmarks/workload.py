"""What the simulated clusters have in common."""

import random
from itertools import accumulate
from pathlib import Path

from scheduler_insight.sources.recording import read_frames

RECORDINGS = Path(__file__).parent.parent / "recordings"
NODES, QUEUES, USERS, FEWEST_USERS = 2000, 200, 300, 10
# At each step this share of the live jobs ends, as many start, and as many are submitted.
TURNOVER = 0.01
HABITS = 3


def recorded(name):
    return list(read_frames(RECORDINGS / name / "busy-day/frames.jsonl.xz"))


class Users:
    """A few submit most of the work, and each has a few kinds of job."""

    def __init__(self, count, habit):
        self.random = random.Random(1)
        self.names = [f"user{number:03}" for number in range(count)]
        self._weights = list(accumulate(1 / rank for rank in range(1, count + 1)))
        self._habits = {name: [habit(self.random) for _ in range(HABITS)] for name in self.names}

    def draw(self):
        name = self.random.choices(self.names, cum_weights=self._weights)[0]
        return name, self.random.choice(self._habits[name])


def host_name(number):
    return f"node{number:03}.cluster.example"
