"""What differs between two polls: settings, queues, nodes and the scheduler itself."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.schedulers import SCHEDULERS

from .models import Change

IN_SERVICE = "in service"


class Difference(NamedTuple):
    kind: str
    subject: str
    aspect: str
    before: str | None
    after: str | None
    note: str = ""


def differences(before: Snapshot, after: Snapshot) -> Iterator[Difference]:
    for aspect, old, new in (("version", before.version, after.version), ("manager", before.endpoint, after.endpoint)):
        if old and new and old != new:
            yield Difference(Change.Of.SCHEDULER, "The scheduler", aspect, old, new)
    for name, was, is_ in _unequal(before.settings, after.settings):
        # A hidden setting that comes or goes is a change in what we know, not in the cluster.
        if (name in before.assumed) == (name in after.assumed) and not (name in after.assumed and was is None):
            yield Difference(Change.Of.SETTING, name, "value", was, is_, after.assumed.get(name, ""))
    for path, was, is_ in _unequal(_queue_states(before), _queue_states(after)):
        yield Difference(Change.Of.QUEUE, path, "state", was, is_)
    passing = SCHEDULERS[after.kind].terms.passing_states
    for id_ in sorted(before.nodes.keys() | after.nodes.keys()):
        yield from _of_node(id_, before.nodes.get(id_), after.nodes.get(id_), passing)


def _unequal(before: Mapping[str, str], after: Mapping[str, str]) -> list[tuple[str, str | None, str | None]]:
    names = () if before == after else sorted(before.keys() | after.keys())
    return [(name, before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)]


def _queue_states(snapshot: Snapshot) -> dict[str, str]:
    return {path: queue.state or "listed" for path, queue in snapshot.queues.items()}


def _of_node(id_: str, old: Node | None, new: Node | None, passing: frozenset[str]) -> Iterator[Difference]:
    if not old or not new or old.scheduler_state != new.scheduler_state:
        was, is_ = (node.scheduler_state if node else None for node in (old, new))
        yield Difference(Change.Of.NODE, id_, "state", was, is_, new.health if new else "")
    if not old or not new:
        return
    if old.scheduler_state == new.scheduler_state and old.instances != new.instances:
        for queue, was, is_ in _unequal(_instance_states(old, passing), _instance_states(new, passing)):
            yield Difference(Change.Of.NODE, id_, f"state in {queue}", was, is_, new.health)
    if old.partition != new.partition and old.up and new.up:
        yield Difference(Change.Of.NODE, id_, "partition", *map(wording.partition_name, (old.partition, new.partition)))
    if old.total != new.total and old.up and new.up:
        names = [name for name, by in resources.subtract(new.total, old.total).items() if by]
        if names:
            yield Difference(Change.Of.NODE, id_, "size", *(wording.amounts(n.total, names) for n in (old, new)))


def _instance_states(node: Node, passing: frozenset[str]) -> dict[str, str]:
    return {
        queue: "".join(letter for letter in instance.state if letter not in passing) or IN_SERVICE
        for queue, instance in node.instances.items()
    }
