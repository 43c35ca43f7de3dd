"""Tells the sound records of a listing from the odd ones, and what the other replies say against a listing."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Node, Queue, Snapshot
from scheduler_insight.domain.soundness import LONGEST_KEY

from .applications import ENDED_BY_YARN, LIVE
from .payload import Payload, items, mapping, name_of, text

T = TypeVar("T")

STATES = {*LIVE, *ENDED_BY_YARN, "FINISHED"}
NO_ID = ""


class Listing(NamedTuple):
    reports: dict[str, Payload]
    # By id: what is wrong with the record.
    unreadable: dict[str, str]

    def missing(self, known: Mapping[str, T]) -> dict[str, T]:
        return {id_: entry for id_, entry in known.items() if id_ not in self.reports and id_ not in self.unreadable}

    def with_nameless_among(self, known: Mapping[str, object]) -> "Listing":
        """If one record has no usable id and one known entry is missing, that is taken to be the same one."""
        if NO_ID not in self.unreadable or len(missing := self.missing(known)) != 1:
            return self
        others = {id_: why for id_, why in self.unreadable.items() if id_ != NO_ID}
        return Listing(self.reports, dict.fromkeys(missing, self.unreadable[NO_ID]) | others)


def listing_of(reports: Iterable[Payload], state_is_sound: Callable[[str], object] = lambda state: True) -> Listing:
    listing = Listing({}, {})
    for report in reports:
        if not (id_ := text(report.get("id"))):
            listing.unreadable[NO_ID] = "it has no id"
        elif len(id_) > LONGEST_KEY:
            listing.unreadable[NO_ID] = f"its id has more than {LONGEST_KEY} characters"
        elif not state_is_sound(text(report.get("state"))):
            listing.unreadable[id_] = "its state is none that YARN has"
        else:
            listing.reports[id_] = report
    return listing


def node_listing(payload: Payload) -> Listing:
    return listing_of(items(payload, "node"), str.isupper)


def live_listing(payload: Payload) -> Listing:
    return listing_of(items(payload, "app"), STATES.__contains__)


def drop_odd_queues(scheduler: Payload, flavour: str) -> dict[str, str]:
    """Takes those out of the reply that have no place in the tree. Gives what was wrong, by the parent of each."""
    odd = {}
    root = mapping(scheduler.get("rootQueue")) if flavour == "fair" else scheduler
    parents: list[Any] = [root]
    while parents:
        parent = parents.pop()
        name, wrapper = text(parent.get("queueName")) or "root", parent.get("childQueues") or parent.get("queues")
        # The Fair Scheduler names a queue by its whole path, and up to 2.7 lists children without a wrapper.
        prefix = f"{name}." if flavour == "fair" else ""
        holder, key = (wrapper, "queue") if "queue" in mapping(wrapper) else (parent, "childQueues")
        children = items(holder, key)
        sound = [child for child in children if _extends(text(child.get("queueName")), prefix)]
        if len(sound) < len(children):
            holder[key], odd[f"below {name}"] = sound, "its name is not that of a queue there"
        parents += sound
    return odd


def _extends(name: str, prefix: str) -> bool:
    return name.startswith(prefix) and name != prefix


def against_applications(
    live: Listing, metrics: Mapping[str, float], nodes: Mapping[str, Node], queues: Mapping[str, Queue]
) -> str:
    """What shows that there are more live applications than are listed. `metrics` is empty unless it is fresh."""
    counted = metrics.get("running_applications", 0) + metrics.get("pending_applications", 0)
    if counted > len(live.reports) + len(live.unreadable):
        return f"its metrics count {wording.counted(counted, 'live application')}"
    named = {name_of(report.get("user")) for report in live.reports.values()}
    if any(user not in named for queue in queues.values() if queue.leaf for user in _holders(queue)):
        return "its queues count resources of users who have none"
    if not live.reports and any(node.containers for node in nodes.values() if node.up):
        return "its nodes still run containers"
    return ""


def _holders(queue: Queue) -> list[str]:
    return [user for user, shares in queue.users.items() if any(s.used or s.pending for s in shares.values())]


def against_nodes(listed: Listing, missing: Mapping[str, Node], live: Listing, metrics: Mapping[str, float]) -> str:
    """What shows that there are more nodes than are listed."""
    up = sum(report.get("state") == "RUNNING" for report in listed.reports.values()) + len(listed.unreadable)
    if (active := metrics.get("active_nodes", 0)) > up:
        return f"its metrics count {wording.counted(active, 'active node')}"
    masters = (text(r.get("masterNodeId")) for r in live.reports.values() if r.get("state") == "RUNNING")
    return "applications still run there" if any(id_ in missing for id_ in masters) else ""


def against_queues(missing: Mapping[str, Queue], listed: Mapping[str, Queue], live: Listing, before: Snapshot) -> str:
    """What shows that queues which have left the tree are still there. YARN removes none that has applications."""
    for id_, report in live.reports.items() if missing else ():
        app, name = before.applications.get(id_), name_of(report.get("queue"))
        # Up to 3.3 an application names its queue by the leaf alone.
        if name in missing or (app and app.queue in missing and app.queue.endswith(f".{name}")):
            return "applications are still in them"
    return "a scheduler always has one below the root" if missing and len(listed) == 1 else ""
