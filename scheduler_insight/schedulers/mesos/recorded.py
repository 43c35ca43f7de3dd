"""How a recording of a master is told from others, and what is left out of one."""

from typing import Any

import msgspec

from scheduler_insight.sources.base import JSON, Reply, post_key
from scheduler_insight.sources.recording import Frame

from . import master, payload

SHAPES: dict[str, Any] = {
    **dict.fromkeys(master.STATE, payload.MasterState),
    **dict.fromkeys(master.ROLES, payload.Roles),
    **dict.fromkeys(master.METRICS, payload.Metrics),
    **dict.fromkeys(master.MAINTENANCE, payload.Maintenance),
    **dict.fromkeys(master.QUOTA, payload.Quotas),
    post_key(master.OPERATOR_API, master.GET_TASKS): payload.Tasks,
}


def recognises(frame: Frame) -> bool:
    return any(path in frame.replies for path in master.STATE)


def redact(path: str, reply: Reply) -> Reply:
    """Keeps what the collector reads, and nothing else."""
    if reply.status != 200:
        known = (text for text in (master.NO_LEADER, master.RECOVERING) if reply.body.startswith(text))
        return Reply(reply.status, reply.type, next(known, ""))
    try:
        read = msgspec.json.decode(reply.body.encode(errors="replace"), type=SHAPES[path], strict=False)
    except (msgspec.DecodeError, RecursionError):
        return Reply(reply.status, reply.type)
    return Reply(reply.status, JSON, msgspec.json.encode(read).decode())
