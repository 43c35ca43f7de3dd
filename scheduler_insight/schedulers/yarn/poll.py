"""One poll of one ResourceManager, within a fixed number of calls."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Node, Snapshot
from scheduler_insight.schedulers.doubts import ListingCheck
from scheduler_insight.schedulers.lastgood import LastGood, as_stored
from scheduler_insight.sources.base import ErrorKind, SourceError

from . import activities, containers, listings, runs, settings
from .admission import with_admission, with_unmanaged_activation
from .applications import LIVE, ApplicationReader
from .ended_listing import EndingsReader, Progress
from .listings import Listing
from .manager import API, Manager
from .master_attempts import master_attempts
from .nodes import read_metrics, read_nodes, read_shared_partitions
from .numbering import Numbering
from .payload import Payload, mapping, number, text, unwrapped, whole
from .queues import Tree, flavour_of, read_tree
from .recovery import Recovery

LIVE_APPLICATIONS = f"/apps?states={','.join(LIVE)}"
METRICS, LABELS, ENDINGS = "the cluster's metrics", "the node labels", "the ended applications"
ENDED_COUNTS = ("appsCompleted", "appsFailed", "appsKilled")
REMEMBERED, DEFAULT_REMEMBERED = "yarn.resourcemanager.max-completed-applications", 1000
NO_RIGHTS = (
    "The ResourceManager hides the times, sizes and requests of {} from this caller; "
    "add the collector's user (--user-name, --basic-user or --principal) to yarn.admin.acl."
)


def active_info(manager: Manager) -> Payload:
    info = manager.require("/info", "clusterInfo")
    if text(info.get("haState")) not in ("ACTIVE", ""):
        raise manager.standby()
    return info


def scheduler_info(manager: Manager) -> Payload:
    info = mapping(manager.require("/scheduler", "scheduler").get("schedulerInfo"))
    if not flavour_of(info):
        message = (
            f"{manager.endpoint} shows no Capacity, Fair or FIFO scheduler; behind a router, add each sub-cluster."
        )
        raise SourceError(ErrorKind.UNREADABLE, message)
    return info


class ManagerPoll:
    """It fails without the queues, the nodes or the live applications: a verdict needs all three of one moment."""

    def __init__(self, manager: Manager, before: Snapshot | None) -> None:
        self._manager = manager
        self._info = active_info(manager)
        self._before = before or Snapshot(at=manager.began, kind="yarn")
        self._last_good = LastGood(before, manager.began)
        self._doubts = ListingCheck(before)
        self._notices: list[str] = []
        self._partial = False
        # Empty unless they were read in this poll: old ones say nothing against a new listing.
        self._fresh_metrics: dict[str, float] = {}

        noted, started = self._before.cursor, whole(self._info.get("startedOn"))
        self._restarted = bool(noted) and noted.get("started") != started
        # Little that was noted holds for another process, which may be another version with another clock.
        carried = {"numbering": noted.get("numbering", {}), "restarted_at": manager.began.timestamp()}
        self._cursor: dict[str, Any] = carried if self._restarted else dict(noted)
        self._cursor |= {"started": started, "turn": self._cursor.get("turn", -1) + 1}

    def snapshot(self, stated: Mapping[str, str]) -> Snapshot:
        manager, before, last_good = self._manager, self._before, self._last_good
        scheduler = scheduler_info(manager)
        capacity = flavour_of(scheduler) == "capacity"
        listed_nodes = listings.node_listing(manager.require("/nodes", "nodes"))
        live = listings.live_listing(manager.require(LIVE_APPLICATIONS, "apps"))
        metrics = last_good.read(METRICS, dict[str, float], self._read_metrics, may_be_closed=True) or {}
        labelled = any(report.get("nodeLabels") for report in listed_nodes.reports.values())
        shared = self._shared_partitions(labelled) if capacity else ()
        configuration = settings.read_configuration(manager, last_good, restarted=self._restarted)
        configured = {**stated, **configuration.daemon, **configuration.scheduler}

        recovery = Recovery(before, self._since_restart(), configured)
        nodes = self._nodes(listed_nodes, live, recovery, labelled=capacity)
        tree = self._tree(scheduler, nodes, live)
        values = configured | tree.settings
        apps = self._applications(live, tree, nodes, values, recovery)
        snapshot = Snapshot(
            at=manager.began,
            kind="yarn",
            flavour=tree.flavour,
            version=text(self._info.get("hadoopVersion")),
            endpoint=manager.endpoint,
            queues=tree.queues,
            nodes=nodes,
            applications=apps,
            shared_partitions=shared,
            settings=values,
            metrics=metrics,
            cursor=self._cursor,
        )
        snapshot = with_admission(snapshot, self._cursor.get("user_caps", {}))
        snapshot = settings.with_hidden_settings(snapshot, before, configuration)
        if capacity:
            snapshot = activities.ActivitiesReader(manager, with_unmanaged_activation(snapshot)).listen(before)
        for part, error in manager.outcomes.items():
            if error:
                last_good.failed(part, error)
            else:
                last_good.succeeded(part)
        snapshot = replace(
            snapshot,
            attempts=(*snapshot.attempts, *master_attempts(apps, before.applications)),
            notices=(*self._rights_notices(snapshot), *recovery.notices(), *self._notices),
            partial=self._partial or bool(recovery.notices()),
        )
        return self._doubts.noted_in(last_good.noted_in(snapshot))

    def _since_restart(self) -> timedelta | None:
        at = self._cursor.get("restarted_at")
        return None if at is None else timedelta(seconds=self._manager.began.timestamp() - at)

    def _read_metrics(self) -> dict[str, float]:
        payload = unwrapped(self._manager.optional(f"{API}/metrics"), "clusterMetrics")
        if not (metrics := read_metrics(payload)):
            raise SourceError(ErrorKind.UNREADABLE, f"{self._manager.endpoint} gave none; check any proxy before it.")
        if all(key in payload for key in ENDED_COUNTS):
            metrics["ended_applications"] = sum(number(payload[key]) for key in ENDED_COUNTS)
        self._fresh_metrics = metrics
        return metrics

    def _shared_partitions(self, labelled: bool) -> tuple[str, ...]:
        def read() -> tuple[str, ...]:
            payload = self._manager.optional(f"{API}/get-node-labels")
            if labelled and not any(unwrapped(payload, "nodeLabelsInfo").values()):
                message = f"{self._manager.endpoint} lists none, though nodes have labels; check any proxy before it."
                raise SourceError(ErrorKind.UNREADABLE, message)
            return read_shared_partitions(payload)

        return self._last_good.read(LABELS, tuple[str, ...], read, may_be_closed=not labelled) or ()

    def _nodes(self, listed: Listing, live: Listing, recovery: Recovery, *, labelled: bool) -> dict[str, Node]:
        known = self._before.nodes
        listed = listed.with_nameless_among(known)
        nodes = read_nodes({"node": list(listed.reports.values())}, known, labelled=labelled)
        nodes |= self._last_good.records("node", listed.unreadable, known, public=True)
        nodes |= recovery.awaited_nodes(nodes)
        missing = {id_: node for id_, node in listed.missing(known).items() if id_ not in nodes}
        against = listings.against_nodes(listed, missing, live, self._fresh_metrics) if missing else ""
        return nodes | self._doubts.kept("node", missing, against)

    def _tree(self, scheduler: Payload, nodes: Mapping[str, Node], live: Listing) -> Tree:
        before = self._before
        self._last_good.records("queue", listings.drop_odd_queues(scheduler, flavour_of(scheduler)), {}, public=True)
        try:
            tree = read_tree(scheduler, _partition_totals(nodes))
        except RecursionError as error:
            message = f"{self._manager.endpoint} nests its queues too deep; check it."
            raise SourceError(ErrorKind.UNREADABLE, message) from error
        if tree.flavour != before.flavour:
            return tree
        missing = {path: queue for path, queue in before.queues.items() if path not in tree.queues}
        for path in self._doubts.kept("queue", missing, listings.against_queues(missing, tree.queues, live, before)):
            # The figures of its ancestors include its own.
            tree.queues |= {queue.path: queue for queue in before.lineage(path)}
        if missing.keys() & tree.queues.keys():
            reported = {name: value for name, value in before.settings.items() if name not in before.assumed}
            tree.settings = reported | tree.settings
        return tree

    def _applications(
        self, live: Listing, tree: Tree, nodes: Mapping[str, Node], values: Mapping[str, str], recovery: Recovery
    ) -> dict[str, Application]:
        """Live ones are listed first, so that one which ends between the two calls is seen twice and not missed."""
        manager, known = self._manager, self._before.applications
        was_live = {id_: app for id_, app in known.items() if app.live}
        ended, lists_no_ending = self._ended(live, whole(values.get(REMEMBERED)) or DEFAULT_REMEMBERED)
        listed = Listing(live.reports | ended.reports, live.unreadable | ended.unreadable) if ended else live
        listed = listed.with_nameless_among(was_live)

        reader = ApplicationReader(tree, nodes, values)
        apps = {id_: recovery.still_running(reader.read(r, known.get(id_))) for id_, r in listed.reports.items()}
        apps = runs.RunReader(manager).complete(apps, known)
        apps = containers.with_placements(manager, apps, known, self._cursor["turn"])

        missing = listed.missing(was_live)
        kept = self._last_good.records("application", listed.unreadable, was_live)
        if ended is None:
            # They have probably ended, and their outcome will be read later.
            kept |= missing
            self._partial = bool(missing)
        elif missing:
            against = listings.against_applications(live, self._fresh_metrics, nodes, tree.queues)
            if not against and lists_no_ending and self._fresh_metrics.get("ended_applications"):
                against = "its metrics count endings and it lists none"
            kept |= self._doubts.kept("application", missing, against)
        vanished = {id_: _vanished(app) for id_, app in missing.items()}
        return vanished | {id_: replace(app, placements_old=True) for id_, app in kept.items()} | apps

    def _ended(self, live: Listing, remembered: int) -> tuple[Listing | None, bool]:
        """None if they could not be read; and whether YARN claims to remember no ending at all."""
        progress = msgspec.convert(self._cursor.get("endings", {}), Progress)
        numbering = msgspec.convert(self._cursor.get("numbering", {}), Numbering, str_keys=True)
        reader = EndingsReader(self._manager, progress, numbering, self._before.applications)
        counted = self._fresh_metrics.get("ended_applications")
        listed = {*live.reports, *live.unreadable}
        ended = self._last_good.attempt(
            ENDINGS, lambda: reader.read(listed, None if counted is None else int(counted), remembered)
        )
        self._cursor |= as_stored({"endings": reader.progress, "numbering": reader.numbering})
        self._notices += [*reader.notices, *reader.numbering.notices()]
        return ended, reader.lists_none

    def _rights_notices(self, snapshot: Snapshot) -> list[str]:
        notices = []
        if hidden := sum(app.redacted for app in snapshot.applications.values()):
            notices.append(NO_RIGHTS.format(wording.counted(hidden, "application")))
        # Replies are not simultaneous, so a difference counts once it has lasted two polls.
        if self._fresh_metrics and min(_unlisted(snapshot), _unlisted(self._before)) > 0:
            notices.append(
                f"The ResourceManager counts {wording.counted(_unlisted(snapshot), 'running application')} that it "
                "does not list for this caller; add the collector's user to yarn.admin.acl."
            )
        return notices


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


def _unlisted(snapshot: Snapshot) -> float:
    return snapshot.metrics.get("running_applications", 0) - sum(app.live for app in snapshot.applications.values())
