"""The Fair Scheduler's limits. Whatever a queue's policy, every resource must fit."""

import math
import re
from collections.abc import Iterator
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.board import HELD, MASTERS, RUNNING, Account, Board, arrival
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.limits import Knob, Limit
from scheduler_insight.domain.resources import JOBS, MEMORY, NOTHING, VCORES, Resources
from scheduler_insight.domain.snapshot import Application, Request, Share, Snapshot
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import number

from .common import DEFAULT_STEP, FRACTION, WHOLE_NUMBER, Form, YarnPolicy, above, ladder, measured, widening

AMOUNTS = (
    re.compile(r"\d{1,15} ?mb, ?\d{1,9} ?vcores|[\w./-]+=\d{1,15}(, ?[\w./-]+=\d{1,15})*", re.IGNORECASE),
    "amounts such as 4096 mb, 4 vcores",
)
FORMS: dict[str, Form] = {
    "maxAMShare": (re.compile(rf"{FRACTION[0].pattern}|-1(\.0)?"), "a fraction from 0 to 1, or -1"),
    "maxRunningApps": WHOLE_NUMBER,
    "maxResources": AMOUNTS,
    "maxContainerAllocation": AMOUNTS,
}


class FairPolicy(YarnPolicy):
    serves_in_order = False

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.counted = self.every_resource()

    def limits(self, board: Board, application: Application, request: Request) -> list[Limit]:
        if application.queue not in self.snapshot.queues:
            return []
        masters = self._master_share(board, application, request) if request.master else ()
        return [*self.running_caps(board, application), *masters, *self._maxima(board, application, request)]

    def knobs(self, board: Board, limit: Limit, application: Application) -> list[Knob]:
        path = limit.account.queue
        current = board.setting(limit.setting) or ""
        if limit.cause == Cause.AM_LIMIT:
            # A share of 1 still caps masters at the fair share; -1 lifts the cap.
            return [ladder(path, f"{path}'s maxAMShare", limit.setting, board, [*above(number(current), 1, 0.01), -1])]
        if limit.cause == Cause.QUEUE_LIMIT:
            steps = {name: self.step(name) for name in self.counted}
            amounts = widening(names.read_amounts(current), board.total(""), limit.short, steps)
            return [ladder(path, f"{path}'s maxResources", limit.setting, board, map(names.fair_text, amounts))]
        return super().knobs(board, limit, application)

    def rank(self, board: Board, application: Application) -> tuple[Any, ...]:
        """Weights are hidden, so steady fair shares, which follow from them, stand in."""
        branch = tuple(
            (board.used(Account(HELD, path)).get(MEMORY, 0) / (self._share(path).guaranteed.get(MEMORY) or 1), path)
            for path in reversed(board.lineage(application.queue))
        )
        fifo = board.setting(f"{application.queue}.schedulingPolicy") == "fifo"
        held = application.holding.get(MEMORY, 0) + board.granted.get(application.id, NOTHING).get(MEMORY, 0)
        return application.id not in board.reserved, branch, 0 if fifo else held, arrival(application)

    def step(self, resource: str) -> float:
        increment = self.snapshot.settings.get(names.INCREMENT.get(resource, ""))
        return max(number(increment, DEFAULT_STEP.get(resource, 1)), 1)

    def queue_request_caps(self, board: Board, path: str) -> list[tuple[Resources, str]]:
        name = f"{path}.maxContainerAllocation"
        return [(names.read_amounts(board.setting(name) or ""), name)]

    def settable(self, name: str) -> Form | None:
        path, _, setting = name.rpartition(".")
        known = path in self.snapshot.queues or (path.startswith("user.") and setting == "maxRunningApps")
        return FORMS.get(setting) if known else super().settable(name)

    def settable_hint(self) -> str:
        return f"One that can is {max(self.snapshot.queues, key=len)}.maxResources."

    def _maxima(self, board: Board, app: Application, request: Request) -> Iterator[Limit]:
        for path in board.lineage(app.queue):
            if cap := self._own_maximum(board, path):
                account, setting = Account(HELD, path), f"{path}.maxResources"
                yield measured(
                    board, Cause.QUEUE_LIMIT, account, cap, request.size, title="Queue maximum", setting=setting
                )

    def _own_maximum(self, board: Board, path: str) -> Resources:
        """Only the resources in which the queue allows less than the cluster has."""
        if (key := ("maximum", path)) not in board.memo:
            name = f"{path}.maxResources"
            total = board.total("") if name in board.changes.settings else board.seen_totals.get("", NOTHING)
            stated = names.read_amounts(board.setting(name) or "")
            board.memo[key] = {name: cap for name, cap in stated.items() if cap < total.get(name, 0)}
        found: Resources = board.memo[key]
        return found

    def _master_share(self, board: Board, app: Application, request: Request) -> Iterator[Limit]:
        setting = f"{app.queue}.maxAMShare"
        if (share := number(board.setting(setting), -1)) < 0:
            return
        fair = self._fair_share(board, app)
        free = resources.subtract(board.total(""), board.used(Account(HELD, board.lineage(app.queue)[-1])))
        spare = resources.least(free, self._own_maximum(board, app.queue))
        # Where the fair share is zero, what is free stands in. With too little free, the cause is that, not this limit.
        cap = {
            name: math.ceil((fair.get(name) or spare.get(name, 0)) * share - 1e-6)
            for name in (MEMORY, VCORES)
            if fair.get(name) or free.get(name, 0) >= request.size.get(name, 0)
        }
        yield measured(
            board,
            Cause.AM_LIMIT,
            Account(MASTERS, app.queue),
            cap,
            request.size,
            title="AM share",
            purpose="for application masters",
            setting=setting,
        )

    def _fair_share(self, board: Board, app: Application) -> Resources:
        """Exact for a queue that is alone or unchanged, and otherwise the least that it can be."""
        lineage = board.lineage(app.queue)
        seen = self._share(app.queue)
        ceiling = board.total("")
        for path in lineage:
            ceiling = resources.least(ceiling, self._own_maximum(board, path))
        running = [board.used(Account(RUNNING, path)).get(JOBS, 0) for path in (lineage[0], lineage[-1])]
        # Under the plain fair policy, only memory has a share.
        with_share = (MEMORY, VCORES) if board.setting(f"{app.queue}.schedulingPolicy") == "drf" else (MEMORY,)
        if running[0] == running[1]:
            return resources.only(ceiling, with_share)
        return resources.least(resources.only(seen.fair or seen.guaranteed, with_share), ceiling)

    def _share(self, path: str) -> Share:
        return self.snapshot.queues[path].shares[""]
