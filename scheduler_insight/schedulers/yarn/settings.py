"""Settings from `/conf` and `/scheduler-conf`, and those that have to be inferred."""

import math
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import MEMORY, VCORES
from scheduler_insight.domain.snapshot import Queue, Snapshot
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, SourceError

from . import names
from .manager import API, Manager
from .payload import Payload, items, number, text, unwrapped

CONF = "/conf?format=json"
SCHEDULER_CONF = f"{API}/scheduler-conf"
DAEMON_PART, SCHEDULER_PART = "the ResourceManager's settings", "the scheduler's settings"
REFRESH = timedelta(minutes=10)
# /conf can hold secrets, so nothing else is ever kept.
ALLOWED = regex.compile(
    r"yarn\.scheduler\.(?:(?:minimum|maximum|increment)-allocation-(?:mb|vcores)|(?:capacity|fair)\.[\pL\pN_.-]+)"
    r"|yarn\.log\.server\.(?:web-service\.)?url|yarn\.web-proxy\.address|mapreduce\.jobhistory\.webapp\.address"
    r"|yarn\.(?:acl\.enable|node-labels\.(?:enabled|configuration-type))"
    r"|yarn\.(?:am|nm)\.liveness-monitor\.expiry-interval-ms"
    r"|yarn\.nodemanager\.(?:pmem-check-enabled|vmem-check-enabled|vmem-pmem-ratio)"
    r"|yarn\.resourcemanager\.(?:am\.max-attempts|max-completed-applications|recovery\.enabled"
    r"|nodes\.exclude-path|scheduler\.monitor\.enable|nodemanagers\.heartbeat-interval-ms)"
)
SECRET = regex.compile(r"(?i)password|secret|token|credential")
DEFAULT_AM_SHARE = "0.5"
DEFAULT = "assumed, as Hadoop's default"


def allowed(name: str) -> bool:
    return bool(ALLOWED.fullmatch(name)) and not SECRET.search(name)


def properties(payload: Payload | None) -> dict[str, str]:
    payload = unwrapped(payload, "configuration")
    pairs = [(entry.get("key"), entry.get("value")) for entry in items(payload, "properties")]
    pairs += [(entry.get("name"), entry.get("value")) for entry in items(payload, "property")]
    return {text(name): text(value) for name, value in pairs if allowed(text(name))}


class Configuration(NamedTuple):
    daemon: Mapping[str, str]
    # Empty unless the scheduler keeps its settings in a store that can be changed through the API.
    scheduler: Mapping[str, str]


def read_configuration(manager: Manager, last_good: LastGood, *, restarted: bool) -> Configuration:
    """The daemon's own file changes only with a restart, and is large."""

    def read(part: str, path: str, every: timedelta) -> Mapping[str, str]:
        def call() -> dict[str, str]:
            try:
                found = properties(manager.optional(path))
            except SourceError as error:
                # A new process may keep the scheduler's settings in a file again, and the old ones would then mislead.
                if restarted and path == SCHEDULER_CONF and error.trouble == ErrorKind.NOT_FOUND:
                    last_good.forget(part)
                raise
            if not found:
                raise SourceError(
                    ErrorKind.NOT_FOUND, f"{manager.endpoint} gave no scheduler setting; check any proxy."
                )
            return found

        return last_good.read(part, dict[str, str], call, every=every, may_be_closed=True) or {}

    seldom = timedelta() if restarted else REFRESH
    return Configuration(
        scheduler=read(SCHEDULER_PART, SCHEDULER_CONF, timedelta() if last_good.was_read(SCHEDULER_PART) else seldom),
        daemon=read(DAEMON_PART, CONF, seldom),
    )


def with_hidden_settings(snapshot: Snapshot, before: Snapshot | None, configuration: Configuration) -> Snapshot:
    """Adds what the limits need and no reply shows, each with how it was arrived at."""
    hidden = {} if names.MINIMUM[MEMORY] in snapshot.settings else {names.MINIMUM[MEMORY]: ("1024", DEFAULT)}
    if snapshot.flavour == "capacity" and names.CALCULATOR not in snapshot.settings:
        hidden[names.CALCULATOR] = (names.MEMORY_ONLY, "") if configuration.scheduler else _calculator(snapshot, before)
    if snapshot.flavour == "fair":
        waiting = {
            app.queue for app in snapshot.applications.values() if app.admitted and app.requests and not app.master
        }
        for queue in snapshot.queues.values():
            if queue.leaf and (found := _am_share(snapshot, before, queue, tested=queue.path in waiting)):
                hidden[f"{queue.path}.maxAMShare"] = found
    return replace(
        snapshot,
        settings={**snapshot.settings, **{name: value for name, (value, _) in hidden.items()}},
        assumed={**snapshot.assumed, **{name: how for name, (_, how) in hidden.items() if how}},
    )


def _calculator(snapshot: Snapshot, before: Snapshot | None) -> tuple[str, str]:
    # The memory-only calculator leaves one vcore in every limit that it rounds.
    for queue in snapshot.queues.values():
        for partition, share in queue.shares.items() if queue.leaf else ():
            vcores = (share.master_cap or {}).get(VCORES, 0)
            percent = number(snapshot.settings.get(names.capacity_key(queue.path, names.AM_PERCENT, partition)))
            if vcores > 1:
                return names.DOMINANT, "inferred from the vcores in the queues' AM limits"
            if vcores == 1 and percent * share.guaranteed.get(VCORES, 0) > 1.001:
                return names.MEMORY_ONLY, "inferred from the vcores in the queues' AM limits"
    if any(node.used.get(VCORES, 0) > node.total.get(VCORES, 0) for node in snapshot.nodes.values() if node.up):
        return names.MEMORY_ONLY, "inferred from nodes with more vcores in use than they have"
    return _carried(before, names.CALCULATOR) or (names.MEMORY_ONLY, DEFAULT)


def _am_share(snapshot: Snapshot, before: Snapshot | None, queue: Queue, *, tested: bool) -> tuple[str, str] | None:
    """The reported AM limit is the share times the fair share, as of the last time that a master was tested."""
    name, share = f"{queue.path}.maxAMShare", queue.shares[""]
    stated = snapshot.settings.get(name) or snapshot.settings.get("queueMaxAMShareDefault")
    cap = (share.master_cap or {}).get(MEMORY, 0)
    fair = share.fair.get(MEMORY, 0)
    ceiling = min(above.shares[""].maximum.get(MEMORY, 0) for above in snapshot.lineage(queue.path))
    how = "inferred from the queue's AM limit and fair share"
    if stated and not (tested and cap and fair and abs(number(stated) * fair - cap) > 1):
        return stated, ""
    for base in (fair,) if tested else (fair, ceiling):
        if cap and base and 0 <= cap - math.floor((ratio := round(cap / base, 3 if tested else 2)) * base) <= 1:
            return (not tested and _carried(before, name)) or (names.plain(min(ratio, 1)), how)
    if share.master_cap == {} and share.masters:
        return "-1", "inferred from masters that run without a limit"
    return _carried(before, name) or (DEFAULT_AM_SHARE, DEFAULT)


def _carried(before: Snapshot | None, name: str) -> tuple[str, str] | None:
    if before and before.assumed.get(name, DEFAULT) != DEFAULT:
        return before.settings[name], before.assumed[name]
    return None
