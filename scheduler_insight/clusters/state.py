"""A cluster at one moment. `state_at` is the only way into the past, and whatever can be rewound takes its result."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from .models import Cluster, Poll
from .times import spoken

S = TypeVar("S")
FOREVER = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class ClusterState:
    cluster: Cluster
    # None for the present.
    at: datetime | None
    # The last good poll by then, which speaks for the moment if that was observed.
    poll: int | None
    read_at: datetime | None
    totals: Mapping[str, Any]
    # Why the last poll had failed; empty if it had not.
    error: str
    notices: Sequence[str] = ()
    paused: bool = False
    observed: bool = True
    next_read_at: datetime | None = None

    @property
    def now(self) -> datetime:
        return self.at or self.cluster.now

    @property
    def upto(self) -> datetime:
        """The present takes in all that is stored, even if the clock has been set back since."""
        return self.at or FOREVER

    @property
    def age_s(self) -> int | None:
        return round((self.now - self.read_at).total_seconds()) if self.read_at else None

    @property
    def stale(self) -> bool:
        return bool(self.read_at and (self.error or self.now - self.read_at > self.cluster.longest_silence))

    @property
    def pruned(self) -> bool:
        return bool(self.cluster.kept_since and self.upto < self.cluster.kept_since)

    @property
    def why_unobserved(self) -> str:
        name, before, after = self.cluster.name, self.read_at, self.next_read_at
        if self.pruned and self.cluster.kept_since:
            return f"The history of {name} before {spoken(self.cluster.kept_since)} is no longer kept."
        lead = f"{spoken(self.now)} was not observed on {name}"
        if before and after:
            return f"{lead}: no poll succeeded between {spoken(before)} and {spoken(after)}."
        if before:
            return f"{lead}: its last good poll was at {spoken(before)}."
        return f"{lead}: " + (f"its history starts at {spoken(after)}." if after else "it was never read.")

    @property
    def covering(self) -> Q:
        """Selects the rows with a `started_at` and an `ended_at` that hold at the moment."""
        if not self.at:
            return Q(ended_at=None)
        return Q(started_at__lte=self.at) & (Q(ended_at=None) | Q(ended_at__gt=self.at))

    def until(self, rows: QuerySet[Any], field: str) -> QuerySet[Any]:
        return rows.filter(**{f"{field}__lte": self.at}) if self.at else rows

    def still_open(self, found: Iterable[S]) -> list[S]:
        """Takes the `ended_at` off those rows that ended after the moment. They must not be saved then."""
        rows: list[Any] = list(found)
        for row in rows:
            if row.ended_at and row.ended_at > self.upto:
                row.ended_at = None
        return rows

    def gaps_between(self, start: datetime, end: datetime) -> list[tuple[datetime, datetime]]:
        """When nothing was observed."""
        polls = self.cluster.polls.filter(gap_since__lt=end).values_list("gap_since", "at")
        found = sorted((since, at) for since, at in polls if since and at > start)
        if self.read_at and self.stale and all(at <= self.read_at for _, at in found):
            found.append((self.read_at, end))
        return [(max(since, start), min(at, end)) for since, at in found if since < min(at, end)]


def state_at(cluster: Cluster, moment: datetime | None = None) -> ClusterState:
    """Without a moment, the present."""
    if not moment:
        latest = cluster.latest_id, cluster.read_at, cluster.totals, cluster.error, cluster.notices, cluster.paused
        return ClusterState(cluster, None, *latest)
    later = cluster.polls.filter(ok=True).order_by("at", "pk").only("cluster", "at", "gap_since")
    if cluster.kept_since and moment < cluster.kept_since:
        first = later.filter(at__gte=cluster.kept_since).first()
        return ClusterState(cluster, moment, None, None, {}, "", observed=False, next_read_at=_time_of(first))
    earlier = cluster.polls.filter(at__lte=moment).order_by("-at", "-pk")
    last = earlier.first()
    good = earlier.filter(ok=True).first() if last and not last.ok else last
    following = later.filter(at__gt=moment).first()
    if good is None or good.at == moment:
        observed = good is not None
    else:
        observed = following.gap_since is None if following else not cluster.has_gap_until(moment)
    return ClusterState(
        cluster,
        moment,
        poll=good.pk if good else None,
        read_at=_time_of(good),
        totals=good.totals if good and observed else {},
        error=last.error if last else "",
        observed=observed,
        next_read_at=_time_of(following),
    )


def all_states(moment: datetime | None) -> tuple[list[ClusterState], list[ClusterState]]:
    """Of the clusters that were observed at the moment, and of the others."""
    states = [state_at(cluster, moment) for cluster in Cluster.objects.all()]
    return [state for state in states if state.observed], [state for state in states if not state.observed]


def site_now() -> datetime:
    """Where all clusters are recordings, as in the demo, the clock stopped with the last of them."""
    ended = Cluster.objects.aggregate(live=Count("pk", filter=Q(recording=False)), at=Max("read_at"))
    return timezone.now() if ended["live"] else ended["at"] or timezone.now()


def _time_of(poll: Poll | None) -> datetime | None:
    return poll.at if poll else None
