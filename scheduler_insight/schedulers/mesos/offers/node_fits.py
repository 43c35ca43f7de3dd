"""Which agents could be offered to a framework, and why each of the others cannot."""

from collections.abc import Sequence
from functools import cache

from scheduler_insight.domain import resources, wording
from scheduler_insight.explain import node_fits as fits
from scheduler_insight.explain.node_fits import Fit, NodeFit, NodeFits

from .room import LEAST, ListedAgent, Obstacle, RoleOffers

NOTE = "The master does not know what a framework's tasks need, so the map shows only what could be offered to it."
OFFERABLE = NodeFit(Fit.UNKNOWN, "Has resources to offer; whether a task fits is not known")
BY_OBSTACLE = {
    Obstacle.OFFERS: NodeFit(Fit.RESERVED, "Has idle resources, but other frameworks hold unanswered offers"),
    Obstacle.LIMIT: NodeFit(Fit.LIMITED, "Has idle resources, but the role is at its quota limit"),
    Obstacle.HEADROOM: NodeFit(Fit.RESERVED, "Has idle resources, but they are kept for other roles' quota guarantees"),
    Obstacle.RESERVED: NodeFit(Fit.RESERVED, "Has idle resources, but they are reserved for another role"),
    Obstacle.MINIMUM: NodeFit(Fit.FULL, "Has less idle than --min_allocatable_resources"),
}


def node_fits(rooms: Sequence[RoleOffers]) -> NodeFits:
    """An agent is judged in the role in which it comes nearest."""
    by_role = [_in_role(room) for room in rooms]
    notes = [NOTE]
    if (least := rooms[0].least) != LEAST:
        notes.append(f"An agent with less than {wording.amounts(least)} for it counts as full.")
    return NodeFits({id_: min(one[id_] for one in by_role) for id_ in by_role[0]}, tuple(notes))


def _in_role(room: RoleOffers) -> dict[str, NodeFit]:
    @cache
    def serving(lifted: frozenset[Obstacle]) -> set[str]:
        return {place.node.id for place, _ in room.serving(lifted)}

    def fit_of(place: ListedAgent) -> NodeFit:
        if capability := room.lacks(place):
            return NodeFit(Fit.RULED_OUT, f"The framework or the agent lacks the capability {capability}")
        if not place.node.up:
            return fits.OUT_OF_SERVICE
        if place.node.id in serving(frozenset()):
            return OFFERABLE
        if place.node.id not in serving(lifted := frozenset(BY_OBSTACLE)):
            idle = resources.total(place.note.idle.values())
            return fits.too_full(resources.lacking(room.least, idle))
        # The same search as for the verdict: a least set that keeps this agent from it.
        for obstacle in reversed(BY_OBSTACLE):
            if place.node.id in serving(lifted - {obstacle}):
                lifted -= {obstacle}
        return next(fit for obstacle, fit in BY_OBSTACLE.items() if obstacle in lifted)

    return {place.node.id: fit_of(place) for place in room.pool.places}
