"""Plays the scheduler's next run: jobs are tried in order, and one that finds no room keeps nodes for its turn."""

import math
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.explain.budget import SearchBudget

from ..limits.cluster import Planned, SlurmCluster
from ..limits.nodes import Column, Room
from ..limits.reservations import planned, plans_of, without_backfill
from .obstacles import MARGIN_S, Chance, Kind, chances

WINDOW = regex.compile(r"bf_window=(\d+)")
# Slurm's own plans stand for the jobs after these.
MAX_ESTIMATED = 10


def simulate(
    cluster: SlurmCluster, budget: SearchBudget, line: Iterable[Iterable[Application]], until: str = ""
) -> None:
    """Changes the cluster in place. Each part of `line` holds jobs of one shape."""
    stated = {plan.job: plan for plan in plans_of(cluster)}
    cluster.plans, estimates, refused = [], 0, set()
    for alike in line:
        for app in alike:
            while cluster.pending.get(app.id) and (shape := cluster.shape(app)) not in refused:
                tried = chances(cluster, app)
                budget.spend(40 + len(cluster.nodes) // 25 * len(tried))
                # A close call goes against the job that is to be started, and so for its rivals.
                margin_s = -MARGIN_S if until and app.id != until else MARGIN_S
                if not any(_started(chance, margin_s) for chance in tried):
                    refused.add(shape)
                    unchanged = cluster.room is cluster.table.free and cluster.up is cluster.table.up
                    if app.id != until and not (unchanged and app.id in stated) and estimates < MAX_ESTIMATED:
                        estimates += _estimate(tried, stated, budget)
                if cluster.has_started(until):
                    return
            if not cluster.pending.get(app.id):
                continue
            if app.id in stated:
                cluster.plans = sorted(
                    [*cluster.plans, stated[app.id]._replace(rank=cluster.rank(app))], key=lambda p: p.rank
                )
            elif app.id != until:
                break


def _started(chance: Chance, margin_s: float) -> bool:
    if chance.apart_from_nodes:
        return False
    plans = chance.plans_ahead(margin_s)
    if allocated := chance.allocate(np.logical_or.reduce([plan.nodes for plan in plans]) if plans else None):
        chance.cluster.start(
            chance.app, chance.partition, chance.table.taken(chance.layout, allocated), chance.runtime_s
        )
    return bool(allocated)


def _estimate(tried: list[Chance], stated: dict[str, Planned], budget: SearchBudget) -> bool:
    """Notes in `stated` where backfill would now plan a job that lacks only room. It errs towards keeping too much."""
    chance = next((one for one in tried if [obstacle.kind for obstacle in one.obstacles] == [Kind.NO_ROOM]), None)
    if not chance:
        return False
    cluster, app, table = chance.cluster, chance.app, chance.table
    if not cluster.site.backfills:
        stated[app.id] = without_backfill(cluster, app)
        return True
    budget.spend(400 + len(cluster.running) // 10)
    window = WINDOW.search(cluster.site.get("", "SchedulerParameters"))
    ends, nodes = _releases(cluster)[0], chance.allowed & cluster.up
    moments = np.unique(np.append(ends, [end for end, _ in cluster.started]))
    first = bisect_left(moments, True, key=lambda at: bool(table.allocate(chance.layout, _room_at(cluster, at), nodes)))
    if first < len(moments) and moments[first] < chance.now + 60 * (int(window[1]) if window else 1440):
        usable = table.usable_cpus(chance.layout, _room_at(cluster, moments[first]), nodes) > 0
        stated[app.id] = planned(cluster, app, float(moments[first]), usable)
    return True


def _releases(cluster: SlurmCluster) -> tuple[Column, Column, dict[str, Column]]:
    """For each part of a running job: its time limit's end, its node, and what it holds there."""
    if "releases" not in cluster.known:
        parts = [
            (app.due.timestamp() if app.due else math.inf, cluster.table.place[name], held)
            for app in cluster.running
            for name, held in (app.placements or {}).items()
            if name in cluster.table.place
        ]
        amounts = {
            name: np.array(
                [held.get("gpus" if name.startswith("gres/gpu:") else name, 0) for *_, held in parts], dtype=float
            )
            for name in cluster.table.total
        }
        cluster.known["releases"] = np.array([p[0] for p in parts]), np.array([p[1] for p in parts], dtype=int), amounts
    found: tuple[Column, Column, dict[str, Column]] = cluster.known["releases"]
    return found


def _room_at(cluster: SlurmCluster, at: float) -> Room:
    (ends, places, amounts), total = _releases(cluster), cluster.table.total
    over, size = ends <= at, len(cluster.nodes)
    room = {
        name: np.minimum(free + np.bincount(places[over].astype(int), amounts[name][over], size), total[name])
        for name, free in cluster.room.items()
    }
    return cluster.table.with_more(
        room, (part for end, taken in cluster.started if end <= at for part in taken.items())
    )
