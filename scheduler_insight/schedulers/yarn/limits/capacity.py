"""The Capacity Scheduler's limits, with the arithmetic of Hadoop 3.4."""

import shlex
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.board import Board
from scheduler_insight.domain.limits import Kept, Knob, Limit
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.names import capacity_key
from scheduler_insight.schedulers.yarn.payload import number

from . import capacity_knobs
from .calculator import Calculator
from .common import Form, YarnPolicy
from .lines import fullness_from_root, kept_by_blocked_line, kept_by_reservations, place_in_line
from .masters import master_shares
from .maxima import maxima
from .users import user_limit


class CapacityPolicy(YarnPolicy):
    charges_reservations = True

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        if "Dominant" in snapshot.settings.get(names.CALCULATOR, ""):
            self.counted = self.every_resource()
        self._calc = Calculator({name: self.step(name) for name in self.counted})

    def limits(self, board: Board, application: Application, request: Request) -> list[Limit]:
        if application.queue not in self.snapshot.queues:
            return []
        found = list(self.running_caps(board, application))
        if request.master and application.id not in board.activated:
            found += master_shares(self._calc, board, application, request)
        of_queues = list(maxima(self._calc, board, application, request))
        # A queue at its maximum is refused before its users are looked at; one that is nearly there, after.
        reached = [
            limit
            for limit in of_queues
            if limit.short and not resources.fits(self._calc.steps, resources.subtract(limit.cap, limit.used))
        ]
        nearly = [limit for limit in of_queues if limit not in reached]
        return [*found, *reached, user_limit(self._calc, board, application, request), *nearly]

    def kept(self, board: Board, application: Application, request: Request) -> Kept | None:
        if application.queue not in self.snapshot.queues or application.id in board.reserved:
            return None
        return kept_by_reservations(self._calc, board, application, request) or kept_by_blocked_line(
            self._calc, board, application, request
        )

    def knobs(self, board: Board, limit: Limit, application: Application) -> list[Knob]:
        return capacity_knobs.knobs(board, limit, self._calc.steps) or super().knobs(board, limit, application)

    def rank(self, board: Board, application: Application) -> tuple[Any, ...]:
        """The queue that has used least of its guarantee goes first, at each level."""
        partition = board.pending[application.id][0].partition
        branch = fullness_from_root(self._calc, board, application.queue, partition)
        return application.id not in board.reserved, branch, place_in_line(board, application)

    def move_command(self, host: str, partition: str) -> str | None:
        return shlex.join(["yarn", "rmadmin", "-replaceLabelsOnNode", f"{host}={partition}"])

    def queue_request_caps(self, board: Board, path: str) -> list[tuple[Resources, str]]:
        keys = {name: capacity_key(path, key) for name, key in names.QUEUE_MAXIMUM.items()}
        # A queue without a value of its own reports the cluster's.
        return [
            ({name: number(value)}, key)
            for name, key in keys.items()
            if (value := board.setting(key)) and value != self.snapshot.settings.get(names.MAXIMUM[name])
        ]

    def settable(self, name: str) -> Form | None:
        return capacity_knobs.form_of(name, self.snapshot) or super().settable(name)

    def settable_hint(self) -> str:
        return f"One that can is {capacity_key(max(self.snapshot.queues, key=len), 'maximum-capacity')}."
