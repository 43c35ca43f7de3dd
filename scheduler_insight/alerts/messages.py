"""The words of a delivery."""

from datetime import timedelta
from typing import NamedTuple

from django.conf import settings

from scheduler_insight.clusters.times import spoken
from scheduler_insight.domain import regex, wording

from .conditions import path_of
from .models import Delivery

LONGEST_TITLE, LONGEST_TEXT = 200, 1500
# Chat services read these as mentions, links or code even in plain text.
LOOKALIKES = str.maketrans({"<": "\u2039", ">": "\u203a", "`": "'"})
MENTION = regex.compile(r"(?:^|[^\pL\pN_])@+|\]\(")
UNPRINTED = dict.fromkeys(
    (*range(0x0A), *range(0x0B, 0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)), " "
)


class Message(NamedTuple):
    # The same in the message that opens an alert and in the one that closes it.
    key: str
    subject: str
    text: str
    link: str
    tone: str

    @property
    def closes(self) -> bool:
        return self.tone == "success"

    @property
    def title(self) -> str:
        return f"Resolved: {self.subject}" if self.closes else self.subject

    def body(self, longest: int | None = None) -> str:
        """Where it is too long, the text is cut and the link is kept."""
        room = LONGEST_TEXT if longest is None else min(max(longest - len(self.link) - 1, 1), LONGEST_TEXT)
        return f"{_cut(self.text, room)}\n{self.link}"


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def inert(text: str) -> str:
    plain = text.encode(errors="replace").decode().translate(UNPRINTED).translate(LOOKALIKES)
    # A mail client decodes a subject that looks like an encoded word.
    return MENTION.sub(_broken, plain).replace("=?", "=\u200b?")


def _broken(found: regex.Match) -> str:
    return "]\u200b(" if found[0] == "](" else found[0].replace("@", "@\u200b")


def message_of(delivery: Delivery) -> Message:
    site = settings.PUBLIC_URL or delivery.destination.site
    if not (alert := delivery.alert):
        key = f"scheduler-insight-test-{delivery.pk}-{delivery.created_at.timestamp():.0f}"
        text = "This is a test, and nothing is wrong."
        return Message(key, "Test from Scheduler Insight", text, f"{site}/{path_of('alerts')}", "info")
    text, tone = alert.text, "failure"
    if delivery.event == Delivery.Event.CLOSED and alert.opened_at and alert.clear_since:
        lasted = wording.duration(max(alert.clear_since - alert.opened_at, timedelta()).total_seconds())
        text, tone = f"It cleared at {spoken(alert.clear_since)}, {lasted} after this alert:\n{text}", "success"
    elif alert.back_since and alert.opened_at:
        text = f"Back since {spoken(alert.back_since)}. When it was first seen, at {spoken(alert.opened_at)}:\n{text}"
    subject = _cut(inert(" ".join(f"{alert.cluster.name}: {alert.title}".split())), LONGEST_TITLE)
    return Message(alert.incident_key, subject, inert(text), f"{site}/{alert.path}", tone)
