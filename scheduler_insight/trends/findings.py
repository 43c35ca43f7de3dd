"""What the trends say: whether a change helped, what is short, and what is usual."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import wording
from scheduler_insight.domain.blockers import NO_ROOM
from scheduler_insight.problems.filters import changes_of
from scheduler_insight.problems.models import Change
from scheduler_insight.storage.intervals import moment

from . import sums
from .queries import Question, Step, steps_of, together
from .sums import DAY, HOUR

MAX_CHANGES, MAX_COMPARED = 300, 6
USUAL_OVER_S, LEAST_USUAL_HOURS = 7 * DAY, 24
# Below this use, more of a resource would mostly stand idle too.
BUSY = 0.7


class Changed(NamedTuple):
    """The settings that one poll found changed, with as many whole steps before it as after it."""

    changes: list[Change]
    before: Step | None = None
    after: Step | None = None


def changes_in(state: ClusterState, asked: Question, steps: Sequence[Step]) -> list[Changed]:
    """The newest first. Only the newest few are compared, each up to the changes next to it."""
    rows = changes_of(state).filter(kind=Change.Of.SETTING, at__range=(moment(asked.start), moment(asked.end)))
    polls = [list(some) for _, some in groupby(rows.order_by("-at", "pk")[:MAX_CHANGES], attrgetter("at"))]
    times, found = [float("inf"), *(some[0].at.timestamp() for some in polls), 0], []
    for place, some in enumerate(polls):
        later, at, earlier = times[place : place + 3]
        before = [one for one in steps if earlier <= one.start and one.end <= some[0].since.timestamp()]
        after = [one for one in steps if at <= one.start and one.end <= later]
        count = min(len(before), len(after)) * (place < MAX_COMPARED)
        found.append(Changed(some, together(before[-count:]), together(after[:count])) if count else Changed(some))
    return found


class Shortage(NamedTuple):
    resource: str
    waited_s: float
    in_use: float | None


def shortages(whole: Step) -> list[Shortage]:
    """The one that was waited for longest comes first."""
    short = whole.of(sums.SHORT)
    names = sorted({*short, *(name for name, amount in whole.capacity.items() if amount)})
    return sorted((Shortage(name, short.get(name, 0), whole.in_use(name)) for name in names), key=lambda s: -s.waited_s)


def what_to_buy(cluster: Step) -> str:
    """Of the whole cluster and all causes."""
    if not cluster.polled_s:
        return "No poll saw this time, so what jobs waited for is not known."
    lost, first = cluster.of(sums.LOST), next(iter(shortages(cluster)), None)
    if not first or not first.waited_s:
        return "No job waited for a resource to come free, so nothing speaks for buying more."
    name = wording.resource_name(first.resource)
    for_room = sum(lost.get(cause, 0) for cause in NO_ROOM) / cluster.lost_s
    if for_room < 0.5:
        return f"Only {for_room:.0%} of the waiting was for room, mostly for {name}. Look at limits and requests first."
    said = f"{for_room:.0%} of the waiting was for room, and most of that for {name}"
    if first.in_use is None:
        return f"{said}."
    if first.in_use < BUSY:
        return f"{said}. With {first.in_use:.0%} in use on average, look at peaks and at the size of nodes first."
    return f"{said}, with {first.in_use:.0%} in use on average. More of that would help most."


class Levels(NamedTuple):
    last_day: Step
    # The week before that. None until enough of it is known.
    usual: Step | None


def levels(state: ClusterState) -> Levels:
    now = state.now.timestamp()
    hours = steps_of(state, Question(now - DAY - USUAL_OVER_S, now), HOUR)
    earlier = [one for one in hours if one.end <= now - DAY]
    return Levels(together(hours[len(earlier) :]), together(earlier) if len(earlier) >= LEAST_USUAL_HOURS else None)
