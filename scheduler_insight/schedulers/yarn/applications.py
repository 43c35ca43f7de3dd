"""One entry of `/apps`."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Application, Node, Request, Run, Statement

from . import names
from .payload import Payload, flag, items, moment, name_of, number, paired, resource, resource_map, text, whole
from .queues import Tree
from .requests import read_requests
from .statements import read_statement

LIVE = {
    "NEW": State.WAITING,
    "NEW_SAVING": State.WAITING,
    "SUBMITTED": State.WAITING,
    "ACCEPTED": State.WAITING,
    "RUNNING": State.RUNNING,
}
ENDED_BY_YARN = {"FAILED": State.FAILED, "KILLED": State.KILLED}
# What the application master declared, which counts once the state is FINISHED.
DECLARED = {"SUCCEEDED": State.SUCCEEDED, "ENDED": State.SUCCEEDED, **ENDED_BY_YARN}
MASTER_CONTAINER = regex.compile(r"container_(?:e\d+_)?\d+_\d+_(\d{1,9})_\d+")
NAMED_ATTEMPT = regex.compile(r"appattempt_\d+_\d+_(\d{1,9})")


def state_of(scheduler_state: str, final_state: str) -> State:
    if scheduler_state == "FINISHED":
        return DECLARED.get(final_state, State.UNKNOWN)
    return LIVE.get(scheduler_state) or ENDED_BY_YARN.get(scheduler_state, State.UNKNOWN)


def attempt_id(application_id: str, run: int) -> str:
    return f"appattempt{application_id.removeprefix('application')}_{run:06}"


class ApplicationReader:
    def __init__(self, tree: Tree, nodes: Mapping[str, Node], settings: Mapping[str, str]) -> None:
        self._tree = tree
        self._nodes = nodes
        self._smallest = {MEMORY: number(settings.get(names.MINIMUM[MEMORY]), 1024)}
        self._by_address = {node.url: node.id for node in nodes.values()}
        self._by_leaf: defaultdict[str, list[str]] = defaultdict(list)
        for queue in tree.queues.values():
            if queue.leaf:
                self._by_leaf[queue.path.rpartition(".")[2]].append(queue.path)

    def read(self, report: Payload, before: Application | None) -> Application:
        scheduler_state, final_state = text(report.get("state")), text(report.get("finalStatus"))
        state, diagnostics = state_of(scheduler_state, final_state), text(report.get("diagnostics"))
        app = Application(
            id=text(report.get("id")),
            state=state,
            name=text(report.get("name")),
            user=name_of(report.get("user")),
            queue=self._queue(
                name_of(report.get("queue")), name_of(report.get("user")) if scheduler_state in LIVE else "", before
            ),
            kind=text(report.get("applicationType")),
            scheduler_state=scheduler_state,
            final_state=final_state,
            priority=whole(report.get("priority")),
            submitted=moment(report.get("startedTime")),
            started=moment(report.get("launchTime")),
            ended=None if scheduler_state in LIVE else moment(report.get("finishedTime")),
            # Spark's master has no port of its own unless it is the driver too.
            driver_outside=report.get("applicationType") == "SPARK"
            and not whole(text(report.get("amRPCAddress")).rpartition(":")[2]) > 0,
            tracking_url=text(report.get("trackingUrl")),
            logs_url=text(report.get("amContainerLogs")),
            diagnostics=diagnostics,
            statement=read_statement(diagnostics, scheduler_state, state, capacity=self._tree.flavour == "capacity"),
            resource_seconds={
                **resource_map(report.get("resourceSecondsMap")),
                **paired(report, "memorySeconds", "vcoreSeconds"),
            },
            preempted=paired(report, "preemptedResourceMB", "preemptedResourceVCores"),
            preempted_seconds=paired(report, "preemptedMemorySeconds", "preemptedVcoreSeconds"),
            preempted_containers=whole(report.get("numAMContainerPreempted"))
            + whole(report.get("numNonAMContainerPreempted")),
            unmanaged=flag(report.get("unmanagedApplication")),
            redacted=report.get("startedTime") == 0,
        )
        app = replace(app, runs=self._latest_run(app, report))
        if app.live:
            app = self._with_demand(app, report, before)
        return replace(app, refusal=refusal) if (refusal := _standing_refusal(app, before)) else app

    def _queue(self, name: str, user: str, before: Application | None) -> str:
        """Up to 3.3 an application names its queue by the leaf alone, and leaves may share a name.

        Who is in each leaf tells them apart, so `user` is empty for an application that has left its queue.
        """
        if self._tree.flavour == "fifo":
            return "default"
        if name in self._tree.queues:
            return name
        paths = self._by_leaf.get(name) or [path for path in [f"root.{name}"] if path in self._tree.queues]
        if len(paths) > 1:
            if before and before.queue in paths:
                return before.queue
            paths = [path for path in paths if user in self._tree.queues[path].users]
        return paths[0] if len(paths) == 1 else name

    def _latest_run(self, app: Application, report: Payload) -> tuple[Run, ...]:
        """The list tells all about the latest attempt, which spares most applications a call of their own."""
        exit_text = app.statement.text if app.statement and app.statement.families == ("exit",) else ""
        if not (found := MASTER_CONTAINER.search(app.logs_url) or NAMED_ATTEMPT.search(exit_text)):
            return ()
        run, address = int(found[1]), text(report.get("amHostHttpAddress"))
        return (
            Run(
                number=run,
                id=attempt_id(app.id, run),
                node=text(report.get("masterNodeId")) or self._by_address.get(address, address),
                state=State.RUNNING if app.live else app.state,
                started=app.started if run == 1 else None,
                ended=app.ended,
                logs_url=app.logs_url,
                diagnostics="" if app.live else app.diagnostics,
                statement=None if app.live else app.statement,
            ),
        )

    def _with_demand(self, app: Application, report: Payload, before: Application | None) -> Application:
        usages = items(report.get("resourceInfo"), "resourceUsagesByPartition")

        def by_partition(key: str) -> dict[str, Resources]:
            return {text(u.get("partitionName")): found for u in usages if (found := resource(u.get(key)))}

        def in_default(memory_key: str, vcores_key: str) -> dict[str, Resources]:
            return {"": found} if (found := paired(report, memory_key, vcores_key)) else {}

        capacity = self._tree.flavour == "capacity"
        held = by_partition("used") or in_default("allocatedMB", "allocatedVCores")
        # Containers can outlive an attempt, so holding some does not show that the master has one.
        needs_master = app.scheduler_state == "ACCEPTED" and not app.unmanaged
        requests = read_requests(report, self._nodes, master=needs_master, labelled=capacity)
        masters = by_partition("amUsed")
        if app.redacted:
            requests = self._hidden_requests(by_partition("pending"), masters if needs_master else {})
        in_scheduler = app.scheduler_state in ("ACCEPTED", "RUNNING")
        if capacity:
            counted = in_scheduler and not (app.statement and app.statement.current)
        else:
            counted = app.state == State.RUNNING or bool(held and not requests)
        alone = whole(report.get("runningContainers")) == 1 and len(held) == 1 and app.runs
        return replace(
            app,
            held=held,
            reserved=by_partition("reserved") or in_default("reservedMB", "reservedVCores"),
            placements={app.runs[0].node: next(iter(held.values()))} if alone else None,
            requests=requests,
            admitted=in_scheduler,
            master=(masters or _remembered_master(before, held if alone else {})) if counted else {},
        )

    def _hidden_requests(
        self, pending: Mapping[str, Resources], masters: Mapping[str, Resources]
    ) -> tuple[Request, ...]:
        """A caller without rights still sees what is pending in sum, and the master's size."""
        return tuple(
            Request(size=masters.get(at, self._smallest), partition=at, master=at in masters, sized=at in masters)
            for at in pending
        )


def _remembered_master(before: Application | None, alone: Mapping[str, Resources]) -> Mapping[str, Resources]:
    """Only the Capacity Scheduler says how large a running master is."""
    if alone:
        return alone
    if before and before.requests and before.requests[0].master:
        return {before.requests[0].partition: before.requests[0].size}
    return before.master if before and before.master else {"": {}}


def _standing_refusal(app: Application, before: Application | None) -> Statement | None:
    """A refusal stays in the text for as long as the attempt lives, and leaves it when the attempt fails."""
    refused = app.statement if app.live and app.statement and app.statement.text.startswith("Invalid ") else None
    if not app.live:
        return before.refusal if before else None
    if not refused or not before or before.diagnostics != app.diagnostics:
        return refused
    return before.refusal if app.holding.get(MEMORY, 0) <= before.holding.get(MEMORY, 0) else None
