"""Decodes a master's reply so that one record of the wrong shape costs only that record."""

import json
from typing import Any, TypeVar

import msgspec

from . import payload
from .payload import OddRecord, without_nul

T = TypeVar("T")

NOUNS: dict[type, str] = {
    payload.Agent: "agent",
    payload.Framework: "framework",
    payload.Task: "task",
    payload.Executor: "executor",
    payload.Offer: "offer",
    payload.Role: "role",
    payload.DetailedTask: "task detail",
}
TASK_LISTS = ("tasks", "unreachable_tasks", "completed_tasks")
# The lists of records in each shape.
LISTS: dict[Any, dict[str, type]] = {
    payload.MasterState: dict.fromkeys(("slaves", "recovered_slaves"), payload.Agent)
    | dict.fromkeys(("frameworks", "completed_frameworks"), payload.Framework),
    payload.Framework: {
        **dict.fromkeys(TASK_LISTS, payload.Task),
        "executors": payload.Executor,
        "offers": payload.Offer,
    },
    payload.Roles: {"roles": payload.Role},
    payload.TaskLists: dict.fromkeys(TASK_LISTS, payload.DetailedTask),
}


def decode(body: str, shape: type[T]) -> T:
    """Raises `ValueError` or `RecursionError` if the reply as a whole is not of that shape."""
    body = without_nul(body)
    try:
        return msgspec.json.decode(body.encode(errors="replace"), type=shape, strict=False)
    except msgspec.DecodeError:
        value = json.loads(body, parse_constant=lambda name: None)
    if isinstance(value, dict) and shape == payload.Metrics:
        value = {name: figure for name, figure in value.items() if not _fault(figure, payload.Number)} or None
    elif isinstance(value, dict):
        holder: Any = value.get("get_tasks") if shape is payload.Tasks else value
        if odd := _sift(holder, payload.TaskLists if shape is payload.Tasks else shape, ""):
            holder["unreadable"] = msgspec.to_builtins(odd)
    found: T = _converted(value, shape)
    return found


def _sift(holder: Any, shape: type, prefix: str) -> list[OddRecord]:
    """Takes the odd records out of its lists. `prefix` goes before their ids."""
    odd = []
    for name, kind in LISTS.get(shape, {}).items() if isinstance(holder, dict) else ():
        if not isinstance(holder.get(name), list):
            continue
        sound = []
        for record in holder[name]:
            if why := _fault(record, kind):
                id_ = _id_of(record)
                inside = _sift(record, kind, f"{id_}/")
                why = _fault(record, kind) if inside else why
                odd += [OddRecord(NOUNS[kind], id_ and prefix + id_, why)] if why else inside
            if not why:
                sound.append(record)
        holder[name] = sound
    return odd


def _id_of(record: Any) -> str:
    id_ = record.get("id", record.get("name")) if isinstance(record, dict) else None
    return id_[: payload.LONGEST_ID] if isinstance(id_, str) else ""


def _fault(value: Any, shape: Any) -> str:
    try:
        _converted(value, shape)
    except msgspec.DecodeError as error:
        return str(error)
    return ""


def _converted(value: Any, shape: Any) -> Any:
    """By way of JSON, which replaces half a surrogate pair."""
    return msgspec.json.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"), type=shape, strict=False)
