"""The changes just before a problem began. They are leads, and prove nothing."""

import re
from datetime import timedelta
from typing import NamedTuple

from .console import Sighting, upto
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
    start, picture = found.problem.started_at, found.picture
    # The first poll after the start may see a change that came before it.
    last = found.cluster.polls.filter(ok=True, at__gte=start).order_by("at").values_list("at", flat=True).first()
    changes = Change.objects.filter(
        cluster=found.cluster, at__gte=start - JUST_BEFORE, at__lte=min(last or start, upto(found.cluster))
    )
    named = re.compile("|".join(rf"(?<![\w-]){re.escape(subject)}(?![\w-])" for subject in picture.subjects) or "(?!)")
    every = (
        Lead(
            change,
            bool(named.search(change.subject)),
            max(round((start - change.at).total_seconds()), 0),
        )
        for change in changes.order_by("-at", "pk")[:MOST_READ]
    )
    return sorted(every, key=lambda lead: not lead.related)
