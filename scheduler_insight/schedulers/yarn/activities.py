"""The Capacity Scheduler's activities, as allocation attempts. Nothing is recorded until a call arms it."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from scheduler_insight.domain.cluster import arrival
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Application, Attempt, Level, Snapshot
from scheduler_insight.sources.base import ErrorKind

from . import names
from .manager import API, Manager
from .payload import Payload, items, moment, number, text, unwrapped
from .turns import in_turn

APPLICATIONS_PER_POLL = 8
NODES_PER_POLL = 3
# One more call finds out which form of the application view this version has.
BUDGET = 2 * APPLICATIONS_PER_POLL + 2 * NODES_PER_POLL + 1
RECORDS_PER_APPLICATION = 50
# 3.4 keeps every node view in memory until it restarts, so they are rationed.
NODE_VIEWS_PER_DAY = 48
QUEUE_VIEW_INTERVAL = timedelta(minutes=30)
NODE_VIEW_SLACK = timedelta(seconds=2)
HEARD_FOR = timedelta(minutes=5)

VIEW = f"{API}/scheduler/app-activities"
NODE_VIEW = f"{API}/scheduler/activities"
PART = "the scheduler's activities"
QUEUE_TEXTS = ("Queue hits max-capacity limit", "Hit queue max-capacity limit")
RULED_OUT = {
    "unsatisfied PC expression": "",
    "Node is blacklisted": "a blacklist",
    "Skip black listed node": "a blacklist",
}


class ActivitiesReader:
    def __init__(self, manager: Manager, snapshot: Snapshot) -> None:
        self._manager = manager
        self._snapshot = snapshot
        self._cursor: dict[str, Any] = dict(snapshot.cursor)
        heartbeat_s = number(snapshot.settings.get(names.HEARTBEAT), 1000) / 1000
        self._listen_s = min(max(3 * heartbeat_s, 1), 3)

    def listen(self, before: Snapshot | None) -> Snapshot:
        apps = self._snapshot.applications
        line = sorted((app for app in apps.values() if app.requests and app.admitted), key=arrival)
        chosen = in_turn(line, self._cursor["turn"], APPLICATIONS_PER_POLL)
        armed = {app.id: reply for app in chosen if (reply := self._arm(app)) is not None}
        attempts: list[Attempt] = []
        if armed:
            nodes = self._nodes_to_view([apps[id_] for id_ in armed])
            for node in nodes:
                self._node_view(node)
            self._manager.source.wait(self._listen_s)
            for id_, reply in armed.items():
                attempts += self._read(apps[id_], reply)
            armed_at = min(filter(None, (moment(reply.get("timestamp")) for reply in armed.values())), default=None)
            for node in nodes:
                attempts += self._read_node(node, armed_at, set(armed))
        own: dict[str, list[Attempt]] = {}
        for attempt in attempts:
            own.setdefault(attempt.application, []).append(attempt)
        heard = {app.id: self._with_heard(app, own.get(app.id, []), before) for app in line}
        return replace(self._snapshot, applications={**apps, **heard}, attempts=tuple(attempts), cursor=self._cursor)

    def _arm(self, app: Application) -> Payload | None:
        seconds = math.ceil(self._listen_s)
        if not self._cursor.get("query_form"):
            reply = self._manager.detail(PART, f"{VIEW}/{app.id}?actions=refresh&maxTime={seconds}")
            if reply != ErrorKind.NOT_FOUND:
                return None if isinstance(reply, ErrorKind) else unwrapped(reply, "appActivities")
        reply = self._manager.detail(PART, f"{VIEW}?appId={app.id}&maxTime={seconds}")
        # A passing 404 on both forms must not settle on the wrong one.
        self._cursor["query_form"] = reply != ErrorKind.NOT_FOUND
        return None if isinstance(reply, ErrorKind) else reply

    def _read(self, app: Application, arming: Payload) -> Iterator[Attempt]:
        if self._cursor.get("query_form"):
            # From 2.9 to 3.2 the times are ambiguous, so a record is new if the arming call did not return it.
            old = items(arming, "allocations")
            records = items(self._manager.detail(PART, f"{VIEW}?appId={app.id}&maxTime=0"), "allocations")
            dated = [(self._snapshot.at, record) for record in records if record not in old]
        else:
            reply = self._manager.detail(PART, f"{VIEW}/{app.id}?actions=get&limit={RECORDS_PER_APPLICATION}")
            armed_at = moment(arming.get("timestamp"))
            dated = [
                (at, record)
                for record in items(unwrapped(reply, "appActivities"), "allocations")
                if (at := moment(record.get("timestamp"))) and armed_at and at >= armed_at
            ]
        for at, record in dated[:RECORDS_PER_APPLICATION]:
            yield from read_allocation(
                record, Attempt(at=at, level="application", outcome="", application=app.id, queue=app.queue)
            )

    def _nodes_to_view(self, armed: list[Application]) -> list[str]:
        """Only the node view shows what happens at queue level. A queue's turn comes when it starts to wait."""
        now = self._snapshot.at.timestamp()
        views = [at for at in self._cursor.get("node_views", []) if now - at < 86400]
        recent = {
            queue: at
            for queue, at in self._cursor.get("queue_views", {}).items()
            if 0 <= now - at < QUEUE_VIEW_INTERVAL.total_seconds()
        }
        due = [app for app in armed if app.queue not in recent]
        partitions = {app.requests[0].partition for app in due}
        serving = [node for node in self._snapshot.nodes.values() if node.up and node.partition in partitions]
        serving.sort(key=lambda node: (node.used.get(MEMORY, 0) - node.total.get(MEMORY, 0), node.id))
        nodes = [node.id for node in serving[: max(min(NODES_PER_POLL, NODE_VIEWS_PER_DAY - len(views)), 0)]]
        self._cursor["node_views"] = views + [now] * len(nodes)
        self._cursor["queue_views"] = recent | {app.queue: now for app in due}
        return nodes

    def _node_view(self, node: str) -> Payload:
        reply = self._manager.detail(PART, f"{NODE_VIEW}?nodeId={quote(node, safe=':')}")
        return unwrapped(reply, "activities")

    def _read_node(self, node: str, armed_at: datetime | None, armed: set[str]) -> Iterator[Attempt]:
        view = self._node_view(node)
        at = moment(view.get("timestamp")) or self._snapshot.at
        if armed_at is None or at >= armed_at - NODE_VIEW_SLACK:
            for allocation in items(view, "allocations"):
                for root in items(allocation, "root"):
                    found = self._walk(root, Attempt(at=at, level="queue", outcome="", node=node))
                    # What an armed application met is in its own view already.
                    yield from (attempt for attempt in found if attempt.application not in armed)

    def _walk(self, entry: Payload, above: Attempt) -> Iterator[Attempt]:
        """The tree runs queue, application, request, node, and no entry says which it is."""
        name, here = text(entry.get("name")), above
        if above.application:
            here = replace(above, level="node" if above.level == "request" else "request")
        elif name.startswith("application_"):
            here = replace(above, level="application", application=name)
        else:
            here = replace(above, queue=name if name in self._snapshot.queues else f"{above.queue}.{name}")
        children = items(entry, "children")
        if entry.get("diagnostic") or not children:
            yield _outcome(entry, here)
        for child in children:
            yield from self._walk(child, here)

    def _with_heard(self, app: Application, heard: list[Attempt], before: Snapshot | None) -> Application:
        last = before.applications.get(app.id) if before else None
        if not heard and last and last.heard and (last.held, last.asking) == (app.held, app.asking):
            heard = [attempt for attempt in last.heard if abs(self._snapshot.at - attempt.at) < HEARD_FOR]
        if not heard:
            return app
        placed = [attempt.at for attempt in heard if attempt.outcome == "allocated" and attempt.at >= self._snapshot.at]
        if placed and app.requests[0].master:
            # Its master was placed after the listing, so later refusals are of containers that the listing lacks.
            heard = [attempt for attempt in heard if attempt.at <= min(placed)]
        newest = {(a.reason, a.outcome, a.node): a for a in sorted(heard, key=lambda attempt: attempt.at)}
        first = app.requests[0]
        for attempt in newest.values():
            for words, constraint in RULED_OUT.items():
                if words in attempt.text and attempt.node not in first.barred:
                    first = replace(
                        first, barred=(*first.barred, attempt.node), constraint=first.constraint or constraint
                    )
        reserved = {a.node for a in newest.values() if a.outcome in ("reserved", "re-reserved") and app.reserved}
        return replace(
            app,
            heard=tuple(newest.values()),
            requests=(first, *app.requests[1:]),
            reserved_nodes=tuple(sorted(reserved)),
        )


def read_allocation(record: Payload, attempt: Attempt) -> Iterator[Attempt]:
    """One record of the application view, whose reasons sit at any of three depths."""
    attempt = replace(attempt, node=text(record.get("nodeId")))
    requests, flat = items(record, "children"), items(record, "allocationAttempt")
    if record.get("diagnostic") or not (requests or flat):
        at_queue = text(record.get("diagnostic")).startswith(QUEUE_TEXTS)
        yield _outcome(record, replace(attempt, level="queue") if at_queue else attempt)
    for entry in flat:
        yield _outcome(entry, replace(attempt, level="node"))
    for request in requests:
        nodes = items(request, "children")
        depths: list[tuple[Level, Payload]] = [("node", node) for node in nodes]
        if request.get("diagnostic") or not nodes:
            depths.append(("request", request))
        for level, entry in depths:
            yield _outcome(entry, replace(attempt, level=level, node=text(entry.get("nodeId")) or attempt.node))


def _outcome(entry: Payload, attempt: Attempt) -> Attempt:
    outcome = text(entry.get("allocationState")).lower().replace("_", "-")
    return replace(attempt, outcome=outcome, text=text(entry.get("diagnostic")))
