"""Which nodes an application's containers are on. Each takes a call, so they are read only while something waits."""

from collections.abc import Mapping

from msgspec.structs import replace

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Application

from .manager import API, Manager
from .payload import items, paired, resource_map, text, unwrapped
from .turns import in_turn

PART = "where containers are"
BUDGET = 16
# Containers can move while their sum stays the same, so a few known applications are read again.
REREAD = 2


def with_placements(
    manager: Manager, apps: Mapping[str, Application], before: Mapping[str, Application], turn: int
) -> dict[str, Application]:
    found = dict(apps)
    spread = [app for app in apps.values() if app.live and app.held and app.runs and app.placements is None]
    for app in spread:
        if (last := before.get(app.id)) and last.held == app.held and last.runs == app.runs:
            found[app.id] = replace(app, placements=last.placements, placements_old=last.placements is not None)
    if any(app.requests for app in apps.values()):
        unknown = [app for app in spread if found[app.id].placements is None]
        unknown.sort(key=lambda app: -app.holding.get(MEMORY, 0))
        known = [app for app in spread if found[app.id].placements is not None]
        for app in [*unknown, *in_turn(known, turn, REREAD)][:BUDGET]:
            found[app.id] = _read(manager, found[app.id])
    return found


def _read(manager: Manager, app: Application) -> Application:
    payload = manager.detail(PART, f"{API}/apps/{app.id}/appattempts/{app.runs[-1].id}/containers")
    placements: dict[str, Resources] = {}
    master = app.master
    for container in items(unwrapped(payload, "containers"), "container"):
        node, id_ = text(container.get("assignedNodeId")), text(container.get("containerId"))
        size = resource_map(container.get("allocatedResources")) or paired(container, "allocatedMB", "allocatedVCores")
        placements[node] = resources.add(placements.get(node, {}), size)
        if master == {"": {}} and id_ and id_ in app.logs_url:
            master = {"": size}
    return replace(app, placements=placements, placements_old=False, master=master) if placements else app
