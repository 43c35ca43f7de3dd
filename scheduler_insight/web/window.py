"""The stretch of time that a page's charts and timelines cover."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.http import HttpRequest

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.jobs.view import JobView

LENGTHS = {"1h": timedelta(hours=1), "6h": timedelta(hours=6), "24h": timedelta(days=1), "7d": timedelta(days=7)}
DEFAULT_LENGTH = "6h"
SHORTEST = timedelta(seconds=1)


@dataclass(frozen=True)
class Window:
    state: ClusterState
    start: datetime
    end: datetime
    # The key in LENGTHS, where the reader can choose.
    length: str = ""

    @property
    def choices(self) -> list[str]:
        return list(LENGTHS) if self.length else []

    @cached_property
    def gaps(self) -> list[tuple[datetime, datetime]]:
        return self.state.gaps_between(self.start, self.end)

    def percent(self, moment: datetime) -> float:
        return min(max(100 * (moment - self.start) / max(self.end - self.start, SHORTEST), 0), 100)


def recent(request: HttpRequest, state: ClusterState, default: str = DEFAULT_LENGTH) -> Window:
    length = chosen if (chosen := request.GET.get("window", "")) in LENGTHS else default
    first = state.cluster.polls.filter(ok=True).order_by("at").values_list("at", flat=True).first() or state.now
    return Window(state, min(max(state.now - LENGTHS[length], first), state.now), state.now, length)


def lifetime(state: ClusterState, app: JobView, first_seen: datetime) -> Window:
    end = state.now if app.live else app.since
    return Window(state, min(app.submitted_at or first_seen, first_seen, end), end)
