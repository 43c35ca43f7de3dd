"""Hosts as nodes, and cluster queues as queues."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.facts import QUEUES
from scheduler_insight.domain.resources import SLOTS, Resources
from scheduler_insight.domain.snapshot import Application, Instance, Node, Offer, Queue, Share

from .limits.cell import QUEUE_LIMITS, Cell
from .limits.instances import Scope
from .limits.pools import Pools
from .limits.states import ADJUSTED, MEANINGS
from .limits.wants import JobRequest
from .reading.amounts import number
from .reading.configuration import pairs
from .reading.listing import ListedJob, Listing
from .reading.reports import Host

IN_SERVICE = "RUNNING"
# Load comes and goes by the minute, and does not make a host or a queue count as down.
PASSING = frozenset("aAS")


def bare_nodes(listing: Listing, hosts: Mapping[str, Host]) -> dict[str, Node]:
    """With their instances and offers, which is all that the limits are worked out from."""
    offers: dict[str, dict[str, Offer]] = {name: dict(host.offers) for name, host in hosts.items()}
    instances: dict[str, dict[str, Instance]] = {name: {} for name in hosts}
    for listed in listing.instances:
        every = listed.instance.offers.items()
        offers.setdefault(listed.host, {}).update((name, offer) for name, offer in every if offer.origin[:1] != "q")
        own = {name: o for name, o in every if o.origin[:1] == "q" and not (name in QUEUE_LIMITS and o.origin == "qf")}
        instances.setdefault(listed.host, {})[listed.queue] = replace(listed.instance, offers=own)
    return {
        name: Node(
            id=name, host=name, up=name not in hosts or hosts[name].answers, offers=offers[name], instances=found
        )
        for name, found in instances.items()
    }


def finished_nodes(
    nodes: Mapping[str, Node], pools: Pools, apps: Iterable[Application], jobs: Iterable[ListedJob], now: datetime
) -> dict[str, Node]:
    held: dict[str, list[Resources]] = {name: [] for name in nodes}
    for app in apps:
        for host, amount in (app.placements or {}).items():
            held[host].append(amount)
    adjustments = _adjustments(pools.cell, jobs, now)
    return {
        name: replace(
            _with_state(node),
            total=_size(pools, [f"{queue}@{name}" for queue in node.instances]),
            used=resources.total(held[name]),
            containers=len(held[name]),
            offers={**node.offers, **_adjusted(pools.cell, node, adjustments.get(name, 0))},
        )
        for name, node in nodes.items()
    }


def queues_of(
    nodes: Mapping[str, Node], pools: Pools, jobs: Iterable[ListedJob], apps: Iterable[Application]
) -> dict[str, Queue]:
    used: dict[str, dict[str, Resources]] = {}
    wants: dict[tuple[tuple[str, str], ...], JobRequest] = {}
    for job in (job for job in jobs if job.slots):
        if (want := wants.get(asked := tuple((job.defaults | job.requests).items()))) is None:
            want = wants[asked] = JobRequest("", {f"-l {name}": value for name, value in asked})
        for index, (instance, slots) in enumerate(job.slots.items()):
            users = used.setdefault(instance.partition("@")[0], {})
            users[job.user] = resources.add(users.get(job.user, {}), want.size(pools.cell, slots, leads=not index))
    pending: dict[str, list[Resources]] = {}
    for app in apps:
        for queue in str(app.facts.get(QUEUES, app.queue)).split() if app.requests else ():
            pending.setdefault(queue, []).append(app.asking)
    queues = {}
    for name in sorted({queue for node in nodes.values() for queue in node.instances}):
        hosts = [node for node in nodes.values() if name in node.instances]
        states = [set(node.instances[name].state) - PASSING for node in hosts]
        serving = [node for node, state in zip(hosts, states, strict=True) if not state]
        share = Share(
            maximum=resources.total(_size(pools, [f"{name}@{node.id}"]) for node in serving),
            used=resources.total(used.get(name, {}).values()),
            pending=resources.total(pending.get(name, ())),
        )
        queues[name] = Queue(
            path=name,
            state=IN_SERVICE if serving else _in_words(states[0]).upper(),
            shares={"": share},
            users={user: {"": Share(used=amount)} for user, amount in used.get(name, {}).items()},
        )
    return queues


def cluster_wide(cell: Cell) -> Resources:
    """The consumables of the global host, such as licences."""
    capacities = cell.itemised("host.global", "complex_values")
    amounts = {
        ours: cell.complex(own).amount(capacities[own]) for own, ours in cell.shown_as.items() if own in capacities
    }
    # One that is set to INFINITY cannot be shared out.
    return {name: amount for name, amount in amounts.items() if math.isfinite(amount)}


def _in_words(letters: Iterable[str]) -> str:
    return next(meaning for letter, meaning in MEANINGS.items() if letter in letters)


def _with_state(node: Node) -> Node:
    troubled = {queue: instance for queue, instance in node.instances.items() if instance.state}
    lasting = [set(instance.state) - PASSING for instance in node.instances.values()]
    if not node.instances:
        return replace(node, up=False, scheduler_state="WITHOUT A QUEUE" if node.up else MEANINGS["u"].upper())
    health = "\n".join(
        f"{queue} is {_in_words(instance.state)} ({instance.state})."
        + "".join(f" {reason}" for reason in instance.reasons if "E" in instance.state and "alarm" not in reason)
        for queue, instance in troubled.items()
    )
    up = not all(lasting)
    states = wording.listing(sorted({_in_words(state) for state in lasting if state}))
    return replace(node, up=up, scheduler_state=IN_SERVICE if up else states.upper(), health=health)


def _size(pools: Pools, instances: list[str]) -> Resources:
    """Of one host, as far as these instances can use it. What the whole cluster shares belongs to no host."""
    size = {}
    for own, ours in pools.cell.shown_as.items() if instances else ():
        caps = [{pool.scope: pool.cap for pool in pools.capacities(instance, own)} for instance in instances]
        # An instance without a capacity at any level has none to give, unless it is a limit that every queue has.
        in_queues = sum(found.get(Scope.INSTANCE, math.inf) for found in caps if found or own in QUEUE_LIMITS)
        if any(caps) and math.isfinite(amount := min(in_queues, caps[0].get(Scope.NODE, math.inf))):
            size[ours] = amount
    return {SLOTS: 0} | size if instances else {}


def _adjustments(cell: Cell, jobs: Iterable[ListedJob], now: datetime) -> dict[str, float]:
    """By host: the slots of jobs just started, each fading to nothing over the decay time."""
    decay, fresh = number(cell.settings.get("scheduler.load_adjustment_decay_time", "")), dict[str, float]()
    for job in jobs:
        if decay and job.started and (weight := 1 - (now - job.started).total_seconds() / decay) > 0:
            for instance, slots in job.slots.items():
                host = instance.partition("@")[2]
                fresh[host] = fresh.get(host, 0) + slots * min(weight, 1)
    return fresh


def _adjusted(cell: Cell, node: Node, slots: float) -> dict[str, Offer]:
    def value(name: str) -> float:
        return number(node.offers[name].value) or 0 if name in node.offers else 0

    return {
        ADJUSTED + name: Offer("hl", f"{value(name) + slots * (number(each) or 0) / cores:.2f}")
        for name, each in pairs(cell.settings.get("scheduler.job_load_adjustments", "")).items()
        if slots and name in node.offers and cell.complex(name).relation in (">=", ">")
        for cores in [value("num_proc") or 1 if name.startswith("np_") else 1]
    }
