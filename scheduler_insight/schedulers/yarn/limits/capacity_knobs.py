"""The Capacity Scheduler's settings that raise each limit, and the values that they can take."""

import re
from collections.abc import Mapping

from scheduler_insight.domain import resources
from scheduler_insight.domain.board import Board
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.limits import Knob, Limit
from scheduler_insight.domain.resources import MEMORY, VCORES
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.names import capacity_key
from scheduler_insight.schedulers.yarn.payload import number

from . import shares
from .common import FRACTION, WHOLE_NUMBER, Form, above, ladder, widening

MOST_USER_FACTOR = 100
PERCENT = r"100(\.0*)?|\d?\d(\.\d+)?"
ABSOLUTE = r"\[memory=\d{1,15}(Mi|Gi|Ti)?(, ?[\w./-]+=\d{1,15})*\]"
POSITIVE = r"\d{1,6}(\.\d+)?|\.\d+"
FORMS: dict[str, Form] = {
    "capacity": (
        re.compile(rf"{PERCENT}|{ABSOLUTE}|({POSITIVE})w"),
        "a percentage, a weight such as 2w, or [memory=...]",
    ),
    "maximum-capacity": (re.compile(rf"{PERCENT}|{ABSOLUTE}|-1"), "a percentage from 0 to 100, or [memory=...]"),
    names.AM_PERCENT: FRACTION,
    names.USER_FACTOR: (re.compile(rf"{POSITIVE}|-1"), "a positive number, or -1"),
    names.USER_PERCENT: (re.compile(PERCENT), "a percentage from 0 to 100"),
    names.PARALLEL_APPS: WHOLE_NUMBER,
    "weight": (re.compile(POSITIVE), "a positive number"),
    "accessible-node-labels": (re.compile(r"[\w*,-]+"), "partitions with commas between them"),
    **dict.fromkeys(names.QUEUE_MAXIMUM.values(), WHOLE_NUMBER),
}
SETTING = re.compile(
    re.escape(names.CAPACITY) + r"(.+?)\.(?:accessible-node-labels\.[\w-]+\.|user-settings\..+\.(?=weight))?([\w-]+)"
)


def form_of(name: str, snapshot: Snapshot) -> Form | None:
    if not (found := SETTING.fullmatch(name)):
        return None
    of_user = found[1].startswith("user.") and found[2] == names.PARALLEL_APPS
    return FORMS.get(found[2]) if found[1] in snapshot.queues or of_user else None


def knobs(board: Board, limit: Limit, steps: Mapping[str, float]) -> list[Knob]:
    path, partition = limit.account.queue, limit.account.partition
    if limit.cause == Cause.QUEUE_LIMIT:
        return [_maximum(board, limit, steps)]
    if limit.cause == Cause.USER_LIMIT:
        factor, percent = _of_users(board, path)
        if factor.current == "-1":
            return [percent]
        return [factor, percent] if limit.setting.endswith(names.USER_FACTOR) else [percent, factor]
    if limit.cause == Cause.AM_LIMIT:
        setting = capacity_key(path, names.AM_PERCENT, partition)
        current = number(board.setting(setting) or board.setting(capacity_key(path, names.AM_PERCENT)), 0.1)
        share = ladder(path, f"{path}'s AM share", setting, board, above(current, 1, 0.01))
        return [*_of_users(board, path), share] if limit.account.user else [share]
    return []


def _of_users(board: Board, path: str) -> list[Knob]:
    factor_name, percent_name = capacity_key(path, names.USER_FACTOR), capacity_key(path, names.USER_PERCENT)
    factor, percent = number(board.setting(factor_name), 1), number(board.setting(percent_name), 100)
    # -1 lifts a user's limit, yet holds their masters to the queue's guarantee, which a factor above 1 does not.
    factors = above(1 if factor == -1 else factor, MOST_USER_FACTOR, 0.1)
    return [
        ladder(path, f"{path}'s user-limit-factor", factor_name, board, factors),
        ladder(path, f"{path}'s minimum-user-limit-percent", percent_name, board, above(percent, 100, 1)),
    ]


def _maximum(board: Board, limit: Limit, steps: Mapping[str, float]) -> Knob:
    path, partition = limit.account.queue, limit.account.partition
    current = board.setting(limit.setting)
    title = f"{path}'s maximum capacity" + (f" on {partition}" if partition else "")
    parent = board.snapshot.queues[path].parent
    if not shares.maximum(board, board.lineage(path)[-1], partition):
        return _open_partition(board, path, partition)
    if current and current.startswith("["):
        ceiling = resources.only(shares.maximum(board, parent, partition), (MEMORY, VCORES))
        amounts = widening(names.read_amounts(current), ceiling, limit.short, {VCORES: 1, **steps})
        return ladder(path, title, limit.setting, board, map(names.absolute_text, amounts))
    knob = ladder(path, title, limit.setting, board, above(number(current), 100, 1))
    return Knob(path, title, knob.current, [{**_access(board, path, partition), **step} for step in knob.steps])


def _open_partition(board: Board, leaf: str, partition: str) -> Knob:
    """No queue has a capacity on the partition. Siblings' capacities must add up to 100, so one branch gets all."""
    settings: dict[str, str] = {}
    for path in reversed(board.lineage(leaf)):
        weighted = (board.setting(capacity_key(path, "capacity")) or "").endswith("w") and "." in path
        settings |= _access(board, path, partition)
        settings[capacity_key(path, "capacity", partition)] = "1w" if weighted else "100"
    return Knob("", f"{leaf}'s capacity on {partition}", "0", [settings] if partition else [])


def _access(board: Board, path: str, partition: str) -> dict[str, str]:
    name = capacity_key(path, "accessible-node-labels")
    labels = list(filter(None, (board.setting(name) or "").split(",")))
    if not partition or "." not in path or {"*", partition} & set(labels):
        return {}
    return {name: ",".join([*labels, partition])}
