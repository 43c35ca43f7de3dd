"""Plays the scheduler's next moves on a board. Every fix and every what-if is checked by this."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain.board import Board, arrival
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.limits import Gate, Limit, Policy
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.seat_policy import SeatPolicy
from scheduler_insight.domain.seats import Seated
from scheduler_insight.domain.snapshot import Application, Request

from .bookings import seat
from .hall import Hall
from .hindrances import Hindrance
from .obstacles import Stopper, kept_from
from .room import NoRoom, find_node, request_shape

LOOKS_PER_TEST = 20
# A node, or seats.
Place = str | Seated


class OutOfEffort(Exception):
    pass


@dataclass
class Effort:
    """How many more requests may be tested. It is counted and not timed, so that a replay gives the same verdicts."""

    left: int

    def spend(self, looked_at: int = 0) -> None:
        """For one test, and for the nodes or applications that had to be looked at."""
        self.left -= 1 + looked_at // LOOKS_PER_TEST
        if self.left < 0:
            raise OutOfEffort


def shape(board: Board, app: Application) -> tuple[Any, ...]:
    """Applications of one shape meet the same limits and nodes."""
    requests = tuple(map(request_shape, board.pending[app.id]))
    # Its own reservation and its own master count differently for each.
    own = (app.id if app.id in board.reserved else None, *(tuple(size.items()) for size in app.master.values()))
    return app.queue, app.user, requests, app.id in board.admitted, app.id in board.activated, own


class Trial:
    def __init__(self, board: Board, policy: Policy, effort: Effort) -> None:
        """The board is changed in place."""
        self.board = board
        self._policy = policy
        self._effort = effort
        # By application. Granting a container makes the scheduler look at no gate again.
        self._not_activated: dict[str, Limit] = {}

    def run(self, contenders: Iterable[Application], until_served: str = "") -> None:
        """Grants containers in the scheduler's order, until none can be or the one application has all of its own."""
        waiting = sorted((app for app in contenders if self.board.pending.get(app.id)), key=arrival)
        self._effort.spend(3 * len(waiting))
        self._open_gates(waiting)
        # What was kept from one application may be free once others are served.
        while self._round(waiting, until_served) and not self.served(until_served):
            waiting = [app for app in waiting if self.board.pending[app.id]]

    def served(self, id_: str) -> bool:
        left = self.board.pending.get(id_)
        return left == () or bool(left and left[0].independent and id_ in self.board.granted)

    def attempt(self, app: Application) -> tuple[Request, Place | Stopper]:
        """The next request with its node, or the first with what stops it."""
        requests = self.board.pending[app.id]
        first = requests[0], self._attempt(app, requests[0])
        if not isinstance(first[1], Place) and not self._policy.serves_in_order:
            for request in requests[1:]:
                if isinstance(node := self._attempt(app, request), Place):
                    return request, node
        return first

    def _attempt(self, app: Application, request: Request) -> Place | Stopper:
        self._effort.spend()
        if isinstance(self._policy, SeatPolicy):
            hall = Hall(self.board, self._policy, app, request)
            self._effort.spend(0 if hall.gates else len(hall.seating.seats))
            return seat(hall) or Hindrance(Cause.AWAITING_RESOURCES, hall)
        if limit := next((limit for limit in self._policy.limits(self.board, app, request) if limit.short), None):
            return limit
        if app.id in self._not_activated:
            return self._not_activated[app.id]
        node = find_node(self.board, self._policy, app, request)
        if isinstance(node, NoRoom):
            self._effort.spend(len(node.eligible))
            return node
        self._effort.spend(len(self.board.pending) // 4)
        return kept_from(self.board, self._policy, app, request) or node

    def _open_gates(self, waiting: list[Application]) -> None:
        """Admission and activation go by arrival, and come before any container is placed."""
        board = self.board
        shut: dict[tuple[Any, ...], Limit] = {}
        for app in waiting:
            request = board.pending[app.id][0]
            if not request.master or app.id in board.activated:
                continue
            alike = shape(board, app)
            if not (gate := shut.get(alike) or self._pass_gates(app, request)):
                continue
            # One that was only now admitted has another shape, and the next of its old one must be admitted too.
            if alike == shape(board, app):
                shut[alike] = gate
            if gate.gate == Gate.ACTIVATION:
                self._not_activated[app.id] = gate

    def _pass_gates(self, app: Application, request: Request) -> Limit | None:
        """Takes the application as far as it gets, and gives the limit that stops it."""
        self._effort.spend()
        limits = self._policy.limits(self.board, app, request)
        short = (limit for limit in limits if limit.short and limit.gate <= Gate.ACTIVATION)
        shut = min(short, key=lambda limit: limit.gate, default=None)
        if not shut or shut.gate > Gate.ADMISSION:
            self.board.admit(app)
        if not shut and any(limit.gate == Gate.ACTIVATION for limit in limits):
            self.board.activate(app, request)
        return shut

    def _round(self, waiting: list[Application], until_served: str) -> bool:
        board, granted = self.board, False

        def rank(app: Application) -> tuple[Any, ...]:
            return self._policy.rank(board, app)

        # Only an application's own turn can change its shape.
        shapes: dict[str, tuple[Any, ...]] = {}

        def shape_of(app: Application) -> tuple[Any, ...]:
            return shapes.get(app.id) or shapes.setdefault(app.id, shape(board, app))

        lines: dict[str, list[Application]] = {}
        for app in waiting:
            lines.setdefault(app.queue, []).append(app)
        for line in lines.values():
            line.sort(key=rank)
        # By queue. A user's limit grows with the queue's use, and the scheduler starts each turn at the line's head.
        over_their_limit: dict[str, list[Application]] = {}
        while lines and not self.served(until_served):
            line = min(lines.values(), key=lambda line: rank(line[0])) if len(lines) > 1 else next(iter(lines.values()))
            app = line.pop(0)
            shapes.pop(app.id, None)
            request, result = self.attempt(app)
            if isinstance(result, Place):
                if isinstance(result, Seated):
                    board.seat(app, request, result)
                else:
                    node = result if app.id == until_served else self._contested(app, request, until_served) or result
                    board.grant(app, request, node, reservations_charged=self._policy.charges_reservations)
                granted = True
                for again in (*over_their_limit.pop(app.queue, ()), *([app] if board.pending[app.id] else ())):
                    insort(line, again, key=rank)
            else:
                refused = shape(board, app)
                self._effort.spend(len(line) + 4 * len(lines))
                if isinstance(result, Limit) and result.cause == Cause.USER_LIMIT:
                    alike = (other for other in line if shape_of(other) == refused)
                    over_their_limit.setdefault(app.queue, []).extend((app, *alike))
                line[:] = [other for other in line if shape_of(other) != refused]
                if app.id != until_served:
                    self._reserve(app, request, result)
            if not line:
                del lines[app.queue]
        return granted

    def _contested(self, app: Application, request: Request, by: str) -> str | None:
        """Which node reports first is chance, so a rival is taken to land where the one that is tied to it must."""
        places = tuple(place for tied in self.board.pending.get(by, ()) for place in tied.places)
        if not places or request.places:
            return None
        node = find_node(self.board, self._policy, app, replace(request, places=places))
        return None if isinstance(node, NoRoom) else node

    def _reserve(self, app: Application, request: Request, stopper: Stopper) -> None:
        board = self.board
        if not isinstance(stopper, NoRoom) or stopper.cause != Cause.NO_NODE_FITS:
            return
        open_nodes = [node.id for node in stopper.eligible if node.id not in board.reserved_nodes]
        if self._policy.charges_reservations and open_nodes and app.id not in board.reserved:
            board.reserve(app, request, max(open_nodes, key=lambda node: board.free[node].get(MEMORY, 0)))
