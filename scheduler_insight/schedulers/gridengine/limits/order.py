"""The order in which the scheduler takes waiting jobs, and how a change to one would move it."""

from functools import cached_property
from typing import NamedTuple

from scheduler_insight.domain.resources import SLOTS
from scheduler_insight.domain.snapshot import Application, Snapshot

from ..reading.amounts import number, whole
from .cell import Cell
from .wants import HOLDING, PRIORITY, RESOURCE, JobRequest

PRIORITY_SPAN = 2048


def slots_of(app: Application) -> float:
    return (app.requests[0].size if app.requests else app.holding).get(SLOTS, 1)


def in_line(app: Application) -> bool:
    """The scheduler rates only these anew. A job on hold or in error keeps whatever figure it last had."""
    return bool(app.precedence and app.requests) and app.requests[0].terms.keys().isdisjoint(HOLDING)


class PriorityInputs(NamedTuple):
    """What a job's priority rests on."""

    slots: float
    priority: int
    # Each resource can have an urgency.
    resources: frozenset[str]
    user: str

    @classmethod
    def of(cls, app: Application) -> "PriorityInputs":
        terms = app.requests[0].terms if app.requests else {}
        return cls(slots_of(app), app.priority, frozenset(t for t in terms if t.startswith(RESOURCE)), app.user)


class Order:
    """The scheduler weighs -p, and the slots that a job asks for, each scaled to between 0 and 1."""

    def __init__(self, snapshot: Snapshot, cell: Cell) -> None:
        rated = [app for app in snapshot.applications.values() if in_line(app) or (app.live and app.held)]
        span = max(map(slots_of, rated), default=1) - min(map(slots_of, rated), default=1) or 1
        self._for_a_point = (number(cell.settings.get("scheduler.weight_priority", "1")) or 0) / PRIORITY_SPAN
        self._for_a_slot = (number(cell.settings.get("scheduler.weight_urgency", "0.1")) or 0) / span
        self._rated = [app for app in rated if not app.held]
        self._current = {app.id: app.precedence for app in self._rated}
        self._estimates: dict[PriorityInputs, float] = {}

    def precedence(self, app: Application, changed: JobRequest | None, *, anew: bool = False) -> float:
        """`anew` is for a job that is submitted again, and so loses what it has gained by waiting."""
        precedence = (not anew and self._current.get(app.id)) or self._estimate(PriorityInputs.of(app))
        if not changed:
            return precedence
        raised = whole(changed[PRIORITY]) - app.priority if changed[PRIORITY] else 0
        # A little more, so that it falls behind those that it would tie with.
        return precedence + raised * self._for_a_point - 1.01 * (slots_of(app) - changed.slots) * self._for_a_slot

    @cached_property
    def _lowest(self) -> dict[PriorityInputs, float]:
        """Of like jobs, the one that has gained least by waiting."""
        return {PriorityInputs.of(app): app.precedence for app in sorted(self._rated, key=lambda app: -app.precedence)}

    def _estimate(self, job: PriorityInputs) -> float:
        """A job that is held or new has no figure of its own, and takes that of the job most like it."""

        def distance(other: PriorityInputs) -> tuple[float, ...]:
            apart = abs(other.slots - job.slots), abs(other.priority - job.priority)
            return *apart, len(other.resources ^ job.resources), other.user != job.user, self._lowest[other]

        if job not in self._estimates:
            like = min(self._lowest, key=distance, default=PriorityInputs(0, 0, frozenset(), ""))
            shift = (job.slots - like.slots) * self._for_a_slot + (job.priority - like.priority) * self._for_a_point
            self._estimates[job] = self._lowest.get(like, 0) + shift
        return self._estimates[job]
