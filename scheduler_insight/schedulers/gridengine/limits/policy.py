"""Grid Engine's arithmetic, as the explainer asks for it."""

import heapq
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain.board import Account, Board
from scheduler_insight.domain.limits import Rejection, Setting
from scheduler_insight.domain.resources import MEMORY, RUNTIME, SLOTS, Resources
from scheduler_insight.domain.rules import Match
from scheduler_insight.domain.seat_policy import Remedy, SeatPolicy, Trouble
from scheduler_insight.domain.seats import BOOKED, Bar, Pool, Seating, Stop, fit
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.domain.verdict import Fix

from .. import unread
from ..reading.amounts import whole
from . import commands, jsv, troubles, typed
from .cell import Cell, parts_of
from .order import Order
from .pools import ARRAY_CAP, USER_CAP
from .remedies import Remedies, precedence
from .seating import Seater
from .triable import Triable
from .wants import PRIORITY, RESERVES, RESOURCE, SCOPED, SLOT_RANGE, Want

# Each booking costs a search over time, and those further back seldom decide anything.
MOST_BOOKERS = 16
# Seatings are large where there are many queue instances.
MOST_SEATS_KEPT = 200_000
WITHOUT_SETTINGS = (
    "qconf is refused on this host, so access lists, parallel environments, maxujobs and quota rules that are not in "
    "use are not known, and capacities are worked out from what is left."
)
SUBMIT_AGAIN = "The server JSV lets nobody change that in a waiting job, so submit it again."


