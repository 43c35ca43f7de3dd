"""Settings from `/conf` and `/scheduler-conf`, and those that have to be inferred."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import MEMORY, VCORES
from scheduler_insight.domain.snapshot import Queue, Snapshot

from . import names
from .manager import API, Manager
from .payload import Payload, items, number, text, unwrapped

CONF = "/conf?format=json"
SCHEDULER_CONF = f"{API}/scheduler-conf"
REFRESH_S = 600
# /conf can hold secrets, so nothing else is ever kept.
ALLOWED = regex.compile(
    r"yarn\.scheduler\.(?:(?:minimum|maximum|increment)-allocation-(?:mb|vcores)|(?:capacity|fair)\.[\pL\pN_.-]+)"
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


def read_configuration(manager: Manager, cursor: Mapping[str, object]) -> dict[str, object]:
    """New entries for the cursor. The daemon's own file changes only with a restart, and is large."""
    now = manager.source.now().timestamp()
    due = not 0 <= now - number(cursor.get("conf_at")) < REFRESH_S
    found: dict[str, object] = {}
    if due:
        found = {"conf_at": now, "conf": properties(manager.detail(CONF)) or cursor.get("conf", {})}
    if due or cursor.get("scheduler_conf"):
        found["scheduler_conf"] = properties(manager.detail(SCHEDULER_CONF))
    return found


def with_hidden_settings(snapshot: Snapshot, before: Snapshot | None) -> Snapshot:
    """Adds what the limits need and no reply shows, each with how it was arrived at."""
    hidden = {} if names.MINIMUM[MEMORY] in snapshot.settings else {names.MINIMUM[MEMORY]: ("1024", DEFAULT)}
    if snapshot.flavour == "capacity" and names.CALCULATOR not in snapshot.settings:
        hidden[names.CALCULATOR] = _calculator(snapshot, before)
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
    if snapshot.cursor.get("scheduler_conf"):
        return names.MEMORY_ONLY, ""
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
