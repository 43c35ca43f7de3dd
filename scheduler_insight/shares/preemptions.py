"""Who lost resources to preemption between two polls, and who is likely to have gained them."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Verdict

from .positions import Position

MAX_BENEFICIARIES = 5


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


class Claimants:
    """Applications below their queue's guarantee, if it has one, that grew or else are next in line."""

    def __init__(
        self, snapshot: Snapshot, before: Snapshot, positions: Mapping[str, list[Position]], counted: tuple[str, ...]
    ) -> None:
        self._before = before
        grown, self._waiting = [], list[tuple[Application, Position]]()
        claims = cache(lambda queue, partition: _had_a_claim(before, queue, partition, counted))
        for id_, places in positions.items():
            for place in (place for place in places if claims(place.queue, place.partition)):
                old = earlier(before, app := snapshot.applications[id_])
                gain = resources.subtract(place.held, old.held.get(place.partition, {}) if old else {})
                if any(gain.get(name, 0) > 0 for name in counted):
                    grown.append(([-gain.get(name, 0) for name in counted], id_, app, place))
                elif place.asked and place.crowded_out:
                    self._waiting.append((app, place))
        self._grown = [(app, place) for _, _, app, place in sorted(grown, key=lambda found: found[:2])]

    def beneficiaries(self, victim: Application) -> list[Application]:
        """Those of other queues in its partitions."""
        partitions = {*victim.held, *(earlier(self._before, victim) or victim).held}
        chosen: dict[str, Application] = {}
        for group in (self._grown, self._waiting):
            for app, place in () if chosen else group:
                if place.queue != victim.queue and (not partitions or place.partition in partitions):
                    chosen[app.id] = app
                    if len(chosen) == MAX_BENEFICIARIES:
                        break
        return list(chosen.values())


def _had_a_claim(before: Snapshot, path: str, partition: str, counted: tuple[str, ...]) -> bool:
    queue = before.queues.get(path)
    if not queue or not (share := queue.shares.get(partition)) or not share.guaranteed:
        return True
    return bool(
        resources.lacking(resources.only(share.guaranteed, counted), resources.subtract(share.used, share.reserved))
    )
