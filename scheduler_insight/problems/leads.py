"""The changes just before a problem began. They are leads, and prove nothing."""

from datetime import timedelta
from typing import NamedTuple

from .console import ProblemView
from .models import Change

JUST_BEFORE = timedelta(minutes=30)
MAX_READ = 300


class RelatedChange(NamedTuple):
    change: Change
    # It touches a setting, queue or node that the problem turns on.
    related: bool
    # How long before the problem began it was seen; 0 if the same poll saw both.
    before_s: int


def leads(found: ProblemView) -> list[RelatedChange]:
    """The related ones first, and then the latest."""
    start, description = found.started_at, found.description
    # The first poll after the start may see a change that came before it.
    last = found.cluster.polls.filter(ok=True, at__gte=start).order_by("at").values_list("at", flat=True).first()
    changes = Change.objects.filter(
        cluster=found.cluster, at__gte=start - JUST_BEFORE, at__lte=min(last or start, found.state.upto)
    )
    every = (
        RelatedChange(
            change,
            any(_names(change.subject, subject) for subject in description.subjects),
            max(round((start - change.at).total_seconds()), 0),
        )
        for change in changes.order_by("-at", "pk")[:MAX_READ]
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
