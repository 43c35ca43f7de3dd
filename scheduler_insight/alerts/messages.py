"""The words of a delivery."""

import re
from typing import NamedTuple

from django.conf import settings

from scheduler_insight.domain import wording
from scheduler_insight.history.times import spoken

from .conditions import path_of
from .models import Delivery

LONGEST_TITLE, LONGEST_TEXT = 200, 1500
UNPRINTED = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Chat services read these as mentions, links or code even in plain text.
LOOKALIKES = str.maketrans({"<": "\u2039", ">": "\u203a", "`": "'"})
MENTION = re.compile(r"(?<!\w)@(?=\w)|\](?=\()")


class Message(NamedTuple):
    title: str
    body: str
    tone: str


def inert(text: str, longest: int) -> str:
    text = MENTION.sub("\\g<0>\u200b", UNPRINTED.sub(" ", text).translate(LOOKALIKES))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def message_of(delivery: Delivery) -> Message:
    site = settings.PUBLIC_URL or delivery.destination.site
    if not (alert := delivery.alert):
        body = f"This is a test, and nothing is wrong.\n{site}/{path_of('alerts')}"
        return Message("Test from Scheduler Insight", body, "info")
    title, text, tone = f"{alert.cluster.name}: {alert.title}", alert.text, "failure"
    if delivery.event == Delivery.Event.CLOSED and alert.opened_at and alert.clear_since:
        lasted = wording.duration((alert.clear_since - alert.opened_at).total_seconds())
        text = f"It cleared at {spoken(alert.clear_since)}, {lasted} after this alert:\n{text}"
        title, tone = f"Resolved: {title}", "success"
    body = f"{inert(text, LONGEST_TEXT)}\n{site}/{alert.path}"
    return Message(inert(" ".join(title.split()), LONGEST_TITLE), body, tone)
