"""Horizontal strips of labelled segments: timelines, and a limit with its holders."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from scheduler_insight.clusters.models import StateSpan
from scheduler_insight.domain import wording
from scheduler_insight.domain.verdict import Holder, Verdict

from .tones import tone
from .window import Window

THINNEST = 0.6
MAX_HOLDERS = 8
MAX_SPANS = 200


@dataclass(frozen=True)
class Segment:
    """In percent of the strip."""

    x: float
    width: float
    tone: str
    label: str

    @property
    def end(self) -> float:
        return round(self.x + self.width, 2)


@dataclass(frozen=True)
class LimitStrip:
    segments: list[Segment]
    cap_at: float
    cap: str


def between(window: Window, start: datetime, end: datetime | None, colour: str, label: str) -> Segment:
    left = min(window.percent(start), 100 - THINNEST)
    return Segment(round(left, 2), round(max(window.percent(end or window.end) - left, THINNEST), 2), colour, label)


def _with_gaps(window: Window, segments: Iterable[Segment]) -> list[Segment]:
    return [*segments, *(between(window, start, end, "gap", "Not observed") for start, end in window.gaps)]


def spans_within(window: Window, spans: QuerySet[StateSpan]) -> list[StateSpan]:
    touching = spans.filter(Q(ended_at=None) | Q(ended_at__gt=window.start), started_at__lte=window.end)
    return window.state.still_open(touching.order_by("-pk")[:MAX_SPANS])


def state_timeline(window: Window, spans: list[StateSpan]) -> list[Segment]:
    return _with_gaps(
        window,
        (
            between(
                window,
                s.started_at,
                s.ended_at,
                "calm" if s.state in ("RUNNING", "UP", "") else "bad",
                s.state.capitalize() or "Present",
            )
            for s in reversed(spans)
        ),
    )


def limit_strip(verdict: Verdict, own_id: str = "") -> LimitStrip | None:
    if not verdict.limits or not (gauge := verdict.limits[0]).blocks:
        return None
    name = gauge.resource

    def sized(label: str, size: float) -> str:
        return label if name == "jobs" else f"{wording.amount(name, size)} · {label}"

    def called(holder: Holder) -> str:
        return "this application" if own_id and holder.id == own_id else holder.name or holder.id or "another user"

    parts = [
        (size, "calm", sized(called(holder), size))
        for holder in verdict.holders[:MAX_HOLDERS]
        if (size := holder.resources.get(name, 0))
    ]
    if (rest := gauge.used - sum(size for size, _, _ in parts)) > 0:
        parts.append((rest, "calm", sized("others" if parts else "in use", rest)))
    parts.append((gauge.asked, tone(verdict.cause), sized("this request", gauge.asked)))
    whole = max(sum(size for size, _, _ in parts), gauge.cap) or 1
    segments, left = [], 0.0
    for size, colour, label in parts:
        segments.append(Segment(round(100 * left / whole, 2), round(100 * size / whole, 2), colour, label))
        left += size
    return LimitStrip(segments, round(100 * gauge.cap / whole, 2), wording.amount(name, gauge.cap))
