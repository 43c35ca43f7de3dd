"""Finds the active ResourceManager, to poll or to probe it."""

from collections.abc import Mapping

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.sources.base import ErrorKind, Source, SourceError

from . import activities, containers, runs
from .manager import Manager
from .nodes import read_nodes
from .payload import items, text
from .poll import LIVE_APPLICATIONS, NO_RIGHTS, ManagerPoll, active_info, scheduler_info
from .queues import flavour_of

# info, scheduler, nodes, live and ended applications, one search for missing ones, metrics, labels, two of settings.
FIXED_CALLS = 10
CALL_BUDGET = FIXED_CALLS + activities.BUDGET + containers.BUDGET + 2 * runs.BUDGET


def collect(source: Source, before: Snapshot | None, stated: Mapping[str, str]) -> Snapshot:
    """From the first manager that is active and answers in full, starting with the one that last did."""
    failures = []
    for endpoint in sorted(source.endpoints, key=lambda endpoint: not before or endpoint != before.endpoint):
        try:
            return ManagerPoll(Manager(source, endpoint), before).snapshot(stated)
        except SourceError as error:
            failures.append(error)
    # A standby is as it should be, so what went wrong with another manager says more.
    failure = next((error for error in failures if error.trouble != ErrorKind.STANDBY), None)
    if failure or len(failures) == 1:
        raise failure or failures[0]
    message = f"All {len(failures)} ResourceManagers are standby; make one active, or check their leader election."
    raise SourceError(ErrorKind.STANDBY, message)


def probe(source: Source) -> list[str]:
    found = []
    for endpoint in source.endpoints:
        manager = Manager(source, endpoint)
        try:
            version = text(active_info(manager).get("hadoopVersion"))
            flavour = flavour_of(scheduler_info(manager))
            nodes = read_nodes(manager.require("/nodes", "nodes"), {})
            live = items(manager.require(f"{LIVE_APPLICATIONS}&deSelects=resourceRequests", "apps"), "app")
        except SourceError as error:
            found.append(str(error))
            continue
        sizes = f"{wording.counted(len(nodes), 'node')} and {wording.counted(len(live), 'live application')}"
        found.append(f"{endpoint} is active: Hadoop {version} with the {flavour} scheduler, {sizes}.")
        if hidden := sum(report.get("startedTime") == 0 for report in live):
            found.append(NO_RIGHTS.format(wording.counted(hidden, "application")))
    return found
