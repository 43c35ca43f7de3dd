"""One poll of a YARN cluster, within a fixed number of calls."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Node, Snapshot
from scheduler_insight.sources.base import Source, SourceError, Trouble

from . import activities, containers, runs, settings
from .admission import with_admission
from .applications import LIVE, ApplicationReader
from .manager import API, Manager
from .master_attempts import master_attempts
from .nodes import read_metrics, read_nodes, read_shared_partitions
from .payload import Payload, items, mapping, text, whole
from .queues import flavour_of, read_tree

# info, scheduler, nodes, live and ended applications, one search for missing ones, metrics, labels, two of settings.
FIXED_CALLS = 10
CALL_BUDGET = FIXED_CALLS + activities.BUDGET + containers.BUDGET + 2 * runs.BUDGET
LIVE_APPLICATIONS = f"/apps?states={','.join(LIVE)}"
ENDED_APPLICATIONS = "/apps?states=FINISHED,FAILED,KILLED&deSelects=resourceRequests"
# An ending is dated before the ResourceManager has stored it, and so can show up behind the watermark.
OVERLAP_MS = 120_000
NO_RIGHTS = (
    "The ResourceManager hides the times, sizes and requests of {} from this caller; "
    "add the collector's user (--user-name, --basic-user or --principal) to yarn.admin.acl."
)


def collect(source: Source, before: Snapshot | None, stated: Mapping[str, str]) -> Snapshot:
    """From the first manager that is active and answers in full, starting with the one that last did."""
    failures = []
    for endpoint in sorted(source.endpoints, key=lambda endpoint: not before or endpoint != before.endpoint):
        try:
            return _collect(Manager(source, endpoint), before, stated)
        except SourceError as error:
            failures.append(error)
    # A standby is as it should be, so what went wrong with another manager says more.
    failure = next((error for error in failures if error.trouble != Trouble.STANDBY), None)
    if failure or len(failures) == 1:
        raise failure or failures[0]
    message = f"All {len(failures)} ResourceManagers are standby; make one active, or check their leader election."
    raise SourceError(Trouble.STANDBY, message)


def probe(source: Source) -> list[str]:
    found = []
    for endpoint in source.endpoints:
        manager = Manager(source, endpoint)
        try:
            version = text(_active(manager).get("hadoopVersion"))
            flavour = flavour_of(_scheduler(manager))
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


def _active(manager: Manager) -> Payload:
    info = manager.require("/info", "clusterInfo")
    if text(info.get("haState")) not in ("ACTIVE", ""):
        raise manager.standby()
    return info


def _scheduler(manager: Manager) -> Payload:
    info = mapping(manager.require("/scheduler", "scheduler").get("schedulerInfo"))
    if not flavour_of(info):
        message = (
            f"{manager.endpoint} shows no Capacity, Fair or FIFO scheduler; behind a router, add each sub-cluster."
        )
        raise SourceError(Trouble.UNREADABLE, message)
    return info


def _collect(manager: Manager, before: Snapshot | None, stated: Mapping[str, str]) -> Snapshot:
    at, info = manager.source.now(), _active(manager)
    started = whole(info.get("startedOn"))
    # Nothing that was noted holds for another process, which may be another version with another clock.
    cursor: dict[str, Any] = dict(before.cursor) if before and before.cursor.get("started") == started else {}
    cursor |= {"started": started, "turn": cursor.get("turn", -1) + 1}
    cursor |= settings.read_configuration(manager, cursor)
    known = before.applications if before else {}

    scheduler = _scheduler(manager)
    capacity = flavour_of(scheduler) == "capacity"
    nodes = read_nodes(manager.require("/nodes", "nodes"), before.nodes if before else {}, labelled=capacity)
    reports = _application_reports(manager, cursor, known)
    try:
        tree = read_tree(scheduler, _partition_totals(nodes))
    except RecursionError as error:
        raise SourceError(Trouble.UNREADABLE, f"{manager.endpoint} nests its queues too deep; check it.") from error
    values = {**stated, **cursor.get("conf", {}), **cursor.get("scheduler_conf", {}), **tree.settings}
    reader = ApplicationReader(tree, nodes, values)
    apps = {id_: reader.read(report, known.get(id_)) for id_, report in reports.items()}
    apps = runs.RunReader(manager).complete(apps, known)
    apps = containers.with_placements(manager, apps, known, cursor["turn"])
    apps |= {id_: _vanished(app) for id_, app in known.items() if app.live and id_ not in apps}

    snapshot = Snapshot(
        at=at,
        kind="yarn",
        flavour=tree.flavour,
        version=text(info.get("hadoopVersion")),
        endpoint=manager.endpoint,
        queues=tree.queues,
        nodes=nodes,
        applications=apps,
        shared_partitions=read_shared_partitions(manager.detail(f"{API}/get-node-labels")) if capacity else (),
        settings=values,
        metrics=read_metrics(manager.detail(f"{API}/metrics")),
        cursor=cursor,
    )
    snapshot = settings.with_hidden_settings(with_admission(snapshot, cursor.get("user_caps", {})), before)
    if capacity:
        snapshot = activities.Listener(manager, snapshot).listen(before)
    attempts = (*snapshot.attempts, *master_attempts(apps, known))
    return replace(snapshot, attempts=attempts, notices=_notices(snapshot, before, manager))


def _application_reports(
    manager: Manager, cursor: dict[str, Any], known: Mapping[str, Application]
) -> dict[str, Payload]:
    """Live ones first, so that one which ends between the two calls is seen twice rather than not at all."""

    def read(path: str) -> dict[str, Payload]:
        listing = items(manager.require(path, "apps", keep_repeats=path != LIVE_APPLICATIONS), "app")
        return {id_: report for report in listing if (id_ := text(report.get("id")))}

    reports = read(LIVE_APPLICATIONS)
    since = cursor.get("watermark", 0) - OVERLAP_MS
    reports |= (ended := read(ENDED_APPLICATIONS + (f"&finishedTimeBegin={since}" if since > 0 else "")))
    missing = {id_ for id_, app in known.items() if app.live and id_ not in reports}
    if missing and since > 0:
        reports |= {id_: report for id_, report in read(ENDED_APPLICATIONS).items() if id_ in missing}
    newest = max((whole(report.get("finishedTime")) for report in ended.values()), default=0)
    # Never ahead of our own clock: one ending dated in the future must not hide those that follow.
    cursor["watermark"] = min(max(newest, cursor.get("watermark", 0)), int(manager.began.timestamp() * 1000))
    return reports


def _partition_totals(nodes: Mapping[str, Node]) -> dict[str, resources.Resources]:
    partitions = {node.partition for node in nodes.values()}
    return {p: resources.total(n.total for n in nodes.values() if n.up and n.partition == p) for p in partitions}


def _vanished(app: Application) -> Application:
    left_open = tuple(replace(run, state=State.UNKNOWN) if run.state == State.RUNNING else run for run in app.runs)
    return replace(
        app,
        state=State.UNKNOWN,
        vanished=True,
        statement=None,
        runs=left_open,
        runs_complete=True,
        held={},
        reserved={},
        master={},
        requests=(),
        heard=(),
        placements=None,
        admitted=False,
    )


def _notices(snapshot: Snapshot, before: Snapshot | None, manager: Manager) -> tuple[str, ...]:
    notices = []
    if hidden := sum(app.redacted for app in snapshot.applications.values()):
        notices.append(NO_RIGHTS.format(wording.counted(hidden, "application")))
    # Replies are not simultaneous, so a difference counts once it has lasted two polls.
    if before and min(_unlisted(snapshot), _unlisted(before)) > 0:
        notices.append(
            f"The ResourceManager counts {wording.counted(_unlisted(snapshot), 'running application')} that it "
            "does not list for this caller; add the collector's user to yarn.admin.acl."
        )
    if manager.gave_up:
        notices.append(f"Some details were not read: {manager.gave_up}")
    return tuple(notices)


def _unlisted(snapshot: Snapshot) -> float:
    return snapshot.metrics.get("running_applications", 0) - sum(app.live for app in snapshot.applications.values())
