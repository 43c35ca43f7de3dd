"""A Capacity Scheduler queue's guarantee and maximum: as reported, unless a board has changed what they rest on."""

import math

from scheduler_insight.domain import resources
from scheduler_insight.domain.board import Board
from scheduler_insight.domain.resources import NOTHING, Resources
from scheduler_insight.domain.snapshot import Share
from scheduler_insight.schedulers.yarn.names import capacity_key, read_amounts
from scheduler_insight.schedulers.yarn.payload import number

# YARN multiplies in 32-bit floats, so 70% of 10 GB comes out one megabyte short.
FLOAT_SLACK = 1 - 2e-7


def seen(board: Board, path: str, partition: str) -> Share:
    return board.snapshot.queues[path].shares.get(partition) or Share()


def guarantee(board: Board, path: str, partition: str) -> Resources:
    return _shares(board, path, partition)[0]


def maximum(board: Board, path: str, partition: str) -> Resources:
    return _shares(board, path, partition)[1]


def _shares(board: Board, path: str, partition: str) -> tuple[Resources, Resources]:
    if (key := ("shares", path, partition)) not in board.memo:
        board.memo[key] = _worked_out(board, path, partition)
    found: tuple[Resources, Resources] = board.memo[key]
    return found


def _worked_out(board: Board, path: str, partition: str) -> tuple[Resources, Resources]:
    reported, changed = seen(board, path, partition), board.changes.settings
    capacity_name, maximum_name = (capacity_key(path, name, partition) for name in ("capacity", "maximum-capacity"))
    capacity = board.setting(capacity_name)
    if not (parent := board.snapshot.queues[path].parent):
        total = board.total(partition)
        if total == board.seen_totals.get(partition, NOTHING) and capacity_name not in changed:
            return reported.guaranteed, reported.maximum
        return (total, total) if capacity or not partition else (NOTHING, NOTHING)

    parent_guarantee, parent_maximum = _shares(board, parent, partition)
    parent_seen = seen(board, parent, partition)
    guaranteed, most = reported.guaranteed, reported.maximum
    reweighted = (capacity or "").endswith("w") and any(value.endswith("w") for value in changed.values())
    if parent_guarantee != parent_seen.guaranteed or capacity_name in changed or reweighted:
        percent = _weight_percent(board, path, partition) if (capacity or "").endswith("w") else capacity
        guaranteed = _part_of(parent_guarantee, percent or "0")
    if parent_maximum != parent_seen.maximum or maximum_name in changed or capacity_name in changed:
        most = _part_of(parent_maximum, board.setting(maximum_name) or ("100" if capacity else "0"))
    return guaranteed, most


def _weight_percent(board: Board, path: str, partition: str) -> str:
    parent = board.snapshot.queues[path].parent
    weights = {
        queue.path: number((board.setting(capacity_key(queue.path, "capacity", partition)) or "").removesuffix("w"))
        for queue in board.snapshot.queues.values()
        if queue.parent == parent
    }
    return str(100 * weights[path] / (sum(weights.values()) or 1))


def _part_of(whole: Resources, value: str) -> Resources:
    if value.startswith("["):
        return resources.least(whole, read_amounts(value))
    fraction = 1 if value == "-1" else number(value) / 100
    slack = 1 if (fraction * 1024) % 1 == 0 else FLOAT_SLACK
    return resources.positive({name: math.floor(amount * fraction * slack) for name, amount in whole.items()})
