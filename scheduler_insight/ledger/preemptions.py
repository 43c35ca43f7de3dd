"""Who lost resources to preemption between two polls, and who is likely to have gained them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Verdict

from .positions import Position

MOST_BENEFICIARIES = 5


class Loss(NamedTuple):
    victim: Application
    containers: int
    released: Resources
    lost_seconds: Resources
    # Whether the scheduler states the work lost; otherwise it is all that the victim had used.
    reported: bool


def earlier(before: Snapshot, app: Application) -> Application | None:
    found = before.applications.get(app.id)
    return found if found and found.incarnation == app.incarnation else None


def losses(snapshot: Snapshot, before: Snapshot, verdicts: Mapping[str, Verdict]) -> Iterator[Loss]:
    for app in snapshot.applications.values():
        if not app.preempted_containers and verdicts[app.id].cause != Cause.PREEMPTED:
            continue
        old = earlier(before, app) or Application(id=app.id, state=app.state)
        if (containers := app.preempted_containers - old.preempted_containers) > 0:
            released = resources.positive(resources.subtract(app.preempted, old.preempted))
            lost = resources.positive(resources.subtract(app.preempted_seconds, old.preempted_seconds))
            yield Loss(app, containers, released, lost, True)
        elif not app.preempted_containers and not app.live:
            yield Loss(app, 1, old.holding, app.resource_seconds, False)


def beneficiaries(
    victim: Application,
    snapshot: Snapshot,
    before: Snapshot,
    positions: Mapping[str, list[Position]],
    counted: tuple[str, ...],
) -> list[Application]:
    """Applications of other queues, below their guarantee if they have one, that grew or else are next in line."""
    partitions = {*victim.held, *(earlier(before, victim) or victim).held}
    grown, waiting = [], []
    for id_, places in positions.items():
        for place in places:
            elsewhere = partitions and place.partition not in partitions
            if elsewhere or place.queue == victim.queue or not _had_a_claim(before, place, counted):
                continue
            app = snapshot.applications[id_]
            old = earlier(before, app)
            gain = resources.subtract(place.held, old.held.get(place.partition, {}) if old else {})
            if resources.positive(resources.only(gain, counted)):
                grown.append(([-gain.get(name, 0) for name in counted], id_))
            elif place.asked and place.crowded_out:
                waiting.append(id_)
    chosen = dict.fromkeys([id_ for _, id_ in sorted(grown)] or waiting)
    return [snapshot.applications[id_] for id_ in chosen][:MOST_BENEFICIARIES]


def _had_a_claim(before: Snapshot, place: Position, counted: tuple[str, ...]) -> bool:
    queue = before.queues.get(place.queue)
    if not queue or not (share := queue.shares.get(place.partition)) or not share.guaranteed:
        return True
    return bool(
        resources.lacking(resources.only(share.guaranteed, counted), resources.subtract(share.used, share.reserved))
    )
