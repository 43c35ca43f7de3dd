"""Figures for Prometheus, read from the database at each scrape. No label names a job or a user."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain.causes import LIVE_STATES
from scheduler_insight.problems.console import sightings
from scheduler_insight.problems.models import Kind, TrackerState
from scheduler_insight.shares.balances import USER
from scheduler_insight.shares.periods import book_of

from .models import Alert, Destination, Topic
from .queries import undelivered

PREFIX = "scheduler_insight_"
TENANT = ("cluster", "by", "tenant", "partition")
GAUGES = {
    "cluster_info": ("Always 1.", ("cluster", "kind", "version", "recording")),
    "cluster_paused": ("1 while polling is paused.", ("cluster",)),
    "poll_up": ("1 if the last poll succeeded and is recent.", ("cluster",)),
    "poll_age_seconds": ("Since the last good poll.", ("cluster",)),
    "poll_interval_seconds": ("How often it should be polled.", ("cluster",)),
    "poll_duration_seconds": ("Of the last poll.", ("cluster",)),
    "poll_calls": ("Calls that the last poll made.", ("cluster",)),
    "applications": ("Live applications.", ("cluster", "state")),
    "waiting_applications": ("Applications that wait, to start or for more.", ("cluster", "cause", "queue")),
    "nodes": ("Nodes that are up and down.", ("cluster", "state")),
    "dominant_share_ratio": ("A queue's or project's dominant share.", TENANT),
    "entitled_share_ratio": ("The dominant share that it is entitled to.", TENANT),
    "problems": ("Open problems.", ("cluster", "kind")),
    "unacknowledged_problems": ("Open problems that nobody has acknowledged.", ("cluster", "kind")),
    "problem_lost_seconds": ("Time lost to open problems.", ("cluster", "kind", "cause")),
    "suspect_node": ("1 for each suspect node.", ("cluster", "node")),
    "discrepancies": ("Open discrepancies in the scheduler's accounts.", ("cluster",)),
    "alerts": ("Open alerts.", ("cluster", "topic")),
    "undelivered_messages": ("Messages of open alerts whose last attempt failed.", ("destination",)),
}
Sample = tuple[str, tuple[str, ...], float]


class Figures(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(PREFIX + name, text, labels=labels) for name, (text, labels) in GAUGES.items()
        }
        for cluster in Cluster.objects.all():
            for name, labels, value in (*_health(cluster), *_load(cluster), *_trouble(cluster)):
                families[name].add_metric((cluster.name, *labels), value)
        failed = undelivered(open_only=True).values_list("destination").annotate(count=Count("pk"))
        by_destination = dict(failed)
        for pk, name in Destination.objects.values_list("pk", "name"):
            families["undelivered_messages"].add_metric((name,), by_destination.get(pk, 0))
        yield from families.values()


def _health(cluster: Cluster) -> Iterator[Sample]:
    state = state_at(cluster)
    yield "cluster_info", (cluster.kind, cluster.version, str(cluster.recording).lower()), 1
    yield "cluster_paused", (), cluster.paused
    yield "poll_up", (), bool(cluster.read_at) and not state.stale
    yield "poll_interval_seconds", (), cluster.interval_s
    if state.age_s is not None:
        yield "poll_age_seconds", (), state.age_s
    if last := cluster.polls.order_by("-at", "-pk").first():
        yield "poll_duration_seconds", (), last.duration_ms / 1000
        yield "poll_calls", (), last.call_count


def _load(cluster: Cluster) -> Iterator[Sample]:
    """Left out while the cluster is not being read, so that a gap is drawn as a gap."""
    if not cluster.read_at or cluster.has_gap_until(cluster.now):
        return
    for state in LIVE_STATES:
        yield "applications", (state.value,), cluster.totals["states"].get(state, 0)
    for word in ("up", "down"):
        yield "nodes", (word,), cluster.totals[f"nodes_{word}"]
    for cause, queue, count in (
        TrackerState.objects.filter(cluster=cluster).values_list("waiting", flat=True).first() or ()
    ):
        yield "waiting_applications", (cause, queue), count
    standings = book.open_standings.standings if (book := book_of(cluster)) else []
    # A role with children and tasks of its own has two standings, and the sum of its subtree is the one that counts.
    shares = {
        (span.by, span.tenant, span.partition): (span.dominant_share, span.entitled_share)
        for span in sorted(standings, key=lambda span: span.subtree)
        if span.by != USER
    }
    for tenant, (dominant, entitled) in shares.items():
        yield "dominant_share_ratio", tenant, dominant
        yield "entitled_share_ratio", tenant, entitled


def _trouble(cluster: Cluster) -> Iterator[Sample]:
    found = [each for each in sightings(state_at(cluster)) if each.matters]
    lost: Counter[tuple[str, str]] = Counter()
    for each in found:
        lost[each.problem.kind, each.reading.cause] += each.lost_s
        if each.problem.kind == Kind.NODE:
            yield "suspect_node", (each.problem.key,), 1
    for kind in Kind.values:
        yield "problems", (kind,), sum(each.problem.kind == kind for each in found)
        yield "unacknowledged_problems", (kind,), sum(e.problem.kind == kind and not e.acknowledgement for e in found)
    for labels, seconds in lost.items():
        yield "problem_lost_seconds", labels, seconds
    yield "discrepancies", (), cluster.discrepancies.filter(ended_at=None).count()
    standing = Alert.objects.filter(cluster=cluster, closed_at=None, opened_at__isnull=False)
    topics = Counter(standing.values_list("topic", flat=True))
    for topic in Topic.values:
        yield "alerts", (topic,), topics[topic]
