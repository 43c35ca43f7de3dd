"""What the polls of a cluster say about one moment of its past."""

from copy import copy
from dataclasses import dataclass
from datetime import datetime

from .models import Cluster, Poll
from .times import spoken


@dataclass(frozen=True)
class Moment:
    """`cluster` is a copy whose clock stands at `at`, with the totals and the error that it had then."""

    cluster: Cluster
    at: datetime
    observed: bool
    # The good polls on either side. The one before speaks for the moment, if it was observed.
    before: datetime | None
    after: datetime | None

    @property
    def why_unobserved(self) -> str:
        lead = f"{spoken(self.at)} was not observed on {self.cluster.name}"
        if self.before and self.after:
            return f"{lead}: no poll succeeded between {spoken(self.before)} and {spoken(self.after)}."
        if self.before:
            return f"{lead}: its last good poll was at {spoken(self.before)}."
        return f"{lead}: " + (f"its history starts at {spoken(self.after)}." if self.after else "it was never read.")


def rewind(cluster: Cluster, at: datetime) -> Moment:
    earlier = cluster.polls.filter(at__lte=at).order_by("-at", "-pk")
    last = earlier.first()
    good = earlier.filter(ok=True).first() if last and not last.ok else last
    following = cluster.polls.filter(ok=True, at__gt=at).order_by("at", "pk").first()
    if good is None or good.at == at:
        observed = good is not None
    elif following:
        observed = following.gap_since is None
    else:
        observed = not cluster.has_gap_until(at)
    return Moment(_as_of(cluster, at, good, last), at, observed, good and good.at, following and following.at)


def _as_of(cluster: Cluster, at: datetime, good: Poll | None, last: Poll | None) -> Cluster:
    past = copy(cluster)
    past.at = at  # type: ignore[attr-defined]
    past.latest, past.read_at, past.totals = good, good and good.at, good.totals if good else {}
    past.error, past.paused, past.notices = last.error if last else "", False, []
    return past
