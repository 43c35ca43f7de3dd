"""Frames: everything that a collector could have read at one moment."""

from __future__ import annotations

import json
import lzma
import math
import re
import socket
import time
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .apps import pending
from .cluster import API, Cluster, listed, parse

Frame = dict[str, Any]

LISTS = ("info", "metrics", "scheduler", "nodes", "apps", "get-node-labels", "scheduler-conf")
CONF_KEYS = (
    "yarn.scheduler.",
    "yarn.node-labels.enabled",
    "yarn.node-labels.configuration-type",
    "yarn.acl.enable",
    "yarn.admin.acl",
    "yarn.am.liveness-monitor.",
    "yarn.nm.liveness-monitor.",
    "yarn.nodemanager.pmem-check-enabled",
    "yarn.nodemanager.vmem-",
    "yarn.resourcemanager.activities-manager.",
    "yarn.resourcemanager.am.max-attempts",
    "yarn.resourcemanager.ha.enabled",
    "yarn.resourcemanager.ha.rm-ids",
    "yarn.resourcemanager.max-completed-applications",
    "yarn.resourcemanager.monitor.capacity.preemption.",
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms",
    "yarn.resourcemanager.placement-constraints.handler",
    "yarn.resourcemanager.recovery.enabled",
    "yarn.resourcemanager.scheduler.",
)
LISTEN_S = 1.5  # five node heartbeats


def capture(
    cluster: Cluster, note: str, *, brief: Collection[str] = (), gone: Collection[str] = (), host: str | None = None
) -> Frame:
    """Arm the activity views, let the scheduler run, and read.

    Applications in `brief` are only listed; those in `gone` are asked for although they are not listed.
    """
    replies: dict[str, dict[str, Any]] = {}

    def read(path: str) -> Any:
        replies[path] = reply = cluster.request(path, host=host)
        return parse(reply["body"]) if reply["status"] == 200 and "json" in reply["type"] else {}

    def apps() -> list[Any]:
        return listed(read(f"{API}/apps").get("apps"), "app")

    nodes = listed(read(f"{API}/nodes").get("nodes"), "node")
    views = [f"{API}/scheduler/activities?nodeId={node['id']}" for node in nodes]
    for view in views:
        read(view)
    for app in apps():
        if app["state"] == "ACCEPTED" or pending(app):
            view = f"{API}/scheduler/app-activities/{app['id']}"
            read(f"{view}?actions=refresh&maxTime=3")
            views += [f"{view}?actions=get&limit=20", f"{view}?actions=get&groupBy=diagnostic&limit=20"]
    time.sleep(LISTEN_S)

    for path in [*views, *(f"{API}/{name}" for name in LISTS if name != "apps")]:
        read(path)
    for app in apps():
        if app["id"] not in brief:
            base = f"{API}/apps/{app['id']}"
            read(base)
            for attempt in listed(read(f"{base}/appattempts").get("appAttempts"), "appAttempt"):
                read(f"{base}/appattempts/{attempt['appAttemptId']}")
                read(f"{base}/appattempts/{attempt['appAttemptId']}/containers")
    for app_id in gone:
        read(f"{API}/apps/{app_id}")
    kept = [item for item in read("/conf")["properties"] if item["key"].startswith(CONF_KEYS)]
    replies["/conf"]["body"] = json.dumps({"properties": kept}, separators=(",", ":"))
    return {"at": datetime.fromtimestamp(math.ceil(time.time()), UTC).isoformat(), "note": note, "replies": replies}


def neutral(value: Any, home: Path) -> Any:
    """The only rewriting: the scratch folder becomes /lab, and the machine's name lab-host."""
    if isinstance(value, dict):
        return {key: neutral(item, home) for key, item in value.items()}
    if isinstance(value, list):
        return [neutral(item, home) for item in value]
    if isinstance(value, str):
        return re.sub(
            rf"(?<![\w.-]){re.escape(socket.gethostname())}(?=/127\.)", "lab-host", value.replace(str(home), "/lab")
        )
    return value


def write(folder: Path, frames: list[Frame], truth: dict[str, Any], home: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with lzma.open(folder / "frames.jsonl.xz", "wt", encoding="utf-8") as lines:
        for frame in frames:
            lines.write(json.dumps(neutral(frame, home)) + "\n")
    (folder / "truth.json").write_text(json.dumps(neutral(truth, home), indent=1) + "\n")
