"""What the polls of a cluster say about one moment of its past."""

from copy import copy
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Q
from django.utils import timezone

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
        if self.cluster.kept_since and self.at < self.cluster.kept_since:
            return f"The history of {self.cluster.name} before {spoken(self.cluster.kept_since)} is no longer kept."
        lead = f"{spoken(self.at)} was not observed on {self.cluster.name}"
        if self.before and self.after:
            return f"{lead}: no poll succeeded between {spoken(self.before)} and {spoken(self.after)}."
        if self.before:
            return f"{lead}: its last good poll was at {spoken(self.before)}."
        return f"{lead}: " + (f"its history starts at {spoken(self.after)}." if self.after else "it was never read.")


def rewind(cluster: Cluster, at: datetime) -> Moment:
    if cluster.kept_since and at < cluster.kept_since:
        first = cluster.polls.filter(ok=True, at__gte=cluster.kept_since).order_by("at").first()
        return Moment(_as_of(cluster, at, None, None, False), at, False, None, _time_of(first))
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
    return Moment(_as_of(cluster, at, good, last, observed), at, observed, _time_of(good), _time_of(following))


def site_now() -> datetime:
    """Where all clusters are recordings, as in the demo, the clock stopped with the last of them."""
    ended = Cluster.objects.aggregate(live=Count("pk", filter=Q(recording=False)), at=Max("read_at"))
    return timezone.now() if ended["live"] else ended["at"] or timezone.now()


def observed_clusters(at: datetime | None) -> tuple[list[Cluster], list[Moment]]:
    """All clusters, at that moment if there is one; and apart, those of which it was not observed."""
    if not at:
        return list(Cluster.objects.all()), []
    moments = [rewind(cluster, at) for cluster in Cluster.objects.all()]
    return [m.cluster for m in moments if m.observed], [m for m in moments if not m.observed]


def gaps_between(cluster: Cluster, start: datetime, end: datetime) -> list[tuple[datetime, datetime]]:
    """When nothing was observed."""
    polls = cluster.polls.filter(gap_since__lt=end).values_list("gap_since", "at")
    found = sorted((since, at) for since, at in polls if since and at > start)
    if cluster.read_at and cluster.stale and all(at <= cluster.read_at for _, at in found):
        found.append((cluster.read_at, end))
    return [(max(since, start), min(at, end)) for since, at in found if since < min(at, end)]


def _time_of(poll: Poll | None) -> datetime | None:
    return poll.at if poll else None


def _as_of(cluster: Cluster, at: datetime, good: Poll | None, last: Poll | None, observed: bool) -> Cluster:
    past = copy(cluster)
    past.at = at
    past.latest, past.read_at, past.totals = good, _time_of(good), good.totals if good and observed else {}
    past.error, past.paused, past.notices = last.error if last else "", False, []
    return past
