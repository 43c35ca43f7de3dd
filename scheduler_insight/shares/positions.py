"""What each application holds and asks for, as the ledger counts it."""

from collections.abc import Mapping
from typing import NamedTuple

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Verdict

# No share of the cluster would start these.
NOT_IN_LINE = (Cause.HELD, Cause.NEVER_FITS, Cause.NOT_ASKING, Cause.INVALID_REQUEST, Cause.ACCESS_DENIED)
# Only these waits are laid at other tenants' door.
CROWDED_OUT = (Cause.CLUSTER_FULL, Cause.NO_NODE_FITS, Cause.OUTRANKED)


class Position(NamedTuple):
    """One live application in one partition."""

    partition: str
    queue: str
    user: str
    project: str
    held: Resources
    asked: Resources
    crowded_out: bool


def positions_of(snapshot: Snapshot, verdicts: Mapping[str, Verdict]) -> dict[str, list[Position]]:
    """By the id of each application that holds or asks for something."""
    holders = (app for app in snapshot.applications.values() if app.live and not app.part_of)
    found = ((app.id, _positions(app, verdicts[app.id].cause)) for app in holders)
    return {id_: positions for id_, positions in found if positions}


def _positions(app: Application, cause: Cause) -> list[Position]:
    if app.held_in:
        return [
            Position("", queue, app.user, app.project, resources.positive(held), {}, False)
            for queue, held in sorted(app.held_in.items())
        ]
    asked: dict[str, Resources] = {}
    for request in app.requests if cause not in NOT_IN_LINE else ():
        if request.sized:
            asked[request.partition] = resources.add(asked.get(request.partition, {}), request.size, request.count)
    return [
        Position(
            p,
            app.queue,
            app.user,
            app.project,
            resources.positive(app.held.get(p, {})),
            asked.get(p, {}),
            cause in CROWDED_OUT,
        )
        for p in sorted({*app.held, *asked})
    ]
