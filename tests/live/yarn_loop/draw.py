"""A random cluster and workload from a seed. It knows nothing of the explainer."""

import random
from dataclasses import dataclass

from tests.lab.yarn import yarnlab
from tests.live.yarn_lab import config

USERS = ("alice", "bob", "carol")
DEFAULT_PARTITION_MB = 24576
LABEL = "highmem"


@dataclass(frozen=True)
class Job:
    user: str
    queue: str
    am_mb: int
    label: str | None
    tasks: yarnlab.Tasks | None


@dataclass(frozen=True)
class Case:
    kind: str
    setup: yarnlab.Setup
    jobs: list[Job]
    # So many jobs are submitted in any case; more follow until one waits.
    least_jobs: int
    unhealthy: str | None


def draw(seed):
    dice = random.Random(seed)
    paths = _tree(dice)
    leaves = [path for path in paths if not config.children(dict.fromkeys(paths), path)]
    kind = dice.choice(["percent", "percent", "percent", "weight", "absolute", "fair", "fair"])
    labelled = dice.choice(leaves) if kind == "percent" and dice.random() < 0.4 else None
    queues = _fair(dice, paths, leaves) if kind == "fair" else _capacity(dice, paths, leaves, kind, labelled)
    if kind != "fair" and dice.random() < 0.3:
        queues[""], kind = dict(config.DOMINANT), f"{kind}+vcores"
    busy = dice.sample(leaves, min(len(leaves), dice.randint(1, 3)))
    return Case(
        kind=kind,
        setup=yarnlab.Setup(queues, scheduler="fair" if kind == "fair" else "capacity"),
        jobs=[_job(dice, dice.choice(busy), labelled) for _ in range(14)],
        least_jobs=dice.randint(2, 5),
        unhealthy=dice.choice(config.NODES[:3]).name if dice.random() < 0.1 else None,
    )


def _tree(dice, parent="root", depth=0):
    paths = []
    for name in "abc"[: dice.randint(2, 3)]:
        paths.append(path := f"{parent}.{name}")
        if depth < 2 and dice.random() < 0.3:
            paths += _tree(dice, path, depth + 1)
    return paths


def _capacity(dice, paths, leaves, kind, labelled):
    queues = {path: {} for path in paths}
    guarantee_mb, maximum_mb = {"root": DEFAULT_PARTITION_MB}, {"root": DEFAULT_PARTITION_MB}
    for parent in ["root", *paths]:
        below = config.children(queues, parent)
        cuts = [0, *sorted(dice.sample(range(10, 100, 10), max(len(below) - 1, 0))), 100]
        for path, low, high in zip(below, cuts, cuts[1:], strict=False):
            percent, most = high - low, dice.choice([100, 100, dice.randint(high - low, 100)])
            guarantee_mb[path] = guarantee_mb[parent] * percent // 100
            maximum_mb[path] = maximum_mb[parent] * most // 100
            if kind == "absolute":
                queues[path] = {
                    "capacity": _absolute(guarantee_mb[path]),
                    "maximum-capacity": _absolute(maximum_mb[path]),
                }
            else:
                queues[path] = {
                    "capacity": f"{percent // 10}w" if kind == "weight" else percent,
                    "maximum-capacity": most,
                }
            if dice.random() < 0.15:
                queues[path]["max-parallel-apps"] = dice.randint(1, 3)
    for leaf in leaves:
        queues[leaf] |= {
            "maximum-am-resource-percent": dice.choice([0.1, 0.2, 0.35, 0.5, 0.8]),
            "user-limit-factor": dice.choice([1, 1, 1.5, 2, 4, 10, -1]),
            "minimum-user-limit-percent": dice.choice([100, 100, 50, 25]),
        }
        if dice.random() < 0.15:
            queues[leaf][f"user-settings.{dice.choice(USERS)}.weight"] = 0.5
    if labelled:
        queues["root"] = config.on_label(LABEL, 100)
        for path in paths:
            if f"{labelled}.".startswith(f"{path}."):
                queues[path] |= config.on_label(LABEL, 100)
    return queues


def _absolute(megabytes):
    return f"[memory={megabytes},vcores={megabytes // 1024}]"


def _fair(dice, paths, leaves):
    queues = {"": {"defaultQueueSchedulingPolicy": dice.choice(["fair", "drf"])}}
    for path in paths:
        queues[path] = {"weight": dice.randint(1, 4)}
        if dice.random() < 0.5:
            queues[path]["maxResources"] = f"{dice.randint(4, 24) * 1024} mb, {dice.randint(4, 24)} vcores"
        if dice.random() < 0.2:
            queues[path]["maxRunningApps"] = dice.randint(1, 3)
        if path in leaves and dice.random() < 0.5:
            queues[path]["maxAMShare"] = dice.choice([0.1, 0.2, 0.3, 0.8])
    return queues


def _job(dice, queue, labelled):
    label = LABEL if queue == labelled and dice.random() < 0.6 else None
    tasks = yarnlab.Tasks(
        count=dice.randint(1, 4),
        mb=dice.choice([1024, 1024, 2048, 2048, 3072, 4096, 6144]),
        vcores=dice.choice([1, 1, 1, 2, 4]),
        label=label,
        host=dice.choice(config.NODES[:3]).name if not label and dice.random() < 0.08 else None,
    )
    am_mb = dice.choice([1024, 1024, 2048, 2048, 3072])
    return Job(dice.choice(USERS), queue, am_mb, label, tasks if dice.random() < 0.65 else None)
