"""A what-if as typed by a person or sent by a script, checked field by field."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from msgspec.structs import replace

from scheduler_insight.clusters.queries import last_snapshot
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex, resources
from scheduler_insight.domain.board import Board, Changes
from scheduler_insight.domain.judge import Judge
from scheduler_insight.domain.limits import BadSetting, Policy, Setting
from scheduler_insight.domain.resources import MEMORY, VCORES, Resources
from scheduler_insight.domain.seat_policy import SeatPolicy
from scheduler_insight.domain.snapshot import Request, Snapshot
from scheduler_insight.explain.whatif import Affected, Answer, Question, what_if
from scheduler_insight.jobs.masking import Own, masked, sees

from .catalogues import catalogue_for

MOST_CONTAINERS = 10_000
MOST_MEMORY_MB = 2**30
MOST_CORES = 100_000
MOST_SETTINGS = 100
MOST_DRAINED = 5_000
MOST_SEARCHED = 300
SIZE = regex.compile(r"(?i)(\d{1,10}(?:\.\d{1,6})?) *(?:([mgt])i?b?)?")
# The queue, the request, and what is wrong with each field.
Checked = tuple[str, Request | None, dict[str, list[str]]]


@dataclass(frozen=True)
class Asked:
    queue: str = ""
    user: str = ""
    # Of one container. Empty when no request is asked about.
    size: Resources = field(default_factory=dict)
    containers: int = 1
    partition: str = ""
    master: bool = False
    # As for the scheduler's own submit command.
    options: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    drain: tuple[str, ...] = ()

    @property
    def has_request(self) -> bool:
        """Any part of one counts, so that what is missing is asked for and nothing typed is passed over."""
        return self != Asked(settings=self.settings, drain=self.drain)


def megabytes(typed: str) -> float:
    """From 4096, 4 GB or 4g."""
    found = SIZE.fullmatch(typed.strip())
    size = float(found[1]) * 1024 ** "mgt".index((found[2] or "m").lower()) if found else 0
    if not 1 <= size <= MOST_MEMORY_MB:
        raise ValidationError("Give a size such as 4 GB, or megabytes such as 4096, with a point for decimals.")
    return round(size)


def settings_to_try(state: ClusterState, containing: str = "") -> list[Setting]:
    """Those with all of these words in their names. Raises `ValidationError`."""
    snapshot, policy = _scene(state)
    words = set(containing[:MOST_SEARCHED].lower().split())
    return [s for s in policy.settings_to_try(Board(snapshot)) if all(word in s.name.lower() for word in words)]


def _scene(state: ClusterState) -> tuple[Snapshot, Policy]:
    if not (snapshot := last_snapshot(state)):
        raise ValidationError("This cluster has not been read yet; try again after its first poll.")
    if isinstance(policy := state.cluster.scheduler.policy(snapshot), Judge):
        raise ValidationError(
            f"{state.cluster.scheduler.title} does not know what applications want, so it has no what-if."
        )
    return snapshot, policy


def answer(state: ClusterState, asked: Asked, own: Own = None) -> Answer:
    """Raises `ValidationError`, with a message for each field that is wrong."""
    snapshot, policy = _scene(state)
    if not (asked.has_request or asked.settings or asked.drain):
        raise ValidationError("Describe a request, or name a setting to change or a node to drain.")
    queue, request, errors = (
        _seated_request(snapshot, policy, asked) if isinstance(policy, SeatPolicy) else _containers(snapshot, asked)
    )
    drained = {
        name: [n.id for n in snapshot.nodes.values() if name in (n.id, n.host)] for name in asked.drain[:MOST_DRAINED]
    }
    if len(asked.drain) > MOST_DRAINED:
        errors["drain"] = [f"At most {MOST_DRAINED} nodes can be drained at once."]
    elif unknown := [name for name, ids in drained.items() if not ids]:
        errors["drain"] = [f"There is no node called {name}." for name in unknown[:5]]
    if len(asked.settings) > MOST_SETTINGS:
        errors["settings"] = [f"At most {MOST_SETTINGS} settings can be changed at once."]
    elif asked.settings and (refusals := policy.refusals(Board(snapshot), asked.settings)):
        errors["settings"] = refusals[:MOST_SETTINGS]
    if asked.user and not sees(own, asked.user):
        errors["user"] = ["Your account may ask only about its own users, or leave this empty for a new one."]
    if errors:
        raise ValidationError(errors)

    changes = Changes(settings=asked.settings, drain=tuple(id_ for ids in drained.values() for id_ in ids))
    question = Question(changes, queue, asked.user or "a new user", request)
    return _masked(what_if(snapshot, policy, catalogue_for(state.cluster), question), own)


def _masked(found: Answer, own: Own) -> Answer:
    def nameless(apps: list[Affected]) -> list[Affected]:
        return [app if sees(own, app.user) else Affected("", "", "", app.queue, "") for app in apps]

    request = found.request and replace(found.request, verdict=masked(own, found.request.verdict))
    return replace(found, request=request, start=nameless(found.start), impossible=nameless(found.impossible))


def _seated_request(snapshot: Snapshot, policy: SeatPolicy, asked: Asked) -> Checked:
    if not asked.has_request:
        return "", None, {}
    foreign = {
        "vcores": asked.size.get(VCORES, 1) != 1,
        "containers": asked.containers != 1,
        "partition": asked.partition,
        "master": asked.master,
    }
    errors = {name: ["This scheduler has no such thing; use options."] for name, given in foreign.items() if given}
    if asked.queue and asked.queue not in snapshot.queues:
        errors["queue"] = [f"There is no queue called {asked.queue}; leave it empty for any."]
    try:
        return asked.queue, policy.request_from(asked.queue, asked.size, asked.options), errors
    except BadSetting as error:
        return "", None, errors | {"options": [str(error)]}


def _containers(snapshot: Snapshot, asked: Asked) -> Checked:
    errors = {"options": ["This scheduler takes none; use the other fields."]} if asked.options else {}
    if not asked.has_request:
        return "", None, errors
    leaves = [queue.path for queue in snapshot.queues.values() if queue.leaf]
    named = [path for path in leaves if asked.queue in (path, path.rpartition(".")[2])]
    if len(named) != 1:
        problem = "Several queues have that name" if named else "Name a leaf queue"
        if asked.queue and not any(asked.queue in (path, path.rpartition(".")[2]) for path in snapshot.queues):
            problem = f"There is no queue called {asked.queue}"
        errors["queue"] = [f"{problem}; use a full path such as {(named or leaves or ['root.default'])[0]}."]
    if not asked.size.get(MEMORY):
        errors["memory_mb"] = ["Say how much memory one container needs."]
    partitions = {node.partition for node in snapshot.nodes.values()} | {
        p for q in snapshot.queues.values() for p in q.shares
    }
    if asked.partition not in partitions | {""}:
        errors["partition"] = [f"There is no partition called {asked.partition}."]
    if asked.master and asked.containers != 1:
        errors["containers"] = ["A new application starts with one container, its master."]
    request = Request(
        size=resources.positive(asked.size), count=asked.containers, partition=asked.partition, master=asked.master
    )
    return named[0] if named else "", request, errors