class GridEnginePolicy(SeatPolicy):
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._cell = Cell(snapshot.settings)
        refused = not self._cell.known and unread.UNREAD not in snapshot.settings
        self._assumed = (*([WITHOUT_SETTINGS] if refused else []), *unread.assumptions(snapshot))
        self._seaters: dict[Any, Seater] = {}
        self._seatings: dict[Any, tuple[list[Seating], list[Seating]]] = {}
        self._order = Order(snapshot, self._cell)
        self._most_bookers = min(whole(snapshot.settings.get("scheduler.max_reservation")), MOST_BOOKERS)
        apps = snapshot.applications.values() if self._most_bookers else ()
        self._reserving = [app for app in apps if app.requests and app.requests[0].terms.get(RESERVES)]

    def seating(self, board: Board, application: Application, request: Request) -> Seating:
        layout = self._layout(board)
        if (key := (layout, application.user, *request.terms.items())) not in self._seatings:
            if sum(seater.seats_made for seater in self._seaters.values()) > MOST_SEATS_KEPT:
                self._seaters, self._seatings = {}, {}
            if layout not in self._seaters:
                settings = {**self._snapshot.settings, **dict(layout[0])}
                self._seaters[layout] = Seater(settings, self._snapshot.nodes, layout[1])
            seater, want = self._seaters[layout], Want(application.user, request.terms)
            self._seatings[key] = seater.seatings(want), seater.master_seatings(want)
        choices, for_master = self._seatings[key]
        if len(choices) == 1 and not for_master:
            return choices[0]
        promise = partial(self._promise, board)
        # Both the job and its master task need room, so the one that is further from it is explained.
        return min((max(some, key=promise) for some in (choices, for_master) if some), key=promise)

    def caps(self, board: Board) -> Mapping[str, float]:
        if "caps" not in board.memo:
            changed = self._changed(board)
            board.memo["caps"] = {name: cap for name, value in changed if (cap := self._cap(name, value)) is not None}
        caps: Mapping[str, float] = board.memo["caps"]
        return caps

    def bookers(self, board: Board) -> list[Application]:
        waiting = (app for app in self._reserving if board.pending.get(app.id))
        return heapq.nsmallest(self._most_bookers, waiting, key=lambda app: self.rank(board, app))

    def remedies(self, board: Board, application: Application, stops: Sequence[Stop]) -> list[Remedy]:
        want = Want(application.user, application.requests[0].terms)
        remedies = Remedies(board, self._cell, self.caps(board), want, stops)
        rivals = board.seated or any(
            isinstance(s.what, Bar) and s.what.kind == BOOKED and s.what.holders for s in stops
        )
        jump = self.precedence(application)
        return [*remedies.all(), *([jump] if rivals and stops and jump.steps else ())]

    def precedence(self, application: Application) -> Remedy:
        jump = precedence(application.priority)
        return replace(jump, steps=()) if jsv.refuses(self._cell, [PRIORITY]) else jump

    def as_change(self, name: str, value: str, application: Application, *, own: bool) -> dict[str, Any]:
        if own and name == SLOT_RANGE:
            return {"request": {SLOTS: int(value)}}
        if own and name.startswith(RESOURCE):
            resource = self._cell.complex(name.removeprefix(RESOURCE))
            if self._cell.shown_as.get(resource.name) == MEMORY:
                want = Want(application.user, {**application.requests[0].terms, name: value})
                return {"request": {MEMORY: want.size(self._cell, want.slots)[MEMORY], resource.name: value}}
            return {
                "request": ({RUNTIME: resource.amount(value)} if resource.name == "h_rt" else {})
                | {resource.name: value}
            }
        if own:
            return {"request": {name: value}}
        _, owner, attribute, _ = parts_of(name)
        if attribute == "restore":
            return {"node": owner, "action": attribute}
        if attribute in commands.QMOD:
            queue, _, host = owner.partition("@")
            return {"node": host, "action": attribute, "queue": queue}
        return {"setting": name, "value": value}

    def commands(
        self, application: Application, settings: Mapping[str, str], terms: Mapping[str, str], end: Sequence[str]
    ) -> list[str]:
        return commands.commands(self._cell, application, settings, terms, end, anew=self._anew(application, terms))

    def as_offered(self, application: Application, terms: Mapping[str, str], fix: Fix) -> Fix:
        if self._anew(application, terms):
            fix = replace(fix, summary=f"{fix.summary} {SUBMIT_AGAIN}")
        if scoped := _scoped(application):
            fix = replace(fix, summary=f"{fix.summary} That may not be enough, given {scoped}.", changes=())
        return fix

    def trouble(self, application: Application, match: Match | None) -> Trouble | None:
        return troubles.trouble(self._snapshot, self._cell, application, match)

    def request_from(self, queue: str, size: Resources, options: str) -> Request:
        want = Want("", typed.read_terms(self._cell, self._snapshot.nodes, queue, size, options))
        return Request(size=want.size(self._cell, want.slots), terms=want.terms)

    def rank(self, board: Board, application: Application) -> tuple[Any, ...]:
        job, _, task = application.id.partition(".")
        if not (changed := board.changes.requests.get(application.id)):
            return -self._order.precedence(application, None), whole(job) or math.inf, whole(task)
        terms = changed[0].terms
        anew = self._anew(application, dict(terms.items() - application.requests[0].terms.items()))
        precedence = self._order.precedence(application, Want("", terms), anew=anew)
        return -precedence, math.inf if anew else whole(job) or math.inf, whole(task)

    def assumptions(self, application: Application) -> tuple[str, ...]:
        found = list(self._assumed)
        if scoped := _scoped(application):
            found.append(
                f"It asks for {scoped} for only some of its tasks. That is not fully checked, and may hold it back too."
            )
        return tuple(found)

    def refusals(self, board: Board, settings: Mapping[str, str]) -> list[str]:
        return list(Triable(self._cell, board).refusals(settings))

    def settings_to_try(self, board: Board) -> list[Setting]:
        return Triable(self._cell, board).listed()

    def rejection(self, board: Board, application: Application) -> Rejection | None:
        want, others = Want(application.user, application.requests[0].terms), board.applications.values()
        return typed.rejection(
            self._cell.showing(board.changes.settings), want, [a for a in others if a is not application]
        )

    def _anew(self, application: Application, terms: Mapping[str, str]) -> bool:
        """Whether it must be submitted again to have these terms. A what-if's job is not submitted yet."""
        return application.id in self._snapshot.applications and jsv.refuses(self._cell, terms)

    def _changed(self, board: Board) -> list[tuple[str, str]]:
        return [item for item in board.changes.settings.items() if item[1] != self._snapshot.settings.get(item[0], "")]

    def _layout(self, board: Board) -> tuple[tuple[tuple[str, str], ...], tuple[str, ...]]:
        """The changes that a seating depends on. A cap is looked up when it is needed, and so is not among them."""
        if "layout" not in board.memo:
            caps = self.caps(board)
            changed = tuple(item for item in self._changed(board) if item[0] not in caps)
            board.memo["layout"] = changed, board.changes.drain
        layout: tuple[tuple[tuple[str, str], ...], tuple[str, ...]] = board.memo["layout"]
        return layout

    def _cap(self, setting: str, value: str) -> float | None:
        _, _, attribute, item = parts_of(setting)
        if setting not in self._snapshot.settings:
            # No pool goes by it yet.
            return None
        if setting in (USER_CAP, ARRAY_CAP):
            return whole(value) or math.inf
        resource = self._cell.complex(item or attribute)
        return resource.amount(value) if attribute in (SLOTS, "complex_values", "limit") and resource.consumed else None

    def _promise(self, board: Board, seating: Seating) -> tuple[bool, ...]:
        """Of the parallel environments that a wildcard matches: one that it could start in now, else some day."""
        caps = self.caps(board)

        def cap(pool: Pool) -> float:
            return caps.get(pool.setting, pool.cap)

        def free(pool: Pool) -> float:
            return cap(pool) - board.used(Account(pool.key)).get(pool.unit, 0)

        return tuple(bool(fit(seating, seating.open_nodes, room)) for room in (free, cap))


def _scoped(application: Application) -> str:
    return application.requests[0].terms.get(SCOPED, "") if application.requests else ""
