"""The changes just before a problem began. They are leads, and prove nothing."""

from datetime import timedelta
from typing import NamedTuple

from .console import Sighting
from .models import Change

JUST_BEFORE = timedelta(minutes=30)
MOST_READ = 300


class Lead(NamedTuple):
    change: Change
    # It touches a setting, queue or node that the problem turns on.
    related: bool
    # How long before the problem began it was seen; 0 if the same poll saw both.
    before_s: int


def leads(found: Sighting) -> list[Lead]:
    """The related ones first, and then the latest."""
    start, picture = found.started_at, found.picture
    # The first poll after the start may see a change that came before it.
    last = found.cluster.polls.filter(ok=True, at__gte=start).order_by("at").values_list("at", flat=True).first()
    changes = Change.objects.filter(
        cluster=found.cluster, at__gte=start - JUST_BEFORE, at__lte=min(last or start, found.state.upto)
    )
    every = (
        Lead(
            change,
            any(_names(change.subject, subject) for subject in picture.subjects),
            max(round((start - change.at).total_seconds()), 0),
        )
        for change in changes.order_by("-at", "pk")[:MOST_READ]
    )
    return sorted(every, key=lambda lead: not lead.related)


def _names(text: str, name: str) -> bool:
    """As a whole word, so that node1 is not found in node10."""
    start = text.find(name) if name else -1
    while start >= 0:
        end = start + len(name)
        if not any(sign.isalnum() or sign in "_-" for sign in text[max(start - 1, 0) : start] + text[end : end + 1]):
            return True
        start = text.find(name, end)
    return False
