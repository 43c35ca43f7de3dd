"""The order in which the scheduler takes waiting jobs, and how a change to one would move it."""

from scheduler_insight.domain.resources import SLOTS
from scheduler_insight.domain.snapshot import Application, Snapshot

from ..reading.amounts import number, whole
from .cell import Cell
from .wants import PRIORITY, Want

PRIORITY_SPAN = 2048


def slots_of(app: Application) -> float:
    return (app.requests[0].size if app.requests else app.holding).get(SLOTS, 1)


class Order:
    """The scheduler weighs -p, and the slots that a job asks for, each scaled to between 0 and 1."""

    def __init__(self, snapshot: Snapshot, cell: Cell) -> None:
        rated = [app for app in snapshot.applications.values() if app.precedence or app.held]
        span = max(map(slots_of, rated), default=1) - min(map(slots_of, rated), default=1) or 1
        self._for_a_point = (number(cell.settings.get("scheduler.weight_priority", "1")) or 0) / PRIORITY_SPAN
        self._for_a_slot = (number(cell.settings.get("scheduler.weight_urgency", "0.1")) or 0) / span
        self._known = {(slots_of(app), app.priority, app.user): app.precedence for app in rated if app.precedence}

    def precedence(self, app: Application, changed: Want | None) -> float:
        precedence = app.precedence or self._estimate(slots_of(app), app.priority, app.user)
        if not changed:
            return precedence
        raised = whole(changed[PRIORITY]) - app.priority if changed[PRIORITY] else 0
        # A little more, so that it falls behind those that it would tie with.
        return precedence + raised * self._for_a_point - 1.01 * (slots_of(app) - changed.slots) * self._for_a_slot

    def _estimate(self, slots: float, priority: int, user: str) -> float:
        """A job that is held or new has no figure yet, and takes that of the job most like it."""
        if self._known and (slots, priority, user) not in self._known:
            like = min(self._known, key=lambda o: (abs(o[0] - slots), abs(o[1] - priority), o[2] != user))
            shift = (slots - like[0]) * self._for_a_slot + (priority - like[1]) * self._for_a_point
            self._known[slots, priority, user] = self._known[like] + shift
        return self._known.get((slots, priority, user), priority * self._for_a_point + slots * self._for_a_slot)
