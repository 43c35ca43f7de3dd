"""YARN's JSON, as three serialisers write it: with or without a root key, lists of one as bare objects,
numbers as strings, and null, {} or "" for nothing."""

import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import GPUS, MEMORY, VCORES, Resources
from scheduler_insight.domain.soundness import shortened

Payload = Mapping[str, Any]

OWN_NAMES = {MEMORY: "memory-mb", VCORES: "vcores", GPUS: "yarn.io/gpu"}
COMMON_NAMES = {own: common for common, own in OWN_NAMES.items()}
# "GPUs" is what the OpenPAI fork of 2.9 writes.
RESOURCE_KEYS = {"memory": MEMORY, "vCores": VCORES, "GPUs": GPUS}
MAX_NAME = 255
UNLIMITED = 2**31 - 1
LAST_MILLISECOND = 253_402_214_400_000
STRING_OR_INF = regex.compile(r'(?s)"(?:[^"\\]|\\.)*"?|-?INF\b')


def decode(body: str, *, keep_repeats: bool = False) -> Any:
    hook = _with_repeats if keep_repeats else None
    try:
        return json.loads(body, object_pairs_hook=hook)
    except json.JSONDecodeError as error:
        if "INF" not in body[error.pos : error.pos + 4]:
            raise
    # Up to 3.0, a share of a queue without capacity is a bare INF.
    finite = STRING_OR_INF.sub(lambda found: found[0] if found[0].startswith('"') else "null", body)
    return json.loads(finite, object_pairs_hook=hook)


def _with_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Up to 3.4, a map is written as one "entry" key after another."""
    if len(pairs) > 1 and pairs[0][0] == pairs[1][0] == "entry":
        return {"entry": [value for _, value in pairs]}
    return dict(pairs)


def mapping(value: Any) -> Payload:
    return value if isinstance(value, dict) else {}


def unwrapped(value: Any, root: str) -> Payload:
    return mapping(mapping(value).get(root, value))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def items(wrapper: Any, key: str) -> list[Payload]:
    return [item for item in listed(mapping(wrapper).get(key)) if isinstance(item, dict)]


def text(value: Any) -> str:
    """Without NUL and lone surrogates, which PostgreSQL and RE2 refuse."""
    if not isinstance(value, str):
        return str(value) if isinstance(value, int | float) else ""
    return (value if value.isascii() else value.encode(errors="replace").decode()).replace("\0", "")


def name_of(value: Any) -> str:
    """For a name that a user chooses and the database indexes. PostgreSQL refuses a long one."""
    return shortened(text(value), MAX_NAME)


def number(value: Any, default: float = 0) -> float:
    if type(value) is int and abs(value) < 2**63:
        return value
    if value is None:
        return default
    try:
        read = float(value)
    except (TypeError, ValueError, OverflowError):
        return default
    return default if not math.isfinite(read) or abs(read) >= 2**63 else int(read) if read.is_integer() else read


def whole(value: Any) -> int:
    return int(number(value))


def flag(value: Any) -> bool:
    return value in (True, "true")


def moment(milliseconds: Any) -> datetime | None:
    stamp = number(milliseconds)
    return datetime.fromtimestamp(stamp / 1000, UTC) if 0 < stamp < LAST_MILLISECOND else None


def resource(value: Any) -> Resources:
    """A resource object. Amounts of zero are left out."""
    value = mapping(value)
    read = {name: amount for key, name in RESOURCE_KEYS.items() if (amount := number(value.get(key)))}
    for entry in items(value.get("resourceInformations"), "resourceInformation"):
        if amount := number(entry.get("value")):
            read.setdefault(common_name(entry.get("name")), amount)
    return read


def resource_map(value: Any) -> Resources:
    entries = ((common_name(entry.get("key")), number(entry.get("value"))) for entry in items(value, "entry"))
    return {name: amount for name, amount in entries if amount > 0}


def paired(report: Payload, memory_key: str, vcores_key: str) -> Resources:
    """Two plain fields as one amount. They are -1 once the scheduler has let go of an application."""
    memory, vcores = number(report.get(memory_key)), number(report.get(vcores_key))
    found = {MEMORY: memory} if memory > 0 else {}
    return {**found, VCORES: vcores} if vcores > 0 else found


def common_name(own: Any) -> str:
    name = text(own)
    return COMMON_NAMES.get(name, name)
