"""How a recording stands in for a ResourceManager, and what is left out of one."""

import json
from urllib.parse import parse_qsl

from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.sources.recording import Frame

from . import settings
from .manager import API, parsed
from .payload import Payload, decode, items, number, text

APPLICATIONS = f"{API}/apps"
# The parameters that make two calls to an activities view differ.
TELLING = ("actions", "groupBy", "nodeId", "appId")


def recognises(frame: Frame) -> bool:
    return any(path.startswith(API) for path in frame.replies)


def stand_in(frame: Frame, path: str) -> Reply | None:
    base, query = _split(path)
    same_path = [(_split(key)[1], reply) for key, reply in frame.replies.items() if key.partition("?")[0] == base]
    if base == APPLICATIONS:
        return _filtered([reply for _, reply in same_path], query) if same_path else None
    return next((reply for other, reply in same_path if all(other.get(k) == query.get(k) for k in TELLING)), None)


def redact(path: str, reply: Reply) -> Reply:
    if path not in (settings.CONF, settings.SCHEDULER_CONF):
        return reply
    kept = [{"key": name, "value": value} for name, value in settings.properties(parsed(reply)).items()]
    return Reply(reply.status, JSON, json.dumps({"properties": kept}))


def _split(path: str) -> tuple[str, dict[str, str]]:
    base, _, query = path.partition("?")
    return base, dict(parse_qsl(query))


def _filtered(replies: list[Reply], query: dict[str, str]) -> Reply:
    reports: dict[str, Payload] = {}
    for reply in replies:
        try:
            payload = decode(reply.body, keep_repeats=True)
        except (ValueError, RecursionError):
            return reply
        if reply.status != 200 or not isinstance(payload, dict) or "apps" not in payload:
            return reply
        if payload["apps"] and not isinstance(payload["apps"], dict):
            return reply
        reports |= {text(report.get("id")): report for report in items(payload["apps"], "app")}
    kept = [report for report in reports.values() if _passes(report, query)]
    return Reply(200, JSON, json.dumps({"apps": {"app": kept}}))


def _passes(report: Payload, query: dict[str, str]) -> bool:
    if "states" in query and report.get("state") not in query["states"].split(","):
        return False
    return number(report.get("finishedTime")) >= number(query.get("finishedTimeBegin"))
