"""A month on 2,000 nodes, with all that makes a sound node look bad.

python -m tests.problems.simulation RUNS SEED...
"""

import random
import statistics
import sys
from collections import defaultdict
from itertools import accumulate

from scheduler_insight.problems.suspicion import NodeHistory, Outcome, Peers, observe

NODES = [f"n{n}" for n in range(2000)]
USERS = [f"u{n}" for n in range(300)]
# A few nodes serve only a few users, whose experiments often fail.
GPU_NODES, GPU_USERS = NODES[:50], USERS[10:30]
SIGNATURES, WEIGHTS = ("exit 1", "exit 2", "exit 127", "exit 139", "launch"), (70, 10, 8, 7, 5)
START, MINUTES = 1_800_000_000, 30 * 24 * 60
BROKEN_ARRAYS, SHARED_MISTAKES, OUTAGES = 150, 15, 6
BUSY = list(accumulate(1 / rank for rank in range(1, len(USERS) + 1)))


def month(runs, seed, minutes=MINUTES):
    """`runs` is a month's ordinary runs. Gives each minute's outcomes."""
    draw, part = random.Random(seed), minutes / MINUTES
    rates = {user: draw.uniform(0.2, 0.5) if user in GPU_USERS else draw.betavariate(0.6, 11) for user in USERS}
    extra = defaultdict(list)

    def broken_array(user, minute, signature):
        """Its tasks fail at once, and so go back to the same few nodes."""
        nodes = draw.sample(NODES, draw.choice((1, 2, 5, 40)))
        for _ in range(draw.choice((16, 100, 600))):
            extra[minute + draw.randrange(10)].append((draw.choice(nodes), user, signature))

    for _ in range(round(BROKEN_ARRAYS * part)):
        broken_array(draw.choice(USERS), draw.randrange(minutes), draw.choices(SIGNATURES, WEIGHTS)[0])
    for _ in range(round(SHARED_MISTAKES * part)):
        minute = draw.randrange(minutes)
        for user in draw.sample(USERS, 8):
            broken_array(user, minute, "exit 127")
    # A shared file system stalls for half an hour.
    stalled = {start + n for start in draw.sample(range(minutes), round(OUTAGES * part)) for n in range(30)}

    for minute in range(minutes):
        found = extra.pop(minute, [])
        count = int(runs / MINUTES * draw.expovariate(1) + draw.random()) * (10 if minute in stalled else 1)
        for user in draw.choices(USERS, cum_weights=BUSY, k=count):
            node = draw.choice(GPU_NODES if user in GPU_USERS else NODES)
            own = draw.choices(SIGNATURES, WEIGHTS)[0] if draw.random() < rates[user] else ""
            found.append((node, user, "launch" if minute in stalled and draw.random() < 0.8 else own))
        yield [Outcome(START + 60 * minute + 60 * draw.random(), *outcome) for outcome in found]


def false_flags(runs, seed):
    """Gives the flags and the number of runs. A flagged node starts afresh, so it can be flagged again."""
    peers, trails, flags, count = Peers(NodeHistory()), {}, [], 0
    for outcomes in month(runs, seed):
        count += len(outcomes)
        for node in observe(peers, trails, outcomes):
            flags.append(node)
            del trails[node]
    return flags, count


def runs_to_catch(runs, seed, rate, signatures, bad=40, days=3):
    """From the second day on, `bad` nodes fail at that rate, one after another. Gives the runs that each one took."""
    draw, peers, trails = random.Random(seed), Peers(NodeHistory()), {}
    waiting, taken = draw.sample(NODES[50:], bad), defaultdict(int)
    for minute, outcomes in enumerate(month(runs, seed, days * 24 * 60)):
        if waiting and minute >= 24 * 60:
            taken[node := waiting[0]] += 1
            user = draw.choices(USERS, cum_weights=BUSY)[0]
            signature = draw.choice(signatures) if draw.random() < rate else ""
            outcomes.append(Outcome(START + 60 * minute, node, user, signature))
        for node in observe(peers, trails, outcomes):
            if node in waiting:
                waiting.remove(node)
    return [count for node, count in taken.items() if node not in waiting]


if __name__ == "__main__":
    runs, *seeds = map(int, sys.argv[1:])
    for seed in seeds:
        flags, count = false_flags(runs, seed)
        print(f"seed {seed}: {len(flags)} false flags in {count:,} runs", flush=True)
    for rate, signatures in ((1, ("exit 127",)), (1, ("exit 1",)), (1, SIGNATURES), (0.5, ("exit 139",))):
        taken = runs_to_catch(runs, seeds[0], rate, signatures)
        print(f"fails {rate:.0%} with {signatures}: {len(taken)} caught, median {statistics.median(taken or [0])} runs")
