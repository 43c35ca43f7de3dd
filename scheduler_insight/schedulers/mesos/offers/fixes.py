"""Calls of the operator API, as commands to copy.

The master does not know what a framework wants, so no fix can be checked, and none lists `changes`.
"""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Snapshot

from ..master import OPERATOR_API
from ..payload import own_name, release


def call(snapshot: Snapshot, kind: str, fields: Mapping[str, Any]) -> str:
    body = json.dumps({"type": kind, kind.lower(): fields})
    master = shlex.quote(snapshot.endpoint) if snapshot.endpoint.startswith("http") else '"$MASTER"'
    return f"curl {master}{OPERATOR_API} -H 'Content-Type: application/json' -d {shlex.quote(body)}"


def update_quota(snapshot: Snapshot, role: str, guarantee: Resources, limit: Resources) -> str | None:
    """The call replaces a role's whole quota, so it repeats what stays. Masters before 1.9 do not have it."""
    if release(snapshot.version) < (1, 9):
        return None
    config = {"role": role, "guarantees": _scalars(guarantee), "limits": _scalars(limit)}
    return call(snapshot, "UPDATE_QUOTA", {"quota_configs": [config]})


def _scalars(amounts: Resources) -> dict[str, dict[str, float]]:
    return {own_name(name): {"value": round(amount, 3)} for name, amount in amounts.items()}
